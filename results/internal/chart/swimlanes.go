package chart

import (
	"fmt"
	"strings"
)

// laneWidth is also the spacing of the lifelines in chart.css.
const (
	laneWidth = 56
	rowHeight = 28
	rowMiddle = rowHeight / 2
)

// Swimlanes is a sequence of steps between parties: a lane for each party, and
// a row for each step, with its words beside it.
type Swimlanes struct {
	Lanes []string
	Rows  []Row
}

// Row is one step.
type Row struct {
	When, Who, Text, Note string
	// Style is the class that gives it a colour and a stroke.
	Style string
	Shape
}

// Shape is what a row draws: a line, which may be dashed, and its solid tip.
type Shape struct{ Line, Tip string }

// Head is the title of a lane.
type Head struct {
	X    int
	Name string
}

// Width is the width of the picture in pixels.
func (s Swimlanes) Width() int { return len(s.Lanes) * laneWidth }

// Heads places the names of the lanes.
func (s Swimlanes) Heads() []Head {
	heads := make([]Head, len(s.Lanes))
	for lane, name := range s.Lanes {
		heads[lane] = Head{centre(lane), name}
	}
	return heads
}

// Arrow leads from one lane to another.
func Arrow(from, to int) Shape {
	back := towards(to, from)
	return Shape{
		Line: fmt.Sprintf("M%d %dH%d", centre(from), rowMiddle, centre(to)+2*back),
		Tip:  fmt.Sprintf("M%d %dl%d -3v6Z", centre(to)+2*back, rowMiddle, 6*back),
	}
}

// Refused leads towards another lane, and ends in a cross short of it.
func Refused(from, to int) Shape {
	end := centre(to) + 14*towards(to, from)
	return Shape{
		Line: fmt.Sprintf("M%d %dH%d", centre(from), rowMiddle, end),
		Tip:  fmt.Sprintf("M%d %dl8 8m0 -8l-8 8", end-4, rowMiddle-4),
	}
}

// Dot marks what happens within one lane.
func Dot(lane int) Shape {
	return Shape{Tip: fmt.Sprintf("M%d %da3 3 0 1 0 6 0a3 3 0 1 0 -6 0", centre(lane)-3, rowMiddle)}
}

// Blocks covers lanes.
func Blocks(lanes []int) Shape {
	var path strings.Builder
	for _, lane := range lanes {
		fmt.Fprintf(&path, "M%d %dh32v12h-32Z", centre(lane)-16, rowMiddle-6)
	}
	return Shape{Tip: path.String()}
}

func centre(lane int) int { return lane*laneWidth + laneWidth/2 }

// towards is the direction from one lane to another: 1 or -1.
func towards(from, to int) int {
	if to < from {
		return -1
	}
	return 1
}
