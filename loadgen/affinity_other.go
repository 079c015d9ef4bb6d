//go:build !linux

package loadgen

func mayRunOn(string) bool { return true }
