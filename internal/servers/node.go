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
	// Boot begins a new life, which ctx does not bound.
	Boot(ctx context.Context) (*Life, error)
	// Signal acts on the latest life, and need not wait for it to end.
	Signal(ctx context.Context, s Signal) error
}

// Signal is something done to a [Machine].
type Signal int

// Signals.
const (
	Kill Signal = iota
	Terminate
	Freeze
	Thaw
)

// Life is the time from one boot of a machine to its end.
type Life struct {
	// log is the file that holds its output, if there is one.
	log   string
	ended chan struct{}
	how   string
}

// NewLife begins a life whose output goes to the named file.
func NewLife(log string) *Life { return &Life{log: log, ended: make(chan struct{})} }

// End records how it ended, once it is gone and its log is complete.
func (l *Life) End(how string) {
	l.how = how
	close(l.ended)
}

func (l *Life) over() bool {
	select {
	case <-l.ended:
		return true
	default:
		return false
	}
}

// death waits for the end, and returns it as an error.
func (l *Life) death(name string) error {
	<-l.ended
	return fmt.Errorf("%s ended: %s%s", name, l.how, l.LogTail())
}

// LogTail returns the last lines of the log, to go at the end of an error.
func (l *Life) LogTail() string {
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
	member Member

	mu      sync.Mutex
	life    *Life
	paused  bool
	retired bool
}

func (n *node) Name() string                { return n.member.Name }
func (n *node) Endpoint() adapters.Endpoint { return n.member.Endpoint }

func (n *node) Kill(ctx context.Context) error     { return n.end(ctx, Kill) }
func (n *node) Shutdown(ctx context.Context) error { return n.end(ctx, Terminate) }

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
		return fmt.Errorf("pause %s: it is not running", n.member.Name)
	}
	if n.paused {
		return nil
	}
	// Set first: a freeze that reports an error may have taken effect.
	n.paused = true
	if err := n.member.Machine.Signal(ctx, Freeze); err != nil {
		return fmt.Errorf("pause %s: %w", n.member.Name, err)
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
		if err := n.member.Machine.Signal(ctx, Thaw); err != nil {
			return fmt.Errorf("resume %s: %w", n.member.Name, err)
		}
	}
	n.paused = false
	return nil
}

// boot sees to it that the machine is running, and returns its life.
func (n *node) boot(ctx context.Context) (*Life, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.retired {
		return nil, errors.New("the server has been stopped")
	}
	if n.running() {
		return n.life, n.resume(ctx)
	}
	life, err := n.member.Machine.Boot(ctx)
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", n.member.Name, err)
	}
	n.life, n.paused = life, false
	return life, nil
}

func (n *node) end(ctx context.Context, s Signal) error {
	life, err := n.send(ctx, s)
	if life == nil || err != nil {
		return err
	}
	select {
	case <-life.ended:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("wait for %s to end: %w", n.member.Name, context.Cause(ctx))
	}
}

// send signals the running life, if there is one, and returns it.
func (n *node) send(ctx context.Context, s Signal) (*Life, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.running() {
		return nil, nil
	}
	if s == Terminate {
		if err := n.resume(ctx); err != nil {
			return nil, err
		}
	}
	if err := n.member.Machine.Signal(ctx, s); err != nil {
		return nil, fmt.Errorf("end %s: %w", n.member.Name, err)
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
