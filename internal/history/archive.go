package history

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// The limits on one archive, with all that is packed in it.
const (
	maxEntries  = 100_000
	maxUnpacked = 16 << 30
	// Beyond alwaysUnpacked, an archive may grow maxGrowth times. Logs grow far less.
	alwaysUnpacked = 64 << 20
	maxGrowth      = 500
	maxLayers      = 4
	// A zip is read from its end, so one that is not a file on disk is held in memory.
	maxInnerZip = 64 << 20
)

var errLimit = errors.New("it is over a limit for archives")

// allowance is what an archive may still unpack.
type allowance struct {
	bytes, limit    int64
	entries, layers int
}

func newAllowance(info fs.FileInfo) *allowance {
	limit := int64(maxUnpacked)
	if info.Mode().IsRegular() {
		limit = min(limit, max(alwaysUnpacked, maxGrowth*info.Size()))
	}
	return &allowance{bytes: limit, limit: limit, entries: maxEntries}
}

func (a *allowance) spend(entries int, size uint64) error {
	if a.entries -= entries; a.entries < 0 {
		return fmt.Errorf("%w: it holds more than %d files", errLimit, maxEntries)
	}
	if size > uint64(a.bytes) {
		return fmt.Errorf("%w: it unpacks to more than %d MiB", errLimit, a.limit>>20)
	}
	a.bytes -= int64(size)
	return nil
}

// counted spends the allowance as it is read.
type counted struct {
	io.Reader
	ctx  context.Context
	left *allowance
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if stop := errors.Join(c.ctx.Err(), c.left.spend(0, uint64(n))); stop != nil {
		return 0, stop
	}
	return n, err
}

// unpack reads the reports in a file, which may be an archive. It writes nothing to disk.
func (c *collector) unpack(ctx context.Context, f candidate, content io.Reader, left *allowance) error {
	// Many kinds of file are zips, and hold no report.
	if !f.isNamed && !f.endsIn(archiveEndings) {
		return c.readReports(f, content)
	}
	if left.layers++; left.layers > maxLayers {
		return fmt.Errorf("%w: it is packed more than %d times over", errLimit, maxLayers-1)
	}
	defer func() { left.layers-- }()
	const tarMagicAt = 257
	buffered := bufio.NewReader(content)
	head, _ := buffered.Peek(tarMagicAt + len("ustar"))
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		archive, err := openZip(content, buffered)
		if err != nil {
			return err
		}
		return c.expectReports(func() error { return c.readZip(ctx, f, archive, left) })
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return err
		}
		return c.unpack(ctx, f, counted{unpacked, ctx, left}, left)
	case len(head) > tarMagicAt && string(head[tarMagicAt:]) == "ustar":
		return c.expectReports(func() error { return c.readTar(ctx, f, tar.NewReader(buffered), left) })
	default:
		return c.readReports(f, buffered)
	}
}

// expectReports says so if an archive holds none.
func (c *collector) expectReports(readArchive func() error) error {
	count := func() int { return len(c.runs) + len(c.result.Unreadable) }
	before := count()
	if err := readArchive(); err != nil || count() > before {
		return err
	}
	return errNoReport
}

func openZip(content, buffered io.Reader) (*zip.Reader, error) {
	if file, isFile := content.(*os.File); isFile {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return zip.NewReader(file, info.Size())
		}
	}
	whole, err := io.ReadAll(io.LimitReader(buffered, maxInnerZip+1))
	if err != nil {
		return nil, err
	}
	if len(whole) > maxInnerZip {
		return nil, fmt.Errorf("a zip in an archive or a pipe is larger than the limit of %d MiB; save it as a file", maxInnerZip>>20)
	}
	return zip.NewReader(bytes.NewReader(whole), int64(len(whole)))
}

func (c *collector) readZip(ctx context.Context, f candidate, archive *zip.Reader, left *allowance) error {
	// Package zip holds each entry to the size that it declares.
	for _, entry := range archive.File {
		if err := left.spend(1, entry.UncompressedSize64); err != nil {
			return err
		}
	}
	for _, entry := range inReadingOrder(archive.File, func(entry *zip.File) candidate { return f.entry(entry.Name) }) {
		const encrypted = 1
		open := entry.Open
		if entry.Flags&encrypted != 0 {
			open = func() (io.ReadCloser, error) { return nil, errors.New("it is encrypted") }
		}
		if err := c.readEntry(ctx, f, entry.Name, entry.Mode(), open, left); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) readTar(ctx context.Context, f candidate, archive *tar.Reader, left *allowance) error {
	for {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		// Whatever unpacked the tar has counted its bytes. Only a sparse file grows beyond them.
		var content io.Reader = archive
		if isSparse(entry) {
			content = counted{archive, ctx, left}
		}
		open := func() (io.ReadCloser, error) { return io.NopCloser(content), nil }
		if err := cmp.Or(left.spend(1, 0), c.readEntry(ctx, f, entry.Name, entry.FileInfo().Mode(), open, left)); err != nil {
			return err
		}
	}
}

func isSparse(entry *tar.Header) bool {
	for key := range entry.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return entry.Typeflag == tar.TypeGNUSparse
}

// cleanName also takes the backslashes that PowerShell puts in a zip.
func cleanName(name string) string { return path.Clean("/" + strings.ReplaceAll(name, `\`, "/")) }

// entry names a file in an archive as if that were a folder.
func (f candidate) entry(name string) candidate {
	return candidate{path: filepath.Join(f.path, cleanName(name)), inArchive: true}
}

// readEntry returns an error only if the rest of the archive should not be read.
func (c *collector) readEntry(ctx context.Context, archive candidate, name string, mode fs.FileMode, open func() (io.ReadCloser, error), left *allowance) error {
	if isHidden := strings.Contains(cleanName(name), "/."); isHidden || !mode.IsRegular() {
		return nil
	}
	f := archive.entry(name)
	content, err := open()
	if err == nil {
		defer content.Close()
		err = c.unpack(ctx, f, content, left)
	}
	if errors.Is(err, errLimit) || errors.Is(err, errTooManyTests) {
		return err
	}
	c.noteFailure(f, err)
	return ctx.Err()
}
