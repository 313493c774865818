package sweep

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
)

// mostSteps bounds a story, which a consumer in a loop could make endless.
const mostSteps = 60

// story tells what happened to a message; ending says how that turned out.
func (c *record) story(m *sent, ending string) checkers.Story {
	story := checkers.Story{Message: cmp.Or(m.label, fmt.Sprint(m.id))}
	var plot []string
	deliveries := 0
	for _, e := range c.told {
		if e.Time < m.first || e.Msg != 0 && e.Msg != m.id || e.Msg == 0 && e.Time > c.lastConcern(m) {
			continue
		}
		step := checkers.Step{Span: checkers.Span{Start: e.Time, End: e.Time}, Client: e.Client, Op: e.Op}
		switch {
		case e.Op == history.Send && e.Phase == history.Start:
			step.Outcome, step.Text = history.OK, "sent"
			if e.Attempt > 1 {
				step.Text = "sent again"
			}
		case e.Op == history.Deliver && e.Dead:
			step.Text = strings.TrimSuffix("found in the dead-letter queue: "+e.Reason, ": ")
		case e.Op == history.Deliver && e.Client == Drainer:
			step.Text = "found in the queue"
		case e.Op == history.Deliver && e.Msg != 0:
			deliveries++
			if step.Text = "delivered"; deliveries > 1 {
				step.Text = "delivered again"
			}
			if len(plot) > 0 || deliveries > 1 {
				plot = append(plot, step.Text+" to "+e.Client)
			}
		case e.Op == history.Step:
			step.Text = e.Label
		case e.Op == history.Inject && e.Phase == history.Start && e.Fault.Detail != "":
			step.Text = strings.TrimPrefix(e.Fault.Detail, e.Client+" ")
			story.Faults, plot = append(story.Faults, e.Fault.ID), append(plot, e.Fault.Detail)
		default:
			continue
		}
		story.Steps = append(story.Steps, step)
	}
	if extra := len(story.Steps) - mostSteps; extra > 0 {
		story.Omitted, story.Steps = extra, slices.Delete(story.Steps, checkers.FirstSteps, checkers.FirstSteps+extra)
	}
	end := c.reading.Time
	story.Steps = append(story.Steps, checkers.Step{Span: checkers.Span{Start: end, End: end}, Op: history.Effect, Text: ending})

	const longestPlot = 4
	if plot = slices.Compact(plot); len(plot) > longestPlot {
		plot = []string{fmt.Sprintf("delivered %s, among %d faults", times(deliveries), len(story.Faults))}
	}
	story.Summary = strings.Join(append(plot, ending), "; ") + "."
	return story
}

// effectsInWords says how often a message had each of its effects.
func (c *record) effectsInWords(m *sent) string {
	var words []string
	for _, observer := range c.head.Effects {
		if !observer.Total {
			words = append(words, fmt.Sprintf("%q %s", observer.Name, happened(m.effectsOf(observer.Name).count)))
		}
	}
	if len(words) == 0 {
		return "its effects are counted only in a total"
	}
	return "the effect " + strings.Join(words, " and ")
}

func happened(n int) string {
	if n == 0 {
		return "never happened"
	}
	return "happened " + times(n)
}

func times(n int) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	default:
		return fmt.Sprint(n, " times")
	}
}

// lastConcern is the time after which a fault is taken to concern other messages.
func (c *record) lastConcern(m *sent) time.Duration {
	if c.Fault != Chaos || len(m.deliveries) == 0 {
		return math.MaxInt64
	}
	return m.deliveries[len(m.deliveries)-1] + 250*time.Millisecond
}
