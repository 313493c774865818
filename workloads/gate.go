package workloads

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

var errCrashed = errors.New("the client crashed")

// gate is how the nemesis gets at a client: it can end the client's present
// life, and hold it up between two steps.
type gate struct {
	mu      sync.Mutex
	endLife context.CancelCauseFunc
	holds   []*hold
}

type hold struct {
	lifted chan struct{}
	felt   atomic.Bool
}

// newLife returns a context that ends when the client crashes.
func (g *gate) newLife(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, end := context.WithCancelCause(ctx)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.endLife = end
	return ctx, end
}

// retire says that the client is done for good, and no crash can hit it.
func (g *gate) retire() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.endLife = nil
}

func (g *gate) stall() (resume func() bool) {
	h := &hold{lifted: make(chan struct{})}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.holds = append(g.holds, h)
	return func() bool {
		close(h.lifted)
		return h.felt.Load()
	}
}

func (g *gate) crash() (restart func() bool) {
	resume := g.stall()
	g.mu.Lock()
	defer g.mu.Unlock()
	running := g.endLife != nil
	if running {
		g.endLife(errCrashed)
	}
	return func() bool {
		resume()
		return running
	}
}

// pass waits until nothing holds the client, and fails if its life has ended.
func (g *gate) pass(life context.Context) error {
	for life.Err() == nil {
		g.mu.Lock()
		if len(g.holds) == 0 {
			g.mu.Unlock()
			break
		}
		h := g.holds[0]
		g.mu.Unlock()

		h.felt.Store(true)
		select {
		case <-h.lifted:
			g.mu.Lock()
			g.holds = g.holds[1:]
			g.mu.Unlock()
		case <-life.Done():
		}
	}
	return context.Cause(life)
}
