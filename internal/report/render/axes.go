package render

import (
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

// DataRange starts both axes at zero, so that no difference looks bigger than it is.
func (p Plot) DataRange() (xmin, xmax, ymin, ymax float64) {
	for _, s := range p.Series {
		for _, pt := range s.Points {
			xmax, ymax = max(xmax, pt.X), max(ymax, pt.Y, pt.High)
			if p.Rows != nil {
				xmax = max(xmax, pt.High)
			}
		}
	}
	if p.XTicks != nil {
		xmin, xmax = p.XTicks[0], max(xmax, p.XTicks[0]+1)
	} else {
		xmax = axisEnd(xmax, p.LogX)
	}
	if p.Rows != nil {
		return xmin, xmax, 0.5 - float64(len(p.Rows)), 0.5
	}
	return xmin, xmax, 0, axisEnd(ymax, p.LogY)
}

func axisEnd(highest float64, isLog bool) float64 {
	if isLog {
		return math.Pow(10, math.Ceil(math.Log10(max(highest, 1))))
	}
	return roundUp(highest)
}

var logTicks = []float64{0, 0.1, 1, 10, 100}

func (p Plot) logXTicks() []float64 {
	if p.XTicks != nil {
		return p.XTicks
	}
	return logTicks
}

// nearlyLog is a logarithmic scale that turns linear near zero, so that a rate of
// zero has a place on it.
type nearlyLog struct{}

// Normalize makes nearlyLog a plot.Normalizer.
func (nearlyLog) Normalize(low, high, x float64) float64 {
	const linearBelow = 0.03
	scaled := func(value float64) float64 { return math.Asinh(value / linearBelow) }
	return (scaled(x) - scaled(low)) / (scaled(high) - scaled(low))
}

// tickStep is a round step that cuts [0, top] into at most five.
func tickStep(top float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(top/5)))
	for _, multiple := range []float64{1, 2, 5} {
		if top/(unit*multiple) <= 5.001 {
			return unit * multiple
		}
	}
	return unit * 10
}

func roundUp(top float64) float64 {
	if top <= 0 {
		return 1
	}
	return math.Ceil(top/tickStep(top)-1e-9) * tickStep(top)
}

func ticks(values []float64) plot.TickerFunc {
	return func(_, top float64) (marks []plot.Tick) {
		at := values
		for i := 0.0; values == nil && i*tickStep(top) <= top*1.001; i++ {
			at = append(at, min(top, i*tickStep(top)))
		}
		for _, v := range at {
			marks = append(marks, plot.Tick{Value: v, Label: strconv.FormatFloat(math.Round(v*1e6)/1e6, 'f', -1, 64)})
		}
		return marks
	}
}
