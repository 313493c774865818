// Package chart works out the geometry of the charts that package page draws.
// Shapes lie in a box of 1000 by 100 that is stretched to fit, and words lie
// outside it, so a chart suits any screen and zooms by moving the box.
package chart

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/words"
)

const (
	boxWidth  = 1000
	boxHeight = 100
	// mostBars is how many spans are drawn one by one. Beyond it, neighbours
	// are joined, which keeps both the picture and the file small.
	mostBars = 100
)

// Timeline is rows of marks and of curves over one axis of time.
type Timeline struct {
	// Length is the time that the axis covers. It must be positive.
	Length time.Duration
	Bands  []Band
	Plots  []Plot
	// Shade and Rule are paths that lie behind every plot.
	Shade, Rule string
	// Crowded says that the shading joins spans that lie close together.
	Crowded bool
}

// Band is a group of lanes under one title, or none.
type Band struct {
	Title string
	Lanes []Lane
}

// Lane shows when one kind of thing happened.
type Lane struct {
	Name, Note string
	// Anchor is the id of the element that its name links to, if any.
	Anchor string
	// Tone is the class that colours it, and Icon shows that tone's icon.
	Tone     string
	Icon     bool
	Total    string
	Marks    []Mark
	Readings *Readings
}

// Mark is a shape, and what pointing at it says.
type Mark struct{ Path, Title string }

// Readings are what a row shows under the pointer: one for each step of time,
// set apart by bars.
type Readings struct {
	Step   time.Duration
	Values string
}

// Tick is a label on the axis.
type Tick struct{ Percent, Text string }

// Ticks labels the axis at round times.
func (t *Timeline) Ticks() []Tick {
	const about = 7
	length := t.Length.Seconds()
	step := roundUp(length/about, 1, 2, 5)
	var ticks []Tick
	for at := 0.0; at <= length; at += step {
		ticks = append(ticks, Tick{decimal(100*at/length, 2), decimal(at, 9) + " s"})
	}
	return ticks
}

// Bars marks spans. title describes the one at an index; it is not asked for
// where there are so many that they are joined.
func (t *Timeline) Bars(spans []checkers.Span, title func(int) string) []Mark {
	const top = 22
	if len(spans) > mostBars {
		return []Mark{{Path: t.boxes(t.joined(spans), top)}}
	}
	marks := make([]Mark, len(spans))
	for i := range spans {
		marks[i] = Mark{t.boxes(spans[i:i+1], top), title(i)}
	}
	return marks
}

// ShadeDuring shades every plot during the spans.
func (t *Timeline) ShadeDuring(spans []checkers.Span) {
	t.Shade, t.Crowded = t.boxes(t.joined(spans), 0), len(spans) > mostBars
}

// RuleAt draws a line down every plot.
func (t *Timeline) RuleAt(at time.Duration) {
	t.Rule = "M" + t.x(at) + " 0V" + strconv.Itoa(boxHeight)
}

// Columns marks each step whose count is not zero. The smallest count still
// gets a good part of the height, so that one among thousands can be seen.
func (t *Timeline) Columns(step time.Duration, counts []int) ([]Mark, *Readings) {
	const least, most = 35, 90
	if len(counts) == 0 {
		return nil, nil
	}
	peak := float64(slices.Max(counts))
	var path strings.Builder
	values := make([]string, len(counts))
	for i, n := range counts {
		values[i] = words.Number(n)
		if n > 0 {
			from := time.Duration(i) * step
			t.box(&path, checkers.Span{Start: from, End: from + step}, most-least-int((most-least-10)*float64(n)/peak), most)
		}
	}
	return []Mark{{Path: path.String()}}, &Readings{step, strings.Join(values, "|")}
}

// joined merges spans that overlap and, where there are many, those that lie
// close together. What any span covered stays covered.
func (t *Timeline) joined(spans []checkers.Span) []checkers.Span {
	var gap time.Duration
	if len(spans) > mostBars {
		gap = t.Length / mostBars
	}
	spans = slices.Clone(spans)
	slices.SortFunc(spans, func(a, b checkers.Span) int { return cmp.Compare(a.Start, b.Start) })
	var joined []checkers.Span
	for _, span := range spans {
		if last := len(joined) - 1; last >= 0 && span.Start-joined[last].End <= gap {
			joined[last].End = max(joined[last].End, span.End)
		} else {
			joined = append(joined, span)
		}
	}
	return joined
}

func (t *Timeline) boxes(spans []checkers.Span, margin int) string {
	var path strings.Builder
	for _, span := range spans {
		t.box(&path, span, margin, boxHeight-margin)
	}
	return path.String()
}

func (t *Timeline) box(path *strings.Builder, span checkers.Span, top, bottom int) {
	left := t.x(span.Start)
	path.WriteString("M" + left + " " + strconv.Itoa(top) + "H" + t.x(span.End) + "V" + strconv.Itoa(bottom) + "H" + left + "Z")
}

func (t *Timeline) x(at time.Duration) string {
	return decimal(boxWidth*float64(min(max(at, 0), t.Length))/float64(t.Length), 2)
}

// decimal writes a number with at most so many decimal places.
func decimal(value float64, places int) string {
	shift := math.Pow10(places)
	return strconv.FormatFloat(math.Round(value*shift)/shift, 'f', -1, 64)
}

// roundUp returns the least number, not below a positive value, that is a power
// of ten times one of the rising factors, which begin with 1.
func roundUp(value float64, factors ...float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(value))))
	for _, factor := range factors {
		if factor*power >= value {
			return factor * power
		}
	}
	return 10 * power
}
