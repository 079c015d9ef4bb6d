//go:build go1.22

package hook

import (
	"runtime"
	"strings"
	"sync/atomic"
)

// What a frame can be, other than the number of a site.
const (
	// passesOn is a frame that makes an operation for its caller, as sync.Mutex.Lock does.
	passesOn = -1
	// ignored is a frame whose operations are none of the program's business.
	ignored = -2
)

var (
	passingOn = []string{
		"runtime.chan", "runtime.closechan", "runtime.select", "runtime.newproc", "runtime.map", "runtime.Flakelab", "runtime.flakelab",
		"internal/runtime/maps.", "internal/sync.", "sync.", "time.", "maps.", "slices.", "iter.", "reflect.",
		"math/rand.", "math/rand/v2.", "crypto/rand.", "crypto/internal/",
		"os.OpenFile", "os.openDir", "os.Stat", "os.Mkdir", "os.Rename", "os.Remove", "os.removefileat", "os.removedirat",
	}
	// The rest of the runtime may be in the middle of a collection.
	ignoring = []string{"runtime.", "internal/", "syscall."}
)

// frames remembers what each program counter is. An entry is one word, so that a
// race can only lose it.
var frames [1 << 15]uint64

// inTesting has the sites of package testing, whose locks every test shares.
var inTesting [MaxSites]bool

// siteOfCaller returns the number of the site of the operation under way, or ignored.
//
//go:norace
func siteOfCaller() int32 {
	const ownFrames = 4 // Callers, this function, atSite and operation
	var stack [24]uintptr
	for _, depth := range [...]int{6, len(stack)} { // the cost grows with the depth
		for _, pc := range stack[:runtime.Callers(ownFrames, stack[:depth])] {
			if frame := frameAt(pc); frame != passesOn {
				return frame
			}
		}
	}
	return ignored
}

//go:norace
func frameAt(pc uintptr) int32 {
	entry := &frames[pc%uintptr(len(frames))]
	if known := *entry; known>>16 == uint64(pc) {
		return int32(int16(known))
	}
	frame := classify(patched.lineAt(pc))
	*entry = uint64(pc)<<16 | uint64(uint16(frame))
	return frame
}

//go:norace
func classify(function, path string, line int) int32 {
	switch {
	case strings.HasPrefix(function, "sync.(*Pool)"):
		return ignored
	case hasAnyPrefix(function, passingOn):
		return passesOn
	case hasAnyPrefix(function, ignoring):
		return ignored
	default:
		return siteAt(function, path, int32(line))
	}
}

//go:norace
func hasAnyPrefix(text string, prefixes []string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// pathHashes tells the sites of files with one base name apart.
var pathHashes [MaxSites]uint32

//go:norace
func siteAt(function, path string, line int32) int32 {
	pathHash := Hash(path)
	for number := range min(shared.SiteCount, MaxSites) {
		if shared.Sites[number].Line == line && pathHashes[number] == pathHash {
			return number
		}
	}
	number := atomic.AddInt32(&shared.SiteCount, 1) - 1
	if number >= MaxSites {
		return ignored
	}
	site := &shared.Sites[number]
	site.File, site.Line, site.Point = Hash(path[strings.LastIndexByte(path, '/')+1:]), line, -1
	for i := range shared.TargetCount {
		if target := &shared.Targets[i]; target.contain(site) {
			site.Point = target.Point
		}
	}
	name := site.Name[:]
	for _, part := range [...]string{function[:min(len(function), len(name)/3)], "\n", path} {
		name = name[copy(name, part):]
	}
	pathHashes[number], inTesting[number] = pathHash, strings.HasPrefix(function, "testing.")
	return number
}

//go:norace
func (l *Lines) contain(site *Site) bool {
	return l.File == site.File && l.First <= site.Line && site.Line <= l.Last
}
