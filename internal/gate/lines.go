package gate

import "bytes"

// longestLine bounds the memory that a line without an end can take.
const longestLine = 64 << 10

// lineWriter passes on whole lines, so that those of several processes do not mix.
type lineWriter struct {
	take    func(line string)
	pending []byte
}

func (w *lineWriter) Write(text []byte) (int, error) {
	for piece := range bytes.Lines(text) {
		w.pending = append(w.pending, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) || len(w.pending) > longestLine {
			w.flush()
		}
	}
	return len(text), nil
}

func (w *lineWriter) flush() {
	if len(w.pending) > 0 {
		w.take(string(bytes.TrimSuffix(w.pending, []byte("\n"))) + "\n")
		w.pending = w.pending[:0]
	}
}
