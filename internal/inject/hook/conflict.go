//go:build go1.22

package hook

// place is a point, and a site under it. Both count from 1, so that zero means none.
type place struct{ point, site int32 }

// usage is who has used a channel, a lock or the file system.
type usage struct {
	object    uintptr
	goroutine int64 // the only one so far, or severalGoroutines
	// latest has the last few places, which conflict if another goroutine comes.
	latest [8]place
	next   uint8
}

const (
	severalGoroutines = -1
	// fileSystem is one object, since a file and its folder are changed together.
	fileSystem = 8
)

// usages is a hash table in which a new object replaces an old one.
var usages [1 << 14]usage

// markOperation notes what the goroutine's latest point and site have done.
//
//go:norace
func markOperation(g *goroutine, kind Kind, object uintptr) {
	if g.site == 0 || kind >= ReadyCases {
		return
	}
	here := place{g.point, g.site}
	if inTesting[g.site-1] {
		here.point = 0
	}
	here.mark(Operates)
	switch kind {
	case Sync:
		use(object, here)
	case WriteFile, ReadFile:
		here.mark(UsesFiles)
		use(fileSystem, here)
	case ReadWallClock:
		here.mark(Conflicts | UsesTime | ReadsWallClock)
	case Go:
		here.mark(Conflicts)
	default:
		here.mark(Conflicts | UsesTime)
	}
}

//go:norace
func use(object uintptr, here place) {
	if object == 0 {
		return
	}
	u, number := &usages[mix(uint64(object))%uint64(len(usages))], patched.goroutineNumber()
	if u.object != object {
		*u = usage{object: object, goroutine: number}
	}
	switch u.goroutine {
	case severalGoroutines:
		here.mark(Conflicts)
	case number:
		if u.latest[int(u.next)%len(u.latest)] != here {
			u.next++
			u.latest[int(u.next)%len(u.latest)] = here
		}
	default:
		u.goroutine = severalGoroutines
		here.mark(Conflicts)
		for _, earlier := range u.latest {
			earlier.mark(Conflicts)
		}
	}
}

//go:norace
func (p place) mark(with uint8) {
	if p.point > 0 {
		marks[p.point-1] |= with
	}
	if p.site > 0 {
		shared.Sites[p.site-1].Marks |= int32(with)
	}
}
