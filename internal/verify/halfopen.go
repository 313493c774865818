package verify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/subject"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

const (
	// keepAliveWait is how long a client that has TCP keep-alive gets to notice the
	// silence by itself. Its probes would end a real connection, but on loopback they
	// are always answered.
	keepAliveWait = 15 * time.Second
	// shortHeartbeat is proposed in the broker's place, so that the wait is short.
	shortHeartbeat = 5 * time.Second
	// longestHeartbeat is the longest that is waited out.
	longestHeartbeat = time.Minute
)

// playHalfOpen silences an instance's connections to the broker until it gives
// them up. One that never does is left for the end of the case to find.
func playHalfOpen(ctx context.Context, t *trial) error {
	c, err := t.mustCatch(ctx, 1, "a delivery", (*crossing).isDelivery)
	if err != nil {
		return err
	}
	victim, heartbeat := c.by, c.Client.Heartbeat()
	return t.journal.inject(sweep.HalfOpen, c, victim.Name+"'s connection to the broker went silent before the delivery", func() (bool, error) {
		reset := t.rig.Orphan(victim.link(viaBroker))
		c.stopped = true
		c.Release()
		t.watch.slot.pause()
		defer t.watch.slot.resume()

		deliveries, silence, told := t.traffic.count(wire.DeliveryStep, victim), t.progress.stopwatch(), false
		// A client is allowed to miss two heartbeats.
		longest := t.watch.longWait() + 2*min(heartbeat, longestHeartbeat)
		return true, t.progress.poll(ctx, func() (bool, error) {
			if c.Client.Gone() || t.traffic.count(wire.DeliveryStep, victim) > deliveries {
				reset()
				return true, nil
			}
			if silence.read() < min(keepAliveWait, longest) {
				return false, nil
			}
			armed, unknown := subject.HasKeepAlive(c.Client.From, c.Client.To)
			switch {
			case (armed || heartbeat > longestHeartbeat) && !t.run.Sweep.Silent:
				if heartbeat == 0 || heartbeat > longestHeartbeat {
					t.journal.Record(history.Event{Op: history.Advise, Client: victim.Name, Label: string(sweep.NoTimeout)})
				}
				reset()
				return true, nil
			case silence.read() > longest && unknown != nil && !t.run.Sweep.Silent:
				return true, errors.New("the consumer never gave up a silent connection, and this system does not tell whether TCP keep-alive would have ended it")
			case silence.read() > longest:
				t.watch.credit = t.watch.longWait()
				return true, nil
			case !told:
				told = true
				t.run.tellWait(t.name, fmt.Sprintf("waiting up to %v for the consumer to give up a silent connection", longest.Round(time.Second)))
			}
			return false, nil
		})
	})
}
