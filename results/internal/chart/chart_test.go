package chart

import (
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/oncecheck/oncecheck/checkers"
)

func TestJoinedSpansAreFewAndHideNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const length = 1_000_000
		line := Timeline{Length: length}
		spans := make([]checkers.Span, rapid.IntRange(0, 4*mostBars).Draw(t, "spans"))
		for i := range spans {
			start := time.Duration(rapid.IntRange(0, length).Draw(t, "start"))
			spans[i] = checkers.Span{Start: start, End: start + time.Duration(rapid.IntRange(0, 2000).Draw(t, "length"))}
		}
		joined := line.joined(spans)
		if len(joined) > mostBars {
			t.Fatalf("%d spans are left", len(joined))
		}
		for _, span := range spans {
			if !slices.ContainsFunc(joined, func(j checkers.Span) bool { return j.Start <= span.Start && span.End <= j.End }) {
				t.Fatalf("%v is not covered", span)
			}
		}
	})
}

func TestTicksAreRound(t *testing.T) {
	line := Timeline{Length: 1250 * time.Millisecond}
	want := []Tick{{"0", "0 s"}, {"16", "0.2 s"}, {"32", "0.4 s"}, {"48", "0.6 s"}, {"64", "0.8 s"}, {"80", "1 s"}, {"96", "1.2 s"}}
	if diff := cmp.Diff(want, line.Ticks()); diff != "" {
		t.Errorf("ticks (-want +got):\n%s", diff)
	}
}

func plotOf(values ...float64) Plot {
	line := Timeline{Length: time.Duration(len(values)) * time.Second}
	line.Plot(Measure{
		Step: time.Second, Series: []Series{{Values: values}},
		Format: func(value float64) string { return strconv.Itoa(int(value)) },
	})
	return line.Plots[0]
}

func TestPlotBreaksItsLineAtASilence(t *testing.T) {
	plot := plotOf(0, 30, math.NaN(), math.NaN(), 20)
	if got, want := plot.Lines[0].Path, "M100 100h0L300 25M900 50h0"; got != want {
		t.Errorf("the path is %q, want %q", got, want)
	}
	if got, want := plot.Lines[0].Readings.Values, "0|30|||20"; got != want {
		t.Errorf("the readings are %q, want %q", got, want)
	}
	if want := []string{"40", "20", "0"}; !slices.Equal(plot.Scale, want) {
		t.Errorf("the scale is %q, want %q", plot.Scale, want)
	}
}

func TestPlotCompressesASpike(t *testing.T) {
	plot := plotOf(append(slices.Repeat([]float64{100}, 49), 9_000)...)
	if want := []string{"10000", "2500", "0"}; !plot.Compressed || !slices.Equal(plot.Scale, want) {
		t.Errorf("the scale is %q (compressed: %v), want %q", plot.Scale, plot.Compressed, want)
	}
	if got, want := plot.Lines[0].Path[:8], "M10 90h0"; got != want {
		t.Errorf("a hundredth of the scale is drawn at %q, want %q", got, want)
	}
}
