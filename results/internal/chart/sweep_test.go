package chart

import (
	"fmt"
	"math"
	"testing"
)

func TestSweep(t *testing.T) {
	series := []Series{{Values: []float64{0, 40, math.NaN(), 20}}, {Values: []float64{10, 10, 10, 10}}}
	settings := []string{"a", "b", "c", "d"}
	lines, bars, zeros := NewSweep(settings, series, false), NewSweep(settings, series, true), NewSweep(settings[:1], []Series{{Values: []float64{0}}}, false)
	for _, test := range []struct {
		got  any
		want string
	}{
		{lines.Ticks, "[{11% 192 0} {11% 149.5 10} {11% 107 20} {11% 64.5 30} {11% 22 40}]"},
		{lines.Curves[0].Dots, "[{21.88% 192 0} {43.63% 22 40} {87.13% 107 20}]"},
		{len(lines.Curves[0].Segments), "1"}, // None bridges the gap.
		{bars.Curves[1].Bars[0], "{22.21% 149.5 6.07% 42.5 10}"},
		{zeros.Curves[0].Dots, "[{54.5% 192 0}]"},
	} {
		if got := fmt.Sprint(test.got); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}
