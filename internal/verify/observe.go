package verify

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/big"
	"path"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/subject"
)

// observer reads one effect of a stage.
type observer struct {
	Effect
	source subject.Observer
	each   *big.Rat
	// base is a total's value without the stage's messages.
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

func (s *stage) makeObservers(ctx context.Context) error {
	var output subject.Observer
	if s.hasOutput() {
		queue, err := subject.WatchQueue(context.WithoutCancel(ctx), s.adapter, s.broker, s.output)
		if err != nil {
			return err
		}
		s.onClose(func() error { queue.Close(); return nil })
		output = queue
	}
	for _, e := range s.Effects {
		o := &observer{Effect: e, source: &s.sink, base: new(big.Rat)}
		o.each, _ = subject.ParseAmount(cmp.Or(e.Each, "1")) // It has been checked.
		switch {
		case e.Output:
			o.source = output
		case e.SQL != "":
			o.source = subject.Query{Database: s.database, SQL: e.SQL, Total: e.Total, Keyed: s.keyed(&e), Summed: e.Total || e.Each != ""}
		case e.Command != "":
			program, err := s.helper(ctx, e.Command)
			if err != nil {
				return err
			}
			o.source = subject.Command{Program: program, Total: e.Total}
		}
		s.observers = append(s.observers, o)
	}
	return nil
}

func (s *stage) sightings(ctx context.Context, o *observer) ([]subject.Sighting, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.Sweep.Patience, fmt.Errorf("it took more than %v", s.Sweep.Patience))
	defer cancel()
	return o.source.Read(ctx)
}

// total returns the present value of an effect that is one number.
func (s *stage) total(ctx context.Context, o *observer) (*big.Rat, error) {
	sightings, err := s.sightings(ctx, o)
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

func (s *stage) read(ctx context.Context, o *observer) (r reading, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the effect %q: %w", o.Name, err)
		}
	}()
	if o.Total {
		total, err := s.total(ctx, o)
		if err != nil {
			return r, err
		}
		n, err := o.count(total.Sub(total, o.base))
		if n > 0 {
			r.events = []history.Event{{Op: history.Effect, Label: o.Name, Count: n}}
		}
		return r, err
	}
	sightings, err := s.sightings(ctx, o)
	if err != nil {
		return r, err
	}
	r.sightings = len(sightings)
	keys := map[string]bool{}
	for _, seen := range sightings {
		named := look(s, func() []*message { return s.namedIn(seen.Text) })
		if onPath, _ := path.Match(o.Path, seen.Path); len(named) == 0 || o.Path != "" && !onPath {
			continue
		}
		e := history.Event{Op: history.Effect, Label: o.Name, Key: seen.Key}
		if e.Count, err = o.count(seen.Amount); err == nil && o.Key != "" {
			e.Key, err = subject.KeyOf(seen.Text, o.Key)
		}
		if err != nil {
			return r, err
		}
		if e.Count == 0 || keys[e.Key] {
			continue
		}
		keys[e.Key] = o.Key != ""
		for _, m := range named {
			e.Msg = m.number
			r.events, r.paths = append(r.events, e), append(r.paths, seen.Path)
		}
	}
	return r, nil
}

// missing counts the stage's messages that have not had this effect.
func (s *stage) missing(o *observer, r reading) int {
	sent, had := look(s, func() int { return len(s.messages) }), map[int64]bool{}
	for _, e := range r.events {
		if o.Total {
			return max(sent-e.Count, 0)
		}
		had[e.Msg] = true
	}
	return sent - len(had)
}

// effectsSoFar counts the effects, and those that are still missing.
func (s *stage) effectsSoFar(ctx context.Context) (had, missing int, err error) {
	for _, o := range s.observers {
		r, err := s.read(ctx, o)
		if err != nil {
			return 0, 0, err
		}
		for _, e := range r.events {
			had += e.Count
		}
		missing += s.missing(o, r)
	}
	return had, missing, nil
}

// observe records the effects, once the consumer is gone.
func (s *stage) observe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout+s.Sweep.Patience)
	defer cancel()
	for _, o := range s.observers {
		if lagging, ok := o.source.(subject.Flusher); ok {
			if err := lagging.Flush(ctx); err != nil {
				return fmt.Errorf("the effect %q: %w", o.Name, err)
			}
		}
		r, err := s.read(ctx, o)
		if err != nil {
			return err
		}
		for _, e := range r.events {
			s.record(e)
		}
	}
	return nil
}
