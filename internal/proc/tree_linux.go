package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

// Pdeathsig covers the moment between the fork and the guard hearing of it.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// killTagged kills the processes with an environment entry that starts with
// tag. It looks again after a kill, because the victim may just have forked.
func killTagged(tag string) {
	killed := map[int]bool{}
	for before := -1; len(killed) > before; {
		before = len(killed)
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			pid, err := strconv.Atoi(entry.Name())
			if err != nil {
				continue
			}
			env, _ := os.ReadFile("/proc/" + entry.Name() + "/environ")
			if bytes.HasPrefix(env, []byte(tag)) || bytes.Contains(env, []byte("\x00"+tag)) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
				killed[pid] = true
			}
		}
	}
}
