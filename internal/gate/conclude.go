package gate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/flakelab/flakelab/internal/gotest"
)

// conclude gives each test its verdict, and the job its colour.
func (j *job) conclude(stopped error) {
	r := j.result
	r.Seconds = time.Since(r.Started).Seconds()
	for _, s := range j.suites {
		for _, t := range s.tests {
			// A test has no attempt if the build failed, or the job was stopped.
			if len(t.History) > 0 || t.Verdict == Quarantined {
				j.concludeTest(t)
			}
		}
		j.concludeSuite(s)
	}
	if ran := r.testsThatRan(); stopped != nil {
		j.problem("The job was stopped before its end.")
	} else if ran == 0 {
		j.problem("No test ran. Skipped tests do not count. Check the packages, -run, -tags and --quarantine.")
	} else if ran < j.MinTests {
		j.problem("%d tests ran, fewer than --min-tests (%d).", ran, j.MinTests)
	}
	failsTheJob := func(t *Test) bool { return t.HasFailed() && !t.Allowed }
	r.Green = r.Problems == nil && !slices.ContainsFunc(r.Tests, failsTheJob)
}

func (j *job) problem(format string, args ...any) {
	j.result.Problems = append(j.result.Problems, fmt.Sprintf(format, args...))
}

func (j *job) concludeTest(t *Test) {
	family := append([]*Test{t}, t.Subtests...)
	for _, sub := range t.Subtests {
		sub.Where, sub.Allowed = cmp.Or(sub.Where, t.Where), t.Allowed
	}
	for _, member := range family {
		member.decide()
		if member.Verdict == Flaky {
			member.Hunt = j.huntCommand(member)
		}
	}
	if t.Test != PackageTest {
		j.result.Retried += max(0, t.Attempts-1)
	}
	j.result.Tests = append(j.result.Tests, family...)
}

func (j *job) concludeSuite(s *suite) {
	if s.byName[PackageTest] != nil {
		j.result.GoErrors = j.goErrors.String()
	}
	if s.stopped {
		return
	}
	if s.unreadDirectives != nil {
		j.problem("The directives of %s were not applied, since flakelab cannot read it. Build flakelab with your release of Go. %v",
			s.importPath, s.unreadDirectives)
	}
	for _, name := range s.expected {
		if s.byName[name] == nil {
			j.note("%s is in quarantine, but no subtest of that name ran in %s.", name, s.importPath)
		}
	}
}

func (j *job) huntCommand(t *Test) []string {
	command := []string{"flakelab", "hunt", t.Package, "--run", gotest.Exactly(t.Test)}
	if flags := j.flags.Keeping("race", "tags", "short", "trimpath", "gcflags", "ldflags", "cpu", "parallel").Args(); flags != nil {
		command = append(append(command, "--"), flags...)
	}
	return command
}
