package chart

import (
	"math"
	"slices"
	"strings"
)

// Share is one part of a bar that is 100 long.
type Share struct {
	// Style is the class that colours it.
	Style        string
	From, Length string
}

// Shares divides a bar in proportion to counts, leaving out those of zero. The
// smallest still gets a part that can be seen.
func Shares(styles []string, counts []int) (shares []Share) {
	const least = 4
	total, parts := 0, 0
	for _, n := range counts {
		total, parts = total+n, parts+min(n, 1)
	}
	from := 0.0
	for i, n := range counts {
		if n > 0 {
			length := least + float64(100-least*parts)*float64(n)/float64(total)
			shares, from = append(shares, Share{styles[i], decimal(from, 1), decimal(length, 1)}), from+length
		}
	}
	return shares
}

// Sparkline is the path of values in a box of 100 by 100, from zero at the
// bottom to their peak. NaN stands for none.
func Sparkline(values []float64) string {
	peak, _ := peakAndMean([]Series{{Values: values}})
	var path strings.Builder
	for i, value := range values {
		if math.IsNaN(value) {
			continue
		}
		point := decimal(100*(float64(i)+.5)/float64(len(values)), 1) + " " + decimal(100-100*max(value, 0)/max(peak, math.SmallestNonzeroFloat64), 0)
		if slices.ContainsFunc(values[:i], func(v float64) bool { return !math.IsNaN(v) }) {
			path.WriteString("L" + point)
		} else {
			path.WriteString("M" + point + "h0")
		}
	}
	return path.String()
}
