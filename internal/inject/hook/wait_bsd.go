//go:build !linux && !windows

package hook

import "syscall"

func wait(d *syscall.Timeval) { _ = syscall.Select(0, nil, nil, nil, d) }
