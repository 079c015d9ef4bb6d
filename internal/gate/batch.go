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

// batches makes as few commands as it can in which each suite runs just what it
// wants. One command has one -run and one -skip for all its packages, so a
// package that has another's test name in a different role goes alone.
func batches(suites []*suite, flags gotest.Flags) (all []batch) {
	common := batch{flags: selecting(suites, flags)}
	for _, s := range suites {
		got, _ := common.flags.Selected(s.funcs) // the patterns were checked before
		if len(suites) == 1 || maps.Equal(setOf(got), setOf(s.want)) {
			common.suites = append(common.suites, s)
		} else {
			all = append(all, batch{[]*suite{s}, selecting([]*suite{s}, flags)})
		}
	}
	if common.suites != nil {
		all = slices.Insert(all, 0, common)
	}
	return all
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
