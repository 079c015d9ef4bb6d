package hook

import (
	"syscall"
	"unsafe"
)

// never is this process, so waiting for it to end is a sleep.
var never syscall.Handle

func mapCounters(path string) []int32 {
	file, err := syscall.Open(path, syscall.O_RDWR, 0)
	check(err)
	defer syscall.Close(file)
	var info syscall.ByHandleFileInformation
	check(syscall.GetFileInformationByHandle(file, &info))
	mapping, err := syscall.CreateFileMapping(file, nil, syscall.PAGE_READWRITE, 0, 0, nil)
	check(err)
	view, err := syscall.MapViewOfFile(mapping, syscall.FILE_MAP_WRITE, 0, 0, 0)
	check(err)
	never, err = syscall.OpenProcess(syscall.SYNCHRONIZE, false, uint32(syscall.Getpid()))
	check(err)
	count := info.FileSizeLow / 4
	return (*(**[1 << 28]int32)(unsafe.Pointer(&view)))[:count:count]
}

//go:norace
func sleep(micros int64) { _, _ = syscall.WaitForSingleObject(never, uint32((micros+999)/1000)) }
