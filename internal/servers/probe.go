package servers

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/abandoned"
)

const (
	// startTimeout is generous, since a server that dies is noticed at once.
	startTimeout  = 3 * time.Minute
	helperTimeout = 10 * time.Minute
	// ProbeTimeout bounds one request to a server that may not be ready.
	ProbeTimeout  = 20 * time.Second
	probeInterval = 100 * time.Millisecond

	// ProbeQueueName is the queue, with the adapter's default settings, that a
	// [adapters.Endpoint.Provisioned] server must hold beside the run's own.
	ProbeQueueName = "oncecheck-probe"
)

// awaitAnswer returns once the node has passed a probe.
func (n *node) awaitAnswer(parent context.Context, life *Life) error {
	ctx, cancel := context.WithTimeout(parent, startTimeout)
	defer cancel()
	go func() {
		select {
		case <-life.ended:
			cancel()
		case <-ctx.Done():
		}
	}()

	last := Retry(ctx, n.member.Answers)
	switch {
	case last == nil:
		return nil
	case life.over():
		return life.death(n.member.Name)
	case parent.Err() != nil:
		return fmt.Errorf("wait for %s to answer: %w", n.member.Name, context.Cause(parent))
	default:
		return fmt.Errorf("%s did not answer within %v: %w%s", n.member.Name, startTimeout, last, life.LogTail())
	}
}

// awaitLine returns once a helper has printed a text, after the offset at which
// the output of its earlier starts ends.
func awaitLine(parent context.Context, name, log string, offset int64, text string) error {
	ctx, cancel := context.WithTimeout(parent, helperTimeout)
	defer cancel()
	err := Retry(ctx, func(context.Context) error {
		printed, err := os.ReadFile(log)
		if err == nil && !bytes.Contains(printed[offset:], []byte(text)) {
			return fmt.Errorf("it has not printed %q", text)
		}
		return err
	})
	if err == nil {
		return nil
	}
	return cmp.Or(context.Cause(parent), fmt.Errorf("%s was not ready within %v: %w%s", name, helperTimeout, err, NewLife(log).LogTail()))
}

// Retry calls try until it succeeds or ctx ends. It then returns the last
// failure that the end of ctx did not cause, if there is one.
func Retry(ctx context.Context, try func(context.Context) error) error {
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

// ProbeQueue returns a probe that sends one message to a queue of its own. An open port or a health page
// proves too little: a container's port accepts before its server listens, and
// a healthy server has been seen to hang on every send.
func ProbeQueue(adapter adapters.Adapter) func(context.Context, adapters.Endpoint) error {
	return func(ctx context.Context, at adapters.Endpoint) error {
		if at.Provisioned {
			return probeQueue(ctx, adapter, at, ProbeQueueName)
		}
		return probeQueue(ctx, adapter, at, ProbeQueueName+"-"+randomName())
	}
}

// ProbeDeletedName returns a [Kind.RefusesDeletedNames] that probes twice under one name.
func ProbeDeletedName(adapter adapters.Adapter) func(context.Context, adapters.Endpoint) bool {
	return func(ctx context.Context, at adapters.Endpoint) bool {
		name := ProbeQueueName + "-" + randomName()
		return probeQueue(ctx, adapter, at, name) == nil && errors.Is(probeQueue(ctx, adapter, at, name), adapters.ErrDeletedRecently)
	}
}

func probeQueue(ctx context.Context, adapter adapters.Adapter, at adapters.Endpoint, name string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, ProbeTimeout)
	defer cancel()

	if at.External {
		at.Expiry = abandoned.Expiry
	}
	queue, err := adapter.Resolve(name, nil)
	if err != nil {
		return err
	}
	admin, err := queue.Admin(ctx, at)
	if err != nil {
		return err
	}
	defer admin.Close()
	claim := abandoned.NewClaim(ctx, queue, at)
	created := admin.Create(ctx)
	// On a server that outlives the run, a failed creation may have left something.
	if created != nil && (!at.External || errors.Is(created, adapters.ErrQueueExists)) {
		return cmp.Or(claim.End(nil), created)
	}
	defer func() {
		ctx := ctx
		if at.External { // It outlives the run, so it is tidied even after Ctrl-C.
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), ProbeTimeout)
			defer cancel()
		}
		err = cmp.Or(err, claim.End(admin.Delete(ctx)))
	}()
	if created != nil {
		return created
	}

	producer, err := queue.Producer(ctx, at)
	if err != nil {
		return err
	}
	defer producer.Close()
	return errors.Join(producer.Send(ctx, []adapters.Message{{ID: randomName(), Body: []byte("probe")}})...)
}

// randomName returns lower-case letters and digits that nothing else will use.
func randomName() string { return strings.ToLower(rand.Text()[:12]) }
