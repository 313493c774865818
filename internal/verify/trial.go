package verify

import (
	"context"
	"fmt"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/rig"
	"github.com/oncecheck/oncecheck/internal/sink"
)

// sinkLimit is the most that a consumer may post in one case.
const sinkLimit = 256 << 20

// trial is one case while it runs, on a rig of its own. One goroutine directs it.
type trial struct {
	run  *Run
	name string
	rig  *rig.Rig
	// queue is the one that the consumer reads.
	queue adapters.Queue
	sink  *sink.Sink

	journal  *journal
	messages *messages
	traffic  *traffic
	env      *environment
	fleet    *fleet
	helpers  *helpers
	effects  *effects
	progress *progress
	watch    *watch
	// interrupted is the work of the consumer's own that the case's fault broke off, if any.
	interrupted *interruption
}

// newTrial builds a trial with no instance yet. Its number is its case's, or 0 for
// the canary, which is not recorded. Close it even after an error.
func (r *Run) newTrial(ctx context.Context, number int, name string) (t *trial, err error) {
	t = &trial{run: r, name: name, sink: &sink.Sink{Limit: sinkLimit}, journal: &journal{run: r, number: number}}
	env := &environment{run: r}
	t.env, t.fleet, t.helpers = env, &fleet{run: r, env: env, sink: t.sink}, &helpers{run: r, env: env, sink: t.sink}
	if env.boundary, err = r.newBoundary(ctx); err != nil {
		return t, err
	}

	var queues []adapters.Queue
	if t.rig, queues, err = r.buildRig(ctx); err != nil {
		return t, err
	}
	ctx, cancel := context.WithTimeout(ctx, rig.CallTimeout+r.Sweep.Start)
	defer cancel()
	t.queue = queues[0]
	r.served(t.rig.Broker.Info())

	t.messages = &messages{run: r, journal: t.journal, queue: t.queue, named: map[string]*message{}}
	t.traffic = newTraffic(r, t.rig.Network, t.journal, t.messages)
	t.effects = &effects{run: r, messages: t.messages}
	t.progress = &progress{run: r, queue: t.queue, traffic: t.traffic, fleet: t.fleet}
	t.watch = &watch{progress: t.progress, effects: t.effects, name: name}
	t.fleet.traffic, t.helpers.network = t.traffic, t.rig.Network
	env.rig, env.broker, env.queues = t.rig, t.rig.Home(), queues
	if env.dir, err = t.rig.NewFolder(); err != nil {
		return t, err
	}
	if err := t.connect(ctx); err != nil {
		return t, err
	}
	if env.helperPort, err = env.freePort(); err != nil {
		return t, err
	}
	if env.stores, err = r.openStores(ctx, t.rig, env.dir, env.helperPort); err != nil {
		return t, err
	}
	return t, t.effects.watch(ctx, t.rig, t.helpers)
}

// connect opens our own connections to the queue, which pass no proxy.
func (t *trial) connect(ctx context.Context) (err error) {
	if t.progress.admin, err = t.queue.Admin(ctx, t.rig.Home()); err != nil {
		return err
	}
	t.rig.OnClose("disconnect", func(context.Context) error { _ = t.progress.admin.Close(); return nil })
	if t.messages.producer, err = t.queue.Producer(ctx, t.rig.Home()); err != nil {
		return err
	}
	t.rig.OnClose("disconnect", func(context.Context) error { _ = t.messages.producer.Close(); return nil }) // Every send has had its answer.
	return nil
}

// stopConsumer ends every instance and its connections.
func (t *trial) stopConsumer() {
	t.fleet.stop()
	if t.rig != nil {
		t.rig.Network.Close()
	}
	t.sink.Close()
}

func (t *trial) close() {
	t.stopConsumer()
	t.helpers.stop()
	t.env.boundary.close()
	if text := t.fleet.printed(); text != "" {
		if err := t.run.folder.PutLog(t.name, text); err != nil {
			t.run.note(fmt.Sprintf("Could not keep the consumer's output: %v.", err))
		}
	}
	if t.rig != nil {
		t.run.note(t.rig.Close()...)
	}
}
