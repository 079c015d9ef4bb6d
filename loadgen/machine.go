package loadgen

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/mem"
)

// Machine describes the hardware. It holds nothing that names a host or a user.
type Machine struct {
	OS   string `json:"os"`
	Arch string `json:"arch"`
	Go   string `json:"go"`
	CPU  string `json:"cpu"`
	// VisibleCPUs is what affinity allows; UsableCPUs also obeys a container's quota.
	VisibleCPUs int `json:"visible_cpus"`
	UsableCPUs  int `json:"usable_cpus"`
	MemoryMiB   int `json:"memory_mib"`
	FreeMiB     int `json:"free_mib"`
}

// ThisMachine reads the machine. What cannot be read is left zero.
func ThisMachine() Machine {
	m := Machine{OS: runtime.GOOS, Arch: runtime.GOARCH, Go: runtime.Version(), VisibleCPUs: runtime.NumCPU(), UsableCPUs: UsableCPUs()}
	if info, err := cpu.Info(); err == nil && len(info) > 0 {
		m.CPU = info[0].ModelName
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		m.MemoryMiB = int(memory.Total >> 20)
		m.FreeMiB = int(min(float64(memory.Available), memoryLeft(os.DirFS("/")))) >> 20
	}
	return m
}

// UsableCPUs returns the CPUs left after affinity and container quota. Go's own
// default for GOMAXPROCS will not do: it obeys the environment and is never 1
// under a quota.
func UsableCPUs() int {
	return int(min(float64(runtime.NumCPU()), math.Ceil(cpuQuota(os.DirFS("/")))))
}

func cpuQuota(root fs.FS) float64 {
	quota := math.Inf(1)
	for _, dir := range cgroupDirs(root, "cpu") {
		for _, n := range [][]float64{numbers(root, dir, "cpu.max"), numbers(root, dir, "cpu.cfs_quota_us", "cpu.cfs_period_us")} {
			if len(n) == 2 {
				quota = min(quota, n[0]/n[1])
			}
		}
	}
	return quota
}

func memoryLeft(root fs.FS) float64 {
	left := math.Inf(1)
	for _, dir := range cgroupDirs(root, "memory") {
		for _, n := range [][]float64{numbers(root, dir, "memory.max", "memory.current"), numbers(root, dir, "memory.limit_in_bytes", "memory.usage_in_bytes")} {
			if len(n) == 2 {
				left = min(left, max(0, n[0]-max(0, n[1]-pageCache(root, dir))))
			}
		}
	}
	return left
}

// pageCache returns the part of a group's usage that the kernel gives back on demand.
func pageCache(root fs.FS, dir string) float64 {
	text, _ := fs.ReadFile(root, dir+"/memory.stat")
	stat := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		stat[name], _ = strconv.ParseFloat(value, 64)
	}
	// In version 1, only the totals include the groups below.
	return max(stat["active_file"]+stat["inactive_file"], stat["total_active_file"]+stat["total_inactive_file"])
}

// cgroupDirs returns this process's control group and its ancestors, in both
// cgroup versions, since a limit on any of them applies.
func cgroupDirs(root fs.FS, controller string) (dirs []string) {
	membership, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(membership)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		mount := "sys/fs/cgroup"
		if strings.Contains(","+fields[1]+",", ","+controller+",") {
			mount += "/" + controller
		} else if fields[1] != "" {
			continue
		}
		for group := path.Clean("/" + fields[2]); group != "/"; group = path.Dir(group) {
			dirs = append(dirs, mount+group)
		}
		dirs = append(dirs, mount)
	}
	return dirs
}

// numbers skips "max" and -1, the two spellings of "no limit".
func numbers(root fs.FS, dir string, files ...string) (found []float64) {
	for _, file := range files {
		text, _ := fs.ReadFile(root, dir+"/"+file)
		for field := range strings.FieldsSeq(string(text)) {
			if n, err := strconv.ParseFloat(field, 64); err == nil && n > 0 {
				found = append(found, n)
			}
		}
	}
	return found
}
