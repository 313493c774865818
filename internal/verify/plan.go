package verify

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// maxSteps bounds a sweep at about 2,500 cases.
const maxSteps = 500

// plannedCase is one case, and what to do in it once the consumer is at work.
type plannedCase struct {
	history.PlannedCase
	play script
	// shortHeartbeat asks for one from the first connection on.
	shortHeartbeat bool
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
	return slices.Contains(r.Sweep.Skip, fault) || fault == sweep.HalfOpen && r.Quick || resends && r.Guarantee == history.AtMostOnce
}

// strikes lists every fault that is tried at a step.
func (r *Run) strikes() (strikes []strike) {
	for _, fault := range stepFaults() {
		// One error on each call, the ack included, and on each store sets off what handles it.
		raised := map[action]bool{}
		for _, at := range r.steps() {
			if r.skips(fault.name) || fault.suits != nil && !fault.suits(&r.profile, at) {
				continue
			}
			work := action{via: at.via}
			if at.via == viaSink || at.via == viaBroker {
				work.what = at.what
			}
			lingers := fault.raisesError && !at.isDelivery() && !at.irregular && !r.profile.background[at.what] && !raised[work]
			raised[work] = raised[work] || lingers
			strikes = append(strikes, strike{fault, at, lingers})
		}
	}
	return strikes
}

// plan lists the cases. The late duplicate takes longest, so it comes early.
func (r *Run) plan() (cases []plannedCase) {
	add := func(c history.PlannedCase, play script) {
		if !r.skips(c.Fault) {
			cases = append(cases, plannedCase{PlannedCase: c, play: play, shortHeartbeat: c.Fault == sweep.HalfOpen})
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
		add(history.PlannedCase{Name: s.name + "@" + names[s.at], Fault: s.name, Step: s.at.String(), Optional: s.optional || s.at.irregular}, s.play)
	}

	if i := slices.IndexFunc(r.profile.steps, func(s step) bool { return s.isEffect() && s.canFail && !s.irregular && !r.profile.background[s.what] }); i >= 0 {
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

// leftOut names what the user has chosen not to test.
func (r *Run) leftOut() (names []string) {
	if len(r.Cases) > 0 {
		names = append(names, "all cases but "+strings.Join(r.Cases, ", "))
	}
	if len(r.Sweep.Skip) > 0 {
		names = append(names, strings.Join(r.Sweep.Skip, ", ")+" (sweep.skip)")
	}
	if r.Quick {
		names = append(names, "half-open and the watch for late retries (--quick)")
	}
	if r.NoFence {
		names = append(names, "the fence (--no-fence)")
	}
	return names
}

// gaps says why the sweep cannot pass, whatever its cases show.
func (r *Run) gaps() []string {
	gaps := slices.Clone(r.profile.gaps)
	if r.profile.unsettled && r.profile.acknowledged {
		gaps = append(gaps, "The consumer acknowledged the canary, but the broker's count of the queue did not clear, so no fault was tried. "+
			"If the count only lags, raise sweep.patience.")
	} else if r.profile.unsettled {
		gaps = append(gaps, "The consumer did not acknowledge the canary in time, so no fault was tried. If it is only slow, raise sweep.patience.")
	}
	if n := len(r.profile.steps); n > maxSteps {
		gaps = append(gaps, fmt.Sprintf("A message takes %d steps, and only %d can be struck. Test with a message that takes fewer.", n, maxSteps))
	}
	return gaps
}

// bounds says what no sweep of this kind can show.
func (r *Run) bounds(cases []plannedCase) (bounds []string) {
	say := func(when bool, format string, args ...any) {
		if when {
			bounds = append(bounds, fmt.Sprintf(format, args...))
		}
	}
	say(slices.ContainsFunc(cases, func(c plannedCase) bool { return c.Fault == sweep.LateDuplicate }),
		"Not tested: duplicates that arrive more than %v after the original (sweep.late).", r.Sweep.Late)
	for _, e := range r.Effects {
		say(e.Total, "The effect %q is a total, in which a repeat and a loss within one case hide each other.", e.Name)
		say(r.queues[0].Contract.Ordered && !e.Total && !r.observes(e).Ordered, "The order of the effect %q was not judged.", e.Name)
	}
	say(!r.Quick, "Not tested: a second retry, more than %v after an error, of work that has been done again already (sweep.settle waits longer).",
		max(r.secondRetryWait(), r.Sweep.Settle).Round(time.Second))
	say(true, "Apart from the chaos case, one fault struck at a time, on the path that a sound message takes.")
	say(true, "A message counted as lost or stuck after %v without progress, beyond its lease (sweep.patience waits longer).",
		max(r.LongWait, r.Sweep.Patience, r.Sweep.Settle))
	return bounds
}

// observes describes an effect for the history.
func (r *Run) observes(e Effect) history.Observer {
	return history.Observer{Name: e.Name, Announces: e.Announces, Total: e.Total, Ordered: e.Ordered || e.HTTP || e.Output && r.queues[1].Contract.Ordered}
}
