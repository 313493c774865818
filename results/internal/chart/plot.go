package chart

import (
	"math"
	"strings"
	"time"
)

// Measure is what a plot shows.
type Measure struct {
	Title, Unit string
	// Low gives the plot half the usual height, and fills it below its curves.
	Low bool
	// Step is the time that each value covers.
	Step   time.Duration
	Format func(float64) string
	Series []Series
}

// Series is the values of one curve. NaN stands for none.
type Series struct {
	Name string
	// Style is the class that gives it a colour and a stroke.
	Style  string
	Values []float64
}

// Plot is a measure, drawn.
type Plot struct {
	Measure
	Lines []Line
	Peak  string
	// Scale labels the top, the middle and the bottom.
	Scale []string
	// Compressed says that heights go by the square root, because a spike
	// would otherwise flatten everything else.
	Compressed bool
}

// Line is a series, drawn.
type Line struct {
	Series
	Path, Area string
	Readings   Readings
}

// Plot adds a plot of a measure.
func (t *Timeline) Plot(m Measure) {
	const spike, headroom = 8, 1.02
	peak, mean := peakAndMean(m.Series)
	plot := Plot{Measure: m, Peak: m.Format(peak), Compressed: !m.Low && peak > spike*mean}
	top := roundUp(max(peak*headroom, 2), 1, 1.2, 2, 3, 4, 6, 8)
	middle, height := top/2, func(value float64) float64 { return value / top }
	if plot.Compressed {
		middle, height = top/4, func(value float64) float64 { return math.Sqrt(value / top) }
	}
	if plot.Scale = []string{m.Format(top), m.Format(middle), "0"}; m.Low {
		plot.Scale[1] = ""
	}
	for _, series := range m.Series {
		plot.Lines = append(plot.Lines, t.line(m, series, height))
	}
	t.Plots = append(t.Plots, plot)
}

func (t *Timeline) line(m Measure, series Series, height func(float64) float64) Line {
	// A line bridges the few empty steps of sparse traffic, but not a silence.
	longestBridge := len(series.Values)/32 + 1
	var path strings.Builder
	readings := make([]string, len(series.Values))
	last := -longestBridge - 1
	for i, value := range series.Values {
		if math.IsNaN(value) {
			continue
		}
		readings[i] = m.Format(value)
		point := t.x(time.Duration(i)*m.Step+m.Step/2) + " " + decimal(boxHeight*(1-height(max(value, 0))), 1)
		if i-last > longestBridge {
			path.WriteString("M" + point + "h0") // A point on its own shows as a dot.
		} else {
			path.WriteString("L" + point)
		}
		last = i
	}
	line := Line{Series: series, Path: path.String(), Readings: Readings{m.Step, strings.Join(readings, "|")}}
	if m.Low && last >= 0 {
		line.Area = line.Path + "V" + decimal(boxHeight, 0) + "H" + t.x(m.Step/2) + "Z"
	}
	return line
}

// peakAndMean describes the values above zero.
func peakAndMean(all []Series) (peak, mean float64) {
	var sum, count float64
	for _, series := range all {
		for _, value := range series.Values {
			if value > 0 {
				peak, sum, count = max(peak, value), sum+value, count+1
			}
		}
	}
	return peak, sum / max(count, 1)
}
