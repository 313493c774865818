package sweep

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
)

// mostSteps bounds a story, which a consumer in a loop could make endless.
const mostSteps = 60

// story tells what happened to a message; ending says how that turned out.
func (c *record) story(m *sent, ending string) checkers.Story {
	story := checkers.Story{Message: cmp.Or(m.label, fmt.Sprint(m.id))}
	var plot, earlier []string
	deliveries, lastConcern := map[string]int{}, c.lastConcern(m)
	for _, e := range c.told {
		if e.Time < m.first && e.Op == history.Inject && e.Phase == history.Start && e.Fault.Detail != "" && !c.Mixed {
			earlier = []string{"before this message was sent, " + e.Fault.Detail}
		}
		if e.Time < m.first || e.Msg != 0 && e.Msg != m.id || e.Msg == 0 && e.Time > lastConcern {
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
			deliveries[e.Destination]++
			if step.Text = "delivered"; deliveries[e.Destination] > 1 {
				step.Text = "delivered again"
			}
			if len(plot) > 0 || deliveries[e.Destination] > 1 {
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
		if e.Op == history.Deliver && len(c.drains) > 1 {
			step.Text += words.Aside(e.Destination)
		}
		story.Steps = append(story.Steps, step)
	}
	if extra := len(story.Steps) - mostSteps; extra > 0 {
		story.Omitted, story.Steps = extra, slices.Delete(story.Steps, checkers.FirstSteps, checkers.FirstSteps+extra)
	}
	end := c.observation.End
	story.Steps = append(story.Steps, checkers.Step{Span: checkers.Span{Start: end, End: end}, Op: history.Effect, Text: ending})

	if len(plot) == 0 && slices.ContainsFunc(m.at, func(p passage) bool { return p.overdue }) {
		plot = earlier
	}
	const longestPlot = 4
	if plot = slices.Compact(plot); len(plot) > longestPlot {
		all := 0
		for _, n := range deliveries {
			all += n
		}
		plot = []string{fmt.Sprintf("delivered %s, among %d faults", times(all), len(story.Faults))}
	}
	story.Summary = strings.Join(append(plot, ending), "; ") + "."
	return story
}

// effectsInWords says how often a message had each of its effects.
func effectsInWords(m *sent, observers []history.Observer) string {
	if len(observers) == 0 {
		return "no effect of it is watched"
	}
	var told []string
	for _, observer := range observers {
		if !observer.Total {
			told = append(told, fmt.Sprintf("%q %s", observer.Name, happened(m.effectsOf(observer.Name).count)))
		}
	}
	if len(told) == 0 {
		return "its effects are counted only in a total"
	}
	return "the effect " + strings.Join(told, " and ")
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
	var last time.Duration
	for _, p := range m.at {
		if n := len(p.deliveries); n > 0 {
			last = max(last, p.deliveries[n-1].End)
		}
	}
	if !c.Mixed || last == 0 {
		return checkers.Never
	}
	return last + 250*time.Millisecond
}
