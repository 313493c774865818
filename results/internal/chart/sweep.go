package chart

import (
	"math"
	"strconv"
)

// A sweep is as wide as its place on the page, so its x is in percent. Its y is
// in pixels, and its words keep their size on any screen.
const (
	sweepTop, sweepBottom = 22, 192
	sweepLeft, sweepRight = 11, 98
	sweepTicks            = 4
	// barsShare is how much of a setting's width its bars take together.
	barsShare = .62
)

// Sweep is one or more measures against the evenly spaced settings of one
// variable, as lines or as bars.
type Sweep struct {
	// Left, Right and Bottom are the edges of the grid.
	Left, Right string
	Bottom      int
	// Ticks run up the side and Settings along the bottom.
	Ticks, Settings []Label
	Curves          []Curve
}

// Label is words at a place.
type Label struct{ X, Y, Text string }

// Curve is a series of a sweep, drawn.
type Curve struct {
	Name, Style string
	// Hollow tells its marks from those of the curve before by more than colour.
	Hollow   bool
	Segments []Segment
	Dots     []Label
	Bars     []Bar
	// Values are written out on the first curve only, since more would collide.
	Values []Label
}

// Radius is that of its dots. A hollow one rings a full one in the same place.
func (c Curve) Radius() float64 {
	if c.Hollow {
		return 5.5
	}
	return 2.5
}

// Segment is a straight line.
type Segment struct{ From, To Label }

// Bar is a rectangle that stands on the axis.
type Bar struct{ X, Y, Width, Height, Text string }

var curveStyles = []string{"first", "second", "third", "plain"}

// NewSweep draws series that have one value, or NaN, for each setting.
func NewSweep(settings []string, series []Series, bars bool) Sweep {
	peak, _ := peakAndMean(series)
	if peak == 0 {
		peak = sweepTicks
	}
	step := roundUp(peak/sweepTicks, 1, 2, 2.5, 5)
	ticks := math.Ceil(peak / step)
	slot := (sweepRight - sweepLeft) / float64(len(settings))
	x := func(place float64) string { return decimal(sweepLeft+slot*place, 2) + "%" }
	height := func(value float64) float64 { return (sweepBottom - sweepTop) * value / (step * ticks) }
	y := func(value float64) string { return decimal(sweepBottom-height(value), 1) }

	s := Sweep{Left: x(0), Right: x(float64(len(settings))), Bottom: sweepBottom}
	for i := range int(ticks) + 1 {
		s.Ticks = append(s.Ticks, Label{x(0), y(step * float64(i)), Figure(step * float64(i))})
	}
	for i, setting := range settings {
		s.Settings = append(s.Settings, Label{x(float64(i) + .5), y(0), setting})
	}
	for n, one := range series {
		c := Curve{Name: one.Name, Style: curveStyles[n%len(curveStyles)], Hollow: n%2 == 1}
		for i, value := range one.Values {
			if math.IsNaN(value) {
				continue
			}
			at := Label{x(float64(i) + .5), y(value), Figure(value)}
			if bars {
				width := barsShare / float64(len(series))
				left := float64(i) + (1-barsShare)/2 + width*float64(n)
				at.X = x(left + width/2)
				c.Bars = append(c.Bars, Bar{x(left + width*.05), at.Y, decimal(slot*width*.9, 2) + "%", decimal(height(value), 1), at.Text})
			} else {
				if i > 0 && !math.IsNaN(one.Values[i-1]) {
					c.Segments = append(c.Segments, Segment{c.Dots[len(c.Dots)-1], at})
				}
				c.Dots = append(c.Dots, at)
			}
			if n == 0 {
				c.Values = append(c.Values, at)
			}
		}
		s.Curves = append(s.Curves, c)
	}
	return s
}

// Figure writes a measured value to about three digits, and NaN as a dash.
func Figure(value float64) string {
	switch size := math.Abs(value); {
	case math.IsNaN(value):
		return "–"
	case size >= 100:
		return strconv.Itoa(int(math.Round(value)))
	case size >= 1:
		return decimal(value, 1)
	default:
		return decimal(value, 2)
	}
}
