package verify

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/big"
	"path"
	"slices"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/rig"
)

// observer reads one effect of a case.
type observer struct {
	Effect
	source effectReader
	// via is the channel on which it is made. A command does not tell.
	via  channel
	each *big.Rat
	// base is a total's value without the case's messages.
	base *big.Rat
}

// reading is what an observer saw, as the events that would record it.
type reading struct {
	events []history.Event
	// paths holds the path of the request behind each, for an effect that is told by message.
	paths []string
	// sightings counts the rows, lines or bodies, whether or not they named a message.
	sightings int
}

// effects reads what the messages of one case have done.
type effects struct {
	run       *Run
	messages  *messages
	observers []*observer
}

// watch makes an observer for each effect, which lasts as long as the rig.
func (e *effects) watch(ctx context.Context, on *rig.Rig, helpers *helpers) (err error) {
	var output *outputQueue
	if e.run.hasOutput() {
		if output, err = watchQueue(context.WithoutCancel(ctx), on.Home(), helpers.env.queues[1]); err != nil {
			return err
		}
		on.OnClose("stop reading the output queue", func(context.Context) error { output.Close(); return nil })
	}
	for _, effect := range e.run.Effects {
		o := &observer{Effect: effect, base: new(big.Rat)}
		o.each, _ = parseAmount(cmp.Or(effect.Each, "1")) // It has been checked.
		switch key, text := effect.query(); {
		case effect.HTTP:
			o.source, o.via = sinkReader{helpers.sink}, viaSink
		case effect.Output:
			o.source, o.via = output, viaBroker
		case key != "":
			store := helpers.env.stores[slices.IndexFunc(helpers.env.stores, func(s openStore) bool { return s.queryKey == key })]
			o.source = queryReader{Database: store, Text: text, Total: o.Total, Keyed: e.run.keyed(&effect), Summed: o.Total || o.Each != ""}
			o.via = store.via
		default:
			program, err := helpers.observer(ctx, helpers.env, effect.Command)
			if err != nil {
				return err
			}
			o.source = commandReader{Program: program, Total: effect.Total}
		}
		e.observers = append(e.observers, o)
	}
	return nil
}

func (e *effects) sightings(ctx context.Context, o *observer) ([]sighting, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, e.run.Sweep.Patience, fmt.Errorf("it took more than %v", e.run.Sweep.Patience))
	defer cancel()
	return o.source.Read(ctx)
}

// total returns the present value of an effect that is one number.
func (e *effects) total(ctx context.Context, o *observer) (*big.Rat, error) {
	sightings, err := e.sightings(ctx, o)
	sum := new(big.Rat)
	for _, seen := range sightings {
		if err == nil {
			sum.Add(sum, seen.Amount)
		}
	}
	return sum, err
}

// count returns how many effects an amount stands for.
func (o *observer) count(amount *big.Rat) (int, error) {
	if amount == nil {
		return 1, nil
	}
	n := new(big.Rat).Quo(amount, o.each)
	if !n.IsInt() || n.Sign() < 0 || n.Cmp(big.NewRat(math.MaxInt32, 1)) > 0 {
		return 0, fmt.Errorf(`it changed by %s, but "each" says that a message adds %s`, decimal(amount), decimal(o.each))
	}
	return int(n.Num().Int64()), nil
}

func decimal(amount *big.Rat) string {
	digits, _ := amount.FloatPrec()
	return amount.FloatString(digits)
}

func (e *effects) read(ctx context.Context, o *observer) (r reading, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the effect %q: %w", o.Name, err)
		}
	}()
	if o.Total {
		total, err := e.total(ctx, o)
		if err != nil {
			return r, err
		}
		n, err := o.count(total.Sub(total, o.base))
		if n > 0 {
			r.events = []history.Event{{Op: history.Effect, Label: o.Name, Count: n}}
		}
		return r, err
	}
	sightings, err := e.sightings(ctx, o)
	if err != nil {
		return r, err
	}
	r.sightings = len(sightings)
	keys := map[string]bool{}
	for _, seen := range sightings {
		named := e.messages.namedIn(seen.Text)
		if onPath, _ := path.Match(o.Path, seen.Path); len(named) == 0 || o.Path != "" && !onPath {
			continue
		}
		event := history.Event{Op: history.Effect, Label: o.Name, Key: seen.Key}
		if event.Count, err = o.count(seen.Amount); err == nil && o.Key != "" {
			event.Key, err = keyOf(seen.Text, o.Key)
		}
		if err != nil {
			return r, err
		}
		if event.Count == 0 || keys[event.Key] {
			continue
		}
		keys[event.Key] = o.Key != ""
		for _, m := range named {
			event.Msg = m.number
			r.events, r.paths = append(r.events, event), append(r.paths, seen.Path)
		}
	}
	return r, nil
}

// missing counts the case's messages that have not had this effect.
func (e *effects) missing(o *observer, r reading) int {
	sent, had := e.messages.count(), map[int64]bool{}
	for _, event := range r.events {
		if o.Total {
			return max(sent-event.Count, 0)
		}
		had[event.Msg] = true
	}
	return sent - len(had)
}

// tally is how far the effects have come.
type tally struct {
	// had counts the effects, and missing those that are still owed.
	had, missing int
	// incomplete is the most messages that any one effect lacks.
	incomplete int
}

func (e *effects) soFar(ctx context.Context) (t tally, _ error) {
	type half struct {
		message int64
		key     string
	}
	halves := map[string]map[half]bool{}
	for _, o := range e.observers {
		r, err := e.read(ctx, o)
		if err != nil {
			return tally{}, err
		}
		halves[o.Name] = map[half]bool{}
		for _, event := range r.events {
			t.had, halves[o.Name][half{event.Msg, event.Key}] = t.had+event.Count, true
		}
		missing := e.missing(o, r)
		t.missing, t.incomplete = t.missing+missing, max(t.incomplete, missing)
	}
	// A message may have made two things, and announced only one so far.
	for _, o := range e.observers {
		for h := range halves[o.Announces] {
			if !halves[o.Name][h] {
				t.missing++
			}
		}
	}
	return t, nil
}

// counts returns how often a reading shows each message's effect.
func (r reading) counts() map[int64]int {
	counts := map[int64]int{}
	for _, event := range r.events {
		counts[event.Msg] += event.Count
	}
	return counts
}

// record records the effects, once the consumer is gone.
func (e *effects) record(ctx context.Context, journal *journal) error {
	ctx, cancel := context.WithTimeout(ctx, rig.CallTimeout+e.run.Sweep.Patience)
	defer cancel()
	for _, o := range e.observers {
		if lagging, ok := o.source.(flusher); ok {
			if err := lagging.Flush(ctx); err != nil {
				return fmt.Errorf("the effect %q: %w", o.Name, err)
			}
		}
		r, err := e.read(ctx, o)
		if err != nil {
			return err
		}
		journal.Record(r.events...)
	}
	return nil
}
