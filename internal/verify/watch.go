package verify

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/wait"
)

// LongWait is how long a consumer may pause before work that is missing counts
// against it. The most patient of the usual SDKs waits 60 s for an answer, and
// then 30 s before it tries again.
const LongWait = 95 * time.Second

// secondRetryWait is how long a consumer is watched for a timer of its own that
// repeats work which a redelivery has done. It outlasts a back-off of 30 s.
func (r *Run) secondRetryWait() time.Duration { return r.LongWait * 7 / 19 }

// watch waits for what a case will come to.
type watch struct {
	*progress
	effects *effects
	slot    *slot
	name    string

	// overdue says that messages were left when the consumer had had all its time.
	overdue bool
	// writtenOff counts the effects that have been waited for in vain.
	writtenOff int
	// credit is the part of the long wait that the case has spent already.
	credit time.Duration
	// unconfirmed says why something that is missing was not waited for.
	unconfirmed error
}

// longWait is how long the consumer must go without progress to be convicted.
func (w *watch) longWait() time.Duration {
	return max(w.run.LongWait+w.lease()+w.run.profile.startUp, w.patience(), w.settle())
}

// awaitWork waits until the consumer has emptied its queue and, if that is asked
// for, has had its effects, or until it is proven that it will not.
func (w *watch) awaitWork(ctx context.Context, andEffects bool) error {
	if w.overdue {
		return nil
	}
	defer w.slot.resume()
	idle, blind, suspected := w.stopwatch(), w.stopwatch(), false
	fewestLeft, fewestMissing, observed := math.MaxInt, math.MaxInt, time.Now()
	var seen tally
	var unreadable error
	return w.poll(ctx, func() (bool, error) {
		left, dead, err := w.unfinished(ctx)
		if err != nil || left == 0 && !andEffects {
			return true, err
		}
		// An effect is progress too, since a consumer may settle a whole batch at its end.
		if left == 0 && !suspected || time.Since(observed) > time.Second {
			if seen, unreadable = w.effects.soFar(ctx); unreadable == nil {
				blind.reset()
			}
			if observed = time.Now(); unreadable == nil && seen.missing < fewestMissing {
				fewestMissing = seen.missing
				idle.reset()
			}
		}
		if left < fewestLeft {
			fewestLeft = left
			idle.reset()
		}
		suspicion := checkers.Stuck
		switch {
		case left > 0:
		case unreadable != nil && blind.read() > w.patience():
			w.unconfirmed = fmt.Errorf("there was no way to read %w", unreadable)
			return true, nil
		case unreadable != nil:
			return false, nil
		case fewestMissing <= w.writtenOff:
			return true, nil
		default:
			suspicion = checkers.Lost
		}
		if idle.read() < w.settle()+w.lease()+w.run.profile.startUp+w.run.profile.firstWork {
			return false, nil
		}

		w.slot.pause()
		// A dead letter shows where a message went. Only half a pair is then still owed.
		explained := left == 0 && dead > 0 && !w.run.hasPairs() && dead >= seen.incomplete && (!w.run.ExpectDeadLetters || dead >= w.effects.messages.subjects())
		switch allowed := w.run.Guarantee == history.AtMostOnce && !w.run.hasPairs(); {
		case explained, allowed && (left == 0 || idle.read() > w.patience()), idle.read()+w.credit > w.longWait():
		case !suspected && w.run.hasShown(suspicion):
			w.unconfirmed = fmt.Errorf("a message looked %s, which was not waited out since another case had shown the same", suspicion)
		default:
			if !suspected && !allowed {
				w.run.tellWait(w.name, fmt.Sprintf("a message looks %s; waiting up to %v for the consumer to try again", suspicion, w.longWait().Round(time.Second)))
			}
			suspected = true
			return false, nil
		}
		w.overdue, w.writtenOff = left > 0, fewestMissing
		return true, nil
	})
}

// afterFault keeps watching once a fault is over, since the consumer's answer to
// it may come later. One that was not disturbed has nothing to retry, and gets the
// time that its work takes.
func (w *watch) afterFault(ctx context.Context, healed time.Time, disturbed bool) error {
	length := w.settle()
	if !disturbed {
		length = max(length/3, 3*w.run.profile.latency)
	}
	w.slot.pause()
	defer w.slot.resume()
	return wait.Sleep(ctx, time.Until(healed.Add(length)))
}

// interruption is a request of the consumer's that a fault broke off.
type interruption struct {
	request action
	at      time.Time
	// least is how long to watch although the request has been made again.
	least time.Duration
}

// awaitRetry waits for the consumer to make an interrupted request again. If that
// had in fact taken effect, nothing is missing, and only the retry can show a
// duplicate.
func (w *watch) awaitRetry(ctx context.Context, i interruption) error {
	if w.run.Quick || w.run.Guarantee == history.AtLeastOnce || w.overdue || w.writtenOff > 0 {
		return nil
	}
	w.slot.pause()
	defer w.slot.resume()
	told := false
	return w.poll(ctx, func() (bool, error) {
		repeated, since := !i.request.isEffect() || w.traffic.repeated(i.request), time.Since(i.at)
		switch {
		case repeated && since > i.least, since > w.longWait():
			return true, nil
		case w.run.hasFailed():
			w.unconfirmed = errors.New("a late retry was not waited for, since another case had failed")
			return true, nil
		case !told && !repeated:
			w.run.tellWait(w.name, fmt.Sprintf("the interrupted step was not tried again; watching up to %v for a late retry", w.longWait().Round(time.Second)))
			told = true
		}
		return false, nil
	})
}

// awaitSteadyEffects reads the effects until they no longer change.
func (w *watch) awaitSteadyEffects(ctx context.Context) error {
	before := -1
	for watch := w.stopwatch(); watch.read() < w.run.Sweep.Settle; {
		seen, _ := w.effects.soFar(ctx) // The final reading reports a failure.
		if seen.had == before {
			break
		}
		before = seen.had
		if err := wait.Sleep(ctx, w.quiet()); err != nil {
			return err
		}
	}
	return nil
}
