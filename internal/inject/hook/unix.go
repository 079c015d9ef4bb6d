//go:build !windows

package hook

import (
	"syscall"
	"unsafe"
)

func mapCounters(path string) []int32 {
	fd, err := syscall.Open(path, syscall.O_RDWR, 0)
	check(err)
	defer syscall.Close(fd)
	var info syscall.Stat_t
	check(syscall.Fstat(fd, &info))
	data, err := syscall.Mmap(fd, 0, int(info.Size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	check(err)
	return (*[1 << 28]int32)(unsafe.Pointer(&data[0]))[: len(data)/4 : len(data)/4]
}

func sleep(micros int64) {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now)
	// A signal ends the wait early, so it is taken up again.
	for end := now.Nano() + 1000*micros; now.Nano() < end; _ = syscall.Gettimeofday(&now) {
		left := syscall.NsecToTimeval(end - now.Nano())
		wait(&left)
	}
}
