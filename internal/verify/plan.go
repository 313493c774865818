package verify

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// maxSteps bounds a sweep at about 500 cases.
const maxSteps = 100

// plannedCase is one case, and what to do in it once the consumer is at work.
type plannedCase struct {
	history.PlannedCase
	play script
}

func (r *Run) steps() []step {
	steps := r.profile.steps
	if len(steps) > maxSteps {
		return slices.Concat(steps[:maxSteps/2], steps[len(steps)-maxSteps/2:])
	}
	return steps
}

func (r *Run) skips(fault string) bool {
	// A producer that must not duplicate never resends.
	resends := fault == sweep.Resend || fault == sweep.LateDuplicate
	return slices.Contains(r.Sweep.Skip, fault) || resends && r.Guarantee == history.AtMostOnce
}

// strikes lists every fault that is tried at a step.
func (r *Run) strikes() (strikes []strike) {
	for _, fault := range stepFaults() {
		for _, at := range r.steps() {
			if !r.skips(fault.name) && (fault.suits == nil || fault.suits(&r.profile, at)) {
				strikes = append(strikes, strike{fault, at})
			}
		}
	}
	return strikes
}

// plan lists the cases. The late duplicate takes longest, so it comes early.
func (r *Run) plan() (cases []plannedCase) {
	add := func(c history.PlannedCase, play script) {
		if !r.skips(c.Fault) {
			cases = append(cases, plannedCase{c, play})
		}
	}
	whole := func(fault string) history.PlannedCase { return history.PlannedCase{Name: fault, Fault: fault} }
	add(whole(sweep.NoFault), playNoFault)
	if r.profile.unsettled {
		return cases
	}
	add(whole(sweep.Resend), playResend(sweep.Resend, 0))
	add(whole(sweep.LateDuplicate), playResend(sweep.LateDuplicate, r.Sweep.Late))
	add(whole(sweep.Twin), playTwin)

	names, taken := map[step]string{}, map[string]int{}
	for _, at := range r.steps() {
		names[at] = at.slug()
		if taken[at.slug()]++; taken[at.slug()] > 1 {
			names[at] += fmt.Sprint("-", taken[at.slug()])
		}
	}
	for _, s := range r.strikes() {
		add(history.PlannedCase{Name: s.name + "@" + names[s.at], Fault: s.name, Step: s.at.String(), Optional: s.optional}, s.play)
	}

	if i := slices.IndexFunc(r.profile.steps, func(s step) bool { return s.isEffect() && s.canFail && !r.profile.background[s.what] }); i >= 0 {
		add(history.PlannedCase{Name: sweep.PartialBatch + "@effect", Fault: sweep.PartialBatch, Optional: true}, playFailureInBatch(r.profile.steps[i].action))
	}
	if len(r.service.Broker.Protocol.Tamperings[wire.PartialBatch]) > 0 {
		add(history.PlannedCase{Name: sweep.PartialBatch + "@broker", Fault: sweep.PartialBatch, Optional: true}, playHalvedBatch)
	}
	add(whole(sweep.HalfOpen), playHalfOpen)
	add(whole(sweep.Chaos), playChaos)
	return cases
}

// choose keeps the cases whose name or fault matches one of the user's patterns.
func choose(cases []plannedCase, patterns []string) ([]plannedCase, error) {
	matches := func(pattern string, c plannedCase) bool {
		matched, _ := path.Match(strings.ToLower(pattern), c.Name) // A bad pattern matches nothing.
		return matched || strings.EqualFold(pattern, c.Fault)
	}
	for _, pattern := range patterns {
		if slices.ContainsFunc(cases, func(c plannedCase) bool { return matches(pattern, c) }) {
			continue
		}
		names := make([]string, len(cases))
		for i, c := range cases {
			names[i] = c.Name
		}
		_, err := scenario.Choose("case", pattern, names)
		return nil, &scenario.Error{Key: "--case", Problem: err.Error()}
	}
	return slices.DeleteFunc(cases, func(c plannedCase) bool {
		return len(patterns) > 0 && !slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, c) })
	}), nil
}

// bounds says what a pass does not show.
func (r *Run) bounds(cases []plannedCase) (bounds []string) {
	say := func(when bool, format string, args ...any) {
		if when {
			bounds = append(bounds, fmt.Sprintf(format, args...))
		}
	}
	tries := func(fault string) bool {
		return slices.ContainsFunc(cases, func(c plannedCase) bool { return c.Fault == fault })
	}
	intercepts := func(via channel) bool {
		return slices.ContainsFunc(r.profile.steps, func(s step) bool { return s.via == via })
	}
	say(len(r.Cases) > 0, "Only the cases that were asked for were run: %s.", strings.Join(r.Cases, ", "))
	say(len(r.Sweep.Skip) > 0, "These faults were skipped: %s.", strings.Join(r.Sweep.Skip, ", "))
	say(r.profile.unsettled, "No fault was tried, since the consumer did not acknowledge the canary.")
	say(tries(sweep.LateDuplicate), "The late duplicate came after %v (sweep.late). A memory that outlasts that passes.", r.Sweep.Late)
	for _, s := range r.stores {
		say(!intercepts(channel(s.key)) && !r.profile.unsettled, "No step was seen on the way to the %s, so no fault was aimed at it.", s.key)
	}
	for _, e := range r.Effects {
		say(e.Command != "" && r.Database.Kind == "", "The steps that make the effect %q could not be intercepted.", e.Name)
		say(e.Total, "The effect %q is a total, in which a repeat and a loss within one case hide each other.", e.Name)
		say(r.queues[0].Contract.Ordered && !e.Total && !r.observes(e).Ordered, "The order of the effect %q was not judged.", e.Name)
	}
	say(r.profile.irregular > 0, "No fault was aimed at %d round trips that one canary caused and the other did not.", r.profile.irregular)
	say(len(r.profile.steps) > maxSteps, "Of %d steps, only the first and the last %d were tried.", len(r.profile.steps), maxSteps/2)
	say(tries(sweep.HalfOpen) && !r.Sweep.Silent, "The half-open connection was reset in the end; sweep.silent leaves it to the consumer's own timeouts.")
	say(true, "Apart from the chaos case, one fault struck at a time, on the path that a sound message takes.")
	say(true, "An effect counted as lost after %v of quiet (sweep.settle), and a message as stuck after %v beyond its lease (sweep.patience).",
		r.Sweep.Settle, r.Sweep.Patience)
	return bounds
}

// observes describes an effect for the history.
func (r *Run) observes(e Effect) history.Observer {
	return history.Observer{Name: e.Name, Announces: e.Announces, Total: e.Total, Ordered: e.Ordered || e.HTTP || e.Output && r.queues[1].Contract.Ordered}
}
