package tree

import (
	"encoding/binary"
	"maps"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// A write through mmap shows only when the file is closed.
	writeEvents = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_CREATE | unix.IN_MOVED_TO
	otherEvents = unix.IN_ATTRIB | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF
	watchFlags  = unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW | unix.IN_EXCL_UNLINK

	longestEvent = unix.SizeofInotifyEvent + unix.NAME_MAX + 1
)

// A watcher is one inotify instance for all trees of a source, since a user may have only a few.
// The kernel queues an event before the call that caused it returns, so no goroutine has to wait for one.
type watcher struct {
	mu        sync.Mutex // also guards the watches
	fd        int        // negative if closed or unavailable
	folders   map[int]watchedFolder
	overflows int
	buffer    [64 << 10]byte
}

type watchedFolder struct {
	watch *watch
	entry *entry
}

// A watch collects the events of one tree.
type watch struct {
	watcher     *watcher
	descriptors map[*entry]int
	seen        events
	hasGaps     bool // some folder could not be watched
	overflows   int  // the watcher's count at the last reset
}

func newWatcher() *watcher {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		fd = -1
	}
	return &watcher{fd: fd, folders: map[int]watchedFolder{}}
}

func (w *watcher) newWatch() *watch {
	seen := events{folders: map[*entry]bool{}, files: map[*entry]bool{}}
	return &watch{watcher: w, descriptors: map[*entry]int{}, seen: seen}
}

func (w *watcher) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fd >= 0 {
		_ = unix.Close(w.fd)
		w.fd = -1
	}
}

// drain hands every queued event to the watch of its tree.
func (w *watcher) drain() {
	for w.fd >= 0 {
		n, err := unix.Read(w.fd, w.buffer[:])
		if err != nil {
			return
		}
		for rest := w.buffer[:n]; len(rest) > 0; {
			var event unix.InotifyEvent
			header, _ := binary.Decode(rest, binary.NativeEndian, &event)
			end := header + int(event.Len)
			w.deliver(event, unix.ByteSliceToString(rest[header:end]))
			rest = rest[end:]
		}
		if n+longestEvent <= len(w.buffer) {
			return // the queue was empty; reading on could chase a busy test in another tree
		}
	}
}

func (w *watcher) deliver(event unix.InotifyEvent, name string) {
	if event.Mask&unix.IN_Q_OVERFLOW != 0 {
		w.overflows++
	}
	folder, ok := w.folders[int(event.Wd)]
	if !ok {
		return
	}
	folder.watch.seen.folders[folder.entry] = true
	if child := folder.entry.children[name]; child != nil && event.Mask&writeEvents != 0 {
		folder.watch.seen.files[child] = true
	}
	if event.Mask&unix.IN_IGNORED != 0 {
		delete(w.folders, int(event.Wd))
	}
}

// add watches the folder that is now at path, and no longer one that a test moved away from there.
func (w *watch) add(folder *entry, path string) {
	w.watcher.mu.Lock()
	defer w.watcher.mu.Unlock()
	descriptor, err := unix.InotifyAddWatch(w.watcher.fd, path, writeEvents|otherEvents|watchFlags)
	if err != nil {
		w.hasGaps = true
		return
	}
	if old, ok := w.descriptors[folder]; ok && old != descriptor {
		_, _ = unix.InotifyRmWatch(w.watcher.fd, uint32(old))
		delete(w.watcher.folders, old)
	}
	w.descriptors[folder] = descriptor
	w.watcher.folders[descriptor] = watchedFolder{w, folder}
}

func (w *watch) events() events {
	w.watcher.mu.Lock()
	defer w.watcher.mu.Unlock()
	w.watcher.drain()
	return events{
		folders:    maps.Clone(w.seen.folders),
		files:      maps.Clone(w.seen.files),
		incomplete: w.hasGaps || w.watcher.fd < 0 || w.overflows != w.watcher.overflows,
	}
}

// reset forgets all that has happened so far, our own writes included.
func (w *watch) reset() {
	w.watcher.mu.Lock()
	defer w.watcher.mu.Unlock()
	w.watcher.drain()
	clear(w.seen.folders)
	clear(w.seen.files)
	w.overflows = w.watcher.overflows
}
