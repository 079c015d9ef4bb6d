package loadgen

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// mayRunOn takes a CPU as gopsutil names it: "cpu3".
func mayRunOn(name string) bool {
	var allowed unix.CPUSet
	n, err := strconv.Atoi(strings.TrimPrefix(name, "cpu"))
	return err != nil || unix.SchedGetaffinity(0, &allowed) != nil || allowed.IsSet(n)
}
