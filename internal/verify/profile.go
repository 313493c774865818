package verify

import (
	"slices"
	"strings"
	"time"
)

// profile is what the canaries showed of the consumer.
type profile struct {
	steps []step
	// background names the actions that it takes with no message at hand.
	background map[string]bool
	// varying holds the verbs whose statements or paths differ from one message to
	// the next. Such actions are told apart by their position alone.
	varying map[string]bool

	// startUp is the time to its first delivery, and firstWork what that message
	// then took. latency is the time from a later send to its end.
	startUp, firstWork, latency time.Duration

	hasChildren    bool
	seesDeliveries bool
	// gaps says why a sweep over these steps could not pass.
	gaps []string
	// unsettled says that it does not acknowledge, so no step can be learned.
	unsettled bool
	// acknowledged says that the wire showed an ack for each delivery of that canary.
	acknowledged bool
}

func verbOf(a action) string {
	verb, _, _ := strings.Cut(a.what, " ")
	return verb
}

// times returns how often an action happens for each message.
func (p *profile) times(a action) (n int) {
	for _, s := range p.steps {
		if s.action == a && !s.irregular {
			n = max(n, s.nth)
		}
	}
	return max(n, 1)
}

// name returns an action as it is known in every case.
func (p *profile) name(a action) action {
	if verb := verbOf(a); p.varying[verb] && !p.background[a.what] {
		a.what = verb + " …"
	}
	return a
}

// learnSteps lists what the traces of two messages share, and then the rest. Of an action that also
// shows while the consumer is idle, one instance is enough.
func (p *profile) learnSteps(first, second, idle []step) {
	p.background, p.varying = map[string]bool{}, map[string]bool{}
	for _, s := range idle {
		p.background[s.what] = s.isEffect()
	}
	onlySecond := p.unmatched(second, first)
	for _, s := range p.unmatched(first, second) {
		if slices.ContainsFunc(onlySecond, func(other step) bool { return verbOf(other.action) == verbOf(s.action) }) {
			p.varying[verbOf(s.action)] = true
		}
	}
	first, second = p.renumber(first), p.renumber(second)

	for _, s := range first {
		if !slices.Contains(second, s) || s.nth > 1 && (p.background[s.what] && !s.coarse || s.isDelivery()) {
			continue
		}
		p.steps = append(p.steps, s)
		answer := s.action
		answer.after = true
		if s.via == viaBroker && !s.isDelivery() && !slices.ContainsFunc(first, func(other step) bool { return other.action == answer }) {
			s.unanswered = true
			p.steps = append(p.steps, s)
		}
	}
	for _, s := range slices.Concat(first, second) {
		if s.isEffect() && !p.background[s.what] && slices.Contains(first, s) != slices.Contains(second, s) {
			s.irregular = true
			p.steps = append(p.steps, s)
		}
	}
}

// unmatched returns the requests of one trace that the other lacks.
func (p *profile) unmatched(trace, other []step) []step {
	has := map[step]bool{}
	for _, s := range other {
		has[s] = true
	}
	return slices.DeleteFunc(slices.Clone(trace), func(s step) bool { return has[s] || s.after || !s.isEffect() || p.background[s.what] })
}

func (p *profile) renumber(trace []step) []step {
	count := map[action]int{}
	for i := range trace {
		s := &trace[i]
		s.action = p.name(s.action)
		count[s.action]++
		s.nth = count[s.action]
	}
	return trace
}
