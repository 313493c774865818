package servers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
)

// cleanupTimeout bounds each step of a clean-up, which no caller's context does.
const cleanupTimeout = 30 * time.Second

// machine runs one node, any number of times over: it is a child process, a
// container or the simulator. Its methods are never called concurrently.
type machine interface {
	// boot begins a new life, which ctx does not bound.
	boot(ctx context.Context) (*life, error)
	// signal acts on the latest life, and need not wait for it to end.
	signal(ctx context.Context, s signal) error
}

type signal int

const (
	kill signal = iota
	terminate
	freeze
	thaw
)

// life is the time from one boot of a machine to its end.
type life struct {
	// log is the file that holds its output, if there is one.
	log   string
	ended chan struct{}
	how   string
}

func newLife(log string) *life { return &life{log: log, ended: make(chan struct{})} }

// end records how it ended, once it is gone and its log is complete.
func (l *life) end(how string) {
	l.how = how
	close(l.ended)
}

func (l *life) over() bool {
	select {
	case <-l.ended:
		return true
	default:
		return false
	}
}

// death waits for the end, and returns it as an error.
func (l *life) death(name string) error {
	<-l.ended
	return fmt.Errorf("%s ended: %s%s", name, l.how, l.logTail())
}

// logTail returns the last lines of the log, to go at the end of an error.
func (l *life) logTail() string {
	const maxBytes, maxLines = 4096, 20
	file, err := os.Open(l.log)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-maxBytes, io.SeekEnd) // A shorter file is read from its start.
	tail, _ := io.ReadAll(io.LimitReader(file, maxBytes))
	lines := strings.FieldsFunc(string(tail), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return ""
	}
	return "\nthe end of " + l.log + ":\n  " + strings.Join(lines[max(0, len(lines)-maxLines):], "\n  ")
}

// node is the [Process] of every runtime. Each method may be called in any
// state and at any time, so that healing need not know which faults took effect.
type node struct {
	member
	adapter adapters.Adapter

	mu      sync.Mutex
	life    *life
	paused  bool
	retired bool
}

func (n *node) Name() string                { return n.name }
func (n *node) Endpoint() adapters.Endpoint { return n.endpoint }

func (n *node) Kill(ctx context.Context) error     { return n.end(ctx, kill) }
func (n *node) Shutdown(ctx context.Context) error { return n.end(ctx, terminate) }

func (n *node) Start(ctx context.Context) error {
	life, err := n.boot(ctx)
	if err != nil {
		return err
	}
	return n.awaitAnswer(ctx, life)
}

func (n *node) Pause(ctx context.Context) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.running() {
		return fmt.Errorf("pause %s: it is not running", n.name)
	}
	if n.paused {
		return nil
	}
	// Set first: a freeze that reports an error may have taken effect.
	n.paused = true
	if err := n.machine.signal(ctx, freeze); err != nil {
		return fmt.Errorf("pause %s: %w", n.name, err)
	}
	return nil
}

func (n *node) Resume(ctx context.Context) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.resume(ctx)
}

func (n *node) running() bool { return n.life != nil && !n.life.over() }

func (n *node) resume(ctx context.Context) error {
	if n.paused && n.running() {
		if err := n.machine.signal(ctx, thaw); err != nil {
			return fmt.Errorf("resume %s: %w", n.name, err)
		}
	}
	n.paused = false
	return nil
}

// boot sees to it that the machine is running, and returns its life.
func (n *node) boot(ctx context.Context) (*life, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.retired {
		return nil, errors.New("the server has been stopped")
	}
	if n.running() {
		return n.life, n.resume(ctx)
	}
	life, err := n.machine.boot(ctx)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", n.name, err)
	}
	n.life, n.paused = life, false
	return life, nil
}

func (n *node) end(ctx context.Context, s signal) error {
	life, err := n.send(ctx, s)
	if life == nil || err != nil {
		return err
	}
	select {
	case <-life.ended:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("wait for %s to end: %w", n.name, context.Cause(ctx))
	}
}

// send signals the running life, if there is one, and returns it.
func (n *node) send(ctx context.Context, s signal) (*life, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.running() {
		return nil, nil
	}
	if s == terminate {
		if err := n.resume(ctx); err != nil {
			return nil, err
		}
	}
	if err := n.machine.signal(ctx, s); err != nil {
		return nil, fmt.Errorf("end %s: %w", n.name, err)
	}
	return n.life, nil
}

// retire kills the node for good.
func (n *node) retire() error {
	n.mu.Lock()
	n.retired = true
	n.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	return n.Kill(ctx)
}
