// Package subject runs the user's own consumer and observes its effects.
package subject

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/oncecheck/oncecheck/internal/process"
)

const (
	// An instance that keeps ending is restarted ever more slowly, between these.
	firstBackoff = 20 * time.Millisecond
	lastBackoff  = time.Second
	// longestStart is how long an instance that has not connected keeps its turn.
	longestStart = 5 * time.Second
)

// Turns limits how many instances are starting at once. Most programs spend
// their processor time there, and would starve the ones under test.
type Turns chan struct{}

// Instance is one copy of the consumer. As under an orchestrator, it is started
// again whenever it ends. Set the exported fields and call Start.
type Instance struct {
	Name    string
	Program Program
	Turns   Turns
	// Tell is told, in words, of each start and end.
	Tell func(string)

	Output Output

	stop context.CancelFunc
	done chan struct{}

	mu      sync.Mutex
	current *life
	queued  bool
	exits   []string
}

// life is one run of an instance's program.
type life struct {
	*process.Tree
	connected chan struct{}
	connect   func()
}

// Start runs the instance until Stop.
func (i *Instance) Start() {
	ctx, stop := context.WithCancel(context.Background())
	i.stop, i.done, i.queued = stop, make(chan struct{}), true
	go func() {
		defer close(i.done)
		defer i.set(func() { i.queued = false })
		for backoff := firstBackoff; ctx.Err() == nil; backoff = min(2*backoff, lastBackoff) {
			began := time.Now()
			i.live(ctx)
			if time.Since(began) > lastBackoff {
				backoff = firstBackoff
			}
			select {
			case <-time.After(backoff):
			case <-ctx.Done():
			}
		}
	}()
}

// Stop kills the instance and all that it started, and returns once they are gone.
func (i *Instance) Stop() {
	i.stop()
	<-i.done
}

func (i *Instance) live(ctx context.Context) {
	i.set(func() { i.queued = true })
	select {
	case i.Turns <- struct{}{}:
	case <-ctx.Done():
		return
	}
	endTurn := sync.OnceFunc(func() { <-i.Turns })
	defer endTurn()
	defer time.AfterFunc(longestStart, endTurn).Stop()

	tree, finish, err := i.Program.start(&i.Output, &i.Output, false)
	if err != nil {
		i.set(func() { i.queued, i.exits = false, append(i.exits, err.Error()) })
		return
	}
	l := &life{Tree: tree, connected: make(chan struct{})}
	l.connect = sync.OnceFunc(func() {
		close(l.connected)
		endTurn()
	})
	i.set(func() { i.queued, i.current = false, l })
	i.Tell("started")
	select {
	case <-tree.Ended():
	case <-ctx.Done():
	}
	l.Kill()
	how := tree.Wait().String()
	finish()
	if ctx.Err() == nil {
		fmt.Fprintf(&i.Output, "[oncecheck: %s ended: %s]\n", i.Name, how)
		i.set(func() { i.exits = append(i.exits, how) })
		i.Tell("ended (" + how + ")")
	}
}

func (i *Instance) set(change func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	change()
}

// life returns the latest life, which is nil before the first.
func (i *Instance) life() (l *life) {
	i.set(func() { l = i.current })
	return l
}

// Connected notes that the instance has reached the broker, which ends its start.
func (i *Instance) Connected() {
	if l := i.life(); l != nil {
		l.connect()
	}
}

// Ready says whether the instance is running and has reached the broker.
func (i *Instance) Ready() bool {
	l := i.life()
	return l != nil && closed(l.connected) && !closed(l.Ended())
}

// Queued says whether the instance is waiting for its turn to start.
func (i *Instance) Queued() (queued bool) {
	i.set(func() { queued = i.queued })
	return queued
}

// Exits says how each earlier life ended.
func (i *Instance) Exits() (exits []string) {
	i.set(func() { exits = i.exits })
	return exits
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// Kill ends the program and all that it started, without warning.
func (i *Instance) Kill() {
	if l := i.life(); l != nil {
		l.Kill()
	}
}

// Children returns the ids of the processes, other than the program itself, that
// have started none of their own: a pool's workers, or what a wrapper runs.
func (i *Instance) Children() (children []int) {
	l := i.life()
	if l == nil || closed(l.Ended()) {
		return nil
	}
	f := readFamily()
	for _, program := range f.programs(l.Leader) {
		children = append(children, f.leaves(program)...)
	}
	return children
}

// KillChildren kills the [Instance.Children] and returns how many there were.
func (i *Instance) KillChildren() int {
	children := i.Children()
	for _, child := range children {
		_ = process.Kill.Send(child)
	}
	return len(children)
}

// Terminate asks the program to end, as an orchestrator does. The function that
// it returns waits for that, and kills a program that is still there after grace.
func (i *Instance) Terminate() (await func(ctx context.Context, grace time.Duration) (obeyed bool)) {
	l := i.life()
	if l != nil && !closed(l.Ended()) {
		for _, program := range readFamily().programs(l.Leader) {
			_ = process.Terminate.Send(program)
		}
	}
	return func(ctx context.Context, grace time.Duration) bool {
		if l == nil {
			return true
		}
		select {
		case <-l.Ended():
			return true
		case <-ctx.Done():
		case <-time.After(grace):
		}
		l.Kill()
		return false
	}
}

// Freeze stops the program and its children, with their sockets open, until the
// function that it returns is called.
func (i *Instance) Freeze() (thaw func()) {
	l := i.life()
	if l == nil {
		return func() {}
	}
	l.Freeze()
	return l.Thaw
}
