package search

import "time"

// clock measures the time of a search, without its waits for builds.
type clock struct {
	budget, overtime time.Duration
	progress         func(done, total int)
	// allowance is what one test may cost while others wait.
	allowance time.Duration

	started    time.Time
	building   time.Duration
	firstBuilt time.Time
}

func newClock(o Options) *clock {
	return &clock{budget: o.Budget, overtime: o.Overtime, progress: o.Progress, started: time.Now()}
}

func (c *clock) spent() time.Duration { return time.Since(c.started) - c.building }

func (c *clock) left() time.Duration { return max(c.budget-c.spent(), 0) }

// waitForBuild stops the clock for as long as wait takes.
func (c *clock) waitForBuild(wait func()) {
	began := time.Now()
	wait()
	c.building += time.Since(began)
}

func (c *clock) report() {
	if c.progress != nil {
		c.progress(int(min(c.spent(), c.budget).Seconds()), int(c.budget.Seconds()))
	}
}

// share is the time of one package. Its ends are readings of the clock.
type share struct {
	start        time.Duration
	end          time.Duration
	endEssential time.Duration // for the first turns of essential strategies
	endDiagnosis time.Duration
	// yields is set if the package must make way once it is searched.
	yields bool
}

// shareOf returns the share of a package that has some of the tests still to come.
func (c *clock) shareOf(tests, testsToCome int, yields bool) share {
	now, part := c.spent(), float64(tests)/float64(max(1, testsToCome))
	s := share{start: now, yields: yields}
	s.end = now + time.Duration(part*float64(c.left()))
	s.endEssential = now + time.Duration(part*float64(max(c.budget+c.overtime-now, 0)))

	// A failure in hand is worth more than a search, so its diagnosis may take half
	// of what the packages after it would get.
	const timeToStop = 100 * time.Millisecond
	total := c.budget + c.overtime
	hardEnd, forLaterPackages := total*5/4-timeToStop, max(total-s.endEssential, 0)
	s.endDiagnosis = hardEnd - forLaterPackages/2
	return s
}

func (s share) length() time.Duration { return s.endEssential - s.start }
