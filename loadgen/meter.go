package loadgen

import (
	"math"
	"os"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/process"
)

// Usage is the CPU time spent during a stretch of wall time, in seconds. The
// system counts in ticks of about 10 ms, so only sums of usages are precise.
type Usage struct {
	Wall float64 `json:"wall"`
	Busy float64 `json:"busy"` // by anyone, on the CPUs we may use
	Own  float64 `json:"own"`  // by flakelab, its load and its subject
}

// Add returns the usage of two stretches together.
func (u Usage) Add(v Usage) Usage { return Usage{u.Wall + v.Wall, u.Busy + v.Busy, u.Own + v.Own} }

// Disturbed reports whether others took a real share of the usable CPUs: a
// quarter of one, or a tenth of all if that is more. CPUs that a quota puts
// out of our reach anyway are theirs to use.
func (u Usage) Disturbed(m Machine) bool {
	allowed := float64(m.VisibleCPUs-m.UsableCPUs) + max(0.25, 0.1*float64(m.UsableCPUs))
	return u.Busy-u.Own > allowed*u.Wall
}

// Meter measures usage from one Lap to the next.
type Meter struct {
	processes []*process.Process
	last      time.Time
	busy, own float64
}

// NewMeter starts measuring this process and its load.
func NewMeter(load *Running) *Meter {
	m := &Meter{}
	for _, pid := range append([]int{os.Getpid()}, load.pids...) {
		m.processes = append(m.processes, &process.Process{Pid: int32(pid)})
	}
	m.Lap(0)
	return m
}

// Lap returns the usage since the last lap, given the CPU time of the subjects
// that ended in it. Busy is zero where the system does not tell.
func (m *Meter) Lap(subjects time.Duration) Usage {
	var busy, own float64
	times, _ := cpu.Times(true)
	for _, t := range times {
		if mayRunOn(t.CPU) {
			// Steal is a neighbour on the same host, which disturbs as much.
			busy += t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal
		}
	}
	for _, p := range m.processes {
		if t, err := p.Times(); err == nil {
			own += t.User + t.System
		}
	}
	round := func(seconds float64) float64 { return math.Round(max(0, seconds)*1e4) / 1e4 }
	usage := Usage{round(time.Since(m.last).Seconds()), round(busy - m.busy), round(own - m.own + subjects.Seconds())}
	m.last, m.busy, m.own = time.Now(), busy, own
	return usage
}
