package gate

import (
	"maps"
	"slices"

	"github.com/flakelab/flakelab/internal/gotest"
)

// batch is one go test command.
type batch struct {
	suites []*suite
	flags  gotest.Flags
}

// maxPattern keeps a command line within the 32 KiB that Windows allows.
const maxPattern = 24 << 10

// batches makes few commands in which each suite runs just what it wants. One
// command has one -run and one -skip for all its packages, so a package that has
// another's test name in a different role goes in another.
func batches(suites []*suite, flags gotest.Flags) []batch {
	common := batch{flags: selecting(suites, flags)}
	var rest []*suite
	for _, s := range suites {
		got, _ := common.flags.Selected(s.funcs) // the patterns were checked before
		if maps.Equal(setOf(got), setOf(s.want)) {
			common.suites = append(common.suites, s)
		} else {
			rest = append(rest, s)
		}
	}
	switch half := len(suites) / 2; {
	case half == 0:
		return []batch{{suites, common.flags}}
	case common.suites == nil || len(common.flags.Value("run"))+len(common.flags.Value("skip")) > maxPattern:
		return append(batches(suites[:half], flags), batches(suites[half:], flags)...)
	case rest == nil:
		return []batch{common}
	default:
		return append([]batch{common}, batches(rest, flags)...)
	}
}

// selecting names the tests to run or those to skip, whichever are fewer.
func selecting(suites []*suite, flags gotest.Flags) gotest.Flags {
	wanted, unwanted := map[string]bool{}, map[string]bool{}
	for _, s := range suites {
		want := setOf(s.want)
		for _, name := range s.selected {
			if want[name] {
				wanted[name] = true
			} else {
				unwanted[name] = true
			}
		}
	}
	switch {
	case len(unwanted) == 0:
		return flags
	case len(wanted) < len(unwanted):
		run, _ := gotest.ParsePattern(flags.Value("run"))
		return flags.With("run", run.Only(slices.Sorted(maps.Keys(wanted))...))
	}
	// Ours go first, since the first alternative that matches decides.
	skip := gotest.Pattern{}.Only(slices.Sorted(maps.Keys(unwanted))...)
	if users := flags.Value("skip"); users != "" {
		skip += "|" + users
	}
	return flags.With("skip", skip)
}
