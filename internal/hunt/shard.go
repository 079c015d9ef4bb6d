package hunt

import (
	"cmp"
	"hash/crc32"
	"slices"

	"github.com/flakelab/flakelab/internal/hunt/trial"
)

// Shard is one of several machines. Its zero value is the only one.
type Shard struct {
	// Index is taken modulo Of, so both 0 to N-1 and 1 to N name them all.
	Index, Of int
}

func (s Shard) count() int { return max(1, s.Of) }

// number counts from 1.
func (s Shard) number() int { return (s.Index+s.count()-1)%s.count() + 1 }

// take returns the shard's packages, each with its own tests selected. The tests of all
// packages are laid end to end and cut into equal parts, so that a machine builds few
// packages. If there are fewer tests than shards, each gets all and isWhole is set.
func (s Shard) take(packages []*trial.Package) (own []*trial.Package, isWhole bool) {
	// A package that cannot be read has no tests, and one shard must report it.
	places := func(p *trial.Package) int { return max(1, len(p.Selected)) }
	total := 0
	for _, p := range packages {
		total += places(p)
	}
	if total < s.count() || s.count() == 1 {
		return packages, true
	}
	start := 0
	for _, p := range packages {
		isOwn := func(place int) bool { return (start+place)*s.count()/total+1 == s.number() }
		// Slow tests tend to be neighbours in the source, so the order is mixed.
		mixed := slices.SortedStableFunc(slices.Values(p.Selected), func(a, b string) int {
			return cmp.Compare(crc32.ChecksumIEEE([]byte(a)), crc32.ChecksumIEEE([]byte(b)))
		})
		taken := map[string]bool{}
		for place, test := range mixed {
			taken[test] = isOwn(place)
		}
		part := selecting(p, func(test string) bool { return taken[test] })
		part.Elsewhere = selecting(p, func(test string) bool { return !taken[test] }).Selected
		if len(part.Selected) > 0 || len(p.Selected) == 0 && isOwn(0) {
			own = append(own, part)
		}
		start += places(p)
	}
	return own, false
}

// selecting returns a package with only some of its selected tests.
func selecting(p *trial.Package, isKept func(test string) bool) *trial.Package {
	part := *p
	part.Selected = slices.DeleteFunc(slices.Clone(p.Selected), func(test string) bool { return !isKept(test) })
	return &part
}

// narrowed returns the packages that have a test to keep, with only those selected.
func narrowed(packages []*trial.Package, isKept func(p *trial.Package, test string) bool) (parts []*trial.Package) {
	for _, p := range packages {
		if part := selecting(p, func(test string) bool { return isKept(p, test) }); len(part.Selected) > 0 {
			parts = append(parts, part)
		}
	}
	return parts
}
