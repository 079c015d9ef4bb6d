//go:build go1.22 && !windows

package hook

import (
	"os"
	"syscall"
	"unsafe"
)

func mapFile(file *os.File, size int) unsafe.Pointer {
	data, err := syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	check(err)
	return unsafe.Pointer(&data[0])
}

func sleep(nanoseconds int64) {
	timeout := syscall.NsecToTimeval(nanoseconds)
	wait(&timeout)
}
