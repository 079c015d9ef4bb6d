//go:build go1.22

package hook

import (
	"os"
	"syscall"
	"unsafe"
)

// never is this process, so waiting for it to end is a sleep.
var never syscall.Handle

func mapFile(file *os.File, _ int) unsafe.Pointer {
	mapping, err := syscall.CreateFileMapping(syscall.Handle(file.Fd()), nil, syscall.PAGE_READWRITE, 0, 0, nil)
	check(err)
	view, err := syscall.MapViewOfFile(mapping, syscall.FILE_MAP_WRITE, 0, 0, 0)
	check(err)
	never, err = syscall.OpenProcess(syscall.SYNCHRONIZE, false, uint32(syscall.Getpid()))
	check(err)
	return *(*unsafe.Pointer)(unsafe.Pointer(&view))
}

//go:norace
func sleep(nanoseconds int64) {
	const millisecond = 1_000_000
	_, _ = syscall.WaitForSingleObject(never, uint32((nanoseconds+millisecond-1)/millisecond))
}
