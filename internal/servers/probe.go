package servers

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
)

const (
	// startTimeout is generous, since a server that dies is noticed at once.
	startTimeout  = 3 * time.Minute
	probeTimeout  = 20 * time.Second
	probeInterval = 100 * time.Millisecond

	// probeQueueName is the queue, with the adapter's default settings, that a
	// [adapters.Endpoint.Provisioned] server must hold beside the run's own.
	probeQueueName = "oncecheck-probe"
)

// awaitAnswer returns once the node has passed a probe.
func (n *node) awaitAnswer(parent context.Context, life *life) error {
	ctx, cancel := context.WithTimeout(parent, startTimeout)
	defer cancel()
	go func() {
		select {
		case <-life.ended:
			cancel()
		case <-ctx.Done():
		}
	}()

	answers := n.answers
	if answers == nil {
		answers = func(ctx context.Context) error { return probe(ctx, n.adapter, n.endpoint) }
	}
	last := retry(ctx, answers)
	switch {
	case last == nil:
		return nil
	case life.over():
		return life.death(n.name)
	case parent.Err() != nil:
		return fmt.Errorf("wait for %s to answer: %w", n.name, context.Cause(parent))
	default:
		return fmt.Errorf("%s did not answer within %v: %w%s", n.name, startTimeout, last, life.logTail())
	}
}

// retry calls try until it succeeds or ctx ends. It then returns the last
// failure that the end of ctx did not cause, if there is one.
func retry(ctx context.Context, try func(context.Context) error) error {
	var last error
	for {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return last
		case <-time.After(probeInterval):
		}
	}
}

// probe sends one message to a queue of its own. An open port or a health page
// proves too little: a container's port accepts before its server listens, and
// a healthy server has been seen to hang on every send.
func probe(ctx context.Context, adapter adapters.Adapter, at adapters.Endpoint) (err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()

	name := probeQueueName
	if !at.Provisioned {
		name += "-" + randomName()
	}
	queue, _, err := adapter.Resolve(adapters.Queue{Name: name})
	if err != nil {
		return err
	}
	admin, err := adapter.Admin(ctx, at, queue)
	if err != nil {
		return err
	}
	defer admin.Close()
	created := admin.Create(ctx)
	// On a server that outlives the run, a failed creation may have left something.
	if created != nil && (!at.External || errors.Is(created, adapters.ErrQueueExists)) {
		return created
	}
	defer func() {
		ctx := ctx
		if at.External { // It outlives the run, so it is tidied even after Ctrl-C.
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
			defer cancel()
		}
		err = cmp.Or(err, admin.Delete(ctx))
	}()
	if created != nil {
		return created
	}

	producer, err := adapter.Producer(ctx, at, queue)
	if err != nil {
		return err
	}
	defer producer.Close()
	return errors.Join(producer.Send(ctx, []adapters.Message{{ID: randomName(), Body: []byte("probe")}})...)
}

// randomName returns lower-case letters and digits that nothing else will use.
func randomName() string { return strings.ToLower(rand.Text()[:12]) }
