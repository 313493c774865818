// Package abandoned finds what killed runs have left on an external server, and
// tells the user how to remove it. It removes nothing from a server itself.
//
// A run claims its queues in two ways. A record on this machine serves the next run
// here, at once and on any broker. A mark on the server, renewed while the run
// lives, serves a run on any machine once it has run out. Brokers that can expire a
// queue do that in place of the mark: see [adapters.Endpoint.Expiry].
//
// No verdict depends on either, so a home that cannot be written, or a missing
// right to mark or to list, does not stop a run.
package abandoned

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/wait"
	"github.com/oncecheck/oncecheck/internal/words"
)

const (
	// Expiry is how long a queue may lie unused, beyond the length of its run,
	// before a server that can do so removes it.
	Expiry = 24 * time.Hour

	markEvery   = adapters.MarkLasts / 10
	callTimeout = 15 * time.Second
	mostNamed   = 20
)

// Claim says that this process answers for the objects of one queue.
type Claim struct {
	queue  adapters.Queue
	at     adapters.Endpoint
	record string
	// stopMarking returns once no mark is under way.
	stopMarking func()
}

// NewClaim must come before the queue is created, and [Claim.End] after it has
// been deleted. On a server that is not external, a claim does nothing.
func NewClaim(ctx context.Context, queue adapters.Queue, at adapters.Endpoint) *Claim {
	c := &Claim{queue: queue, at: at, stopMarking: func() {}}
	use(ctx, queue, at, func(ctx context.Context, inventory adapters.Inventory) {
		// What is there already is somebody else's.
		c.record = writeRecord(at, slices.DeleteFunc(inventory.Objects(), func(o adapters.Object) bool {
			command, err := inventory.Removal(ctx, o)
			return err != nil || command != nil
		}))
	})
	return c
}

// Created begins to mark the queue as in use.
func (c *Claim) Created(ctx context.Context) {
	if !c.at.External {
		return
	}
	mark := func(ctx context.Context) {
		use(ctx, c.queue, c.at, func(ctx context.Context, marker adapters.Marker) { _ = marker.Mark(ctx) })
	}
	mark(ctx)
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	c.stopMarking = func() { stop(); <-stopped }
	go func() {
		defer close(stopped)
		for wait.Sleep(ctx, markEvery) == nil {
			mark(ctx)
		}
	}()
}

// End gives the claim up, and returns the result of the queue's deletion. If that
// has failed, the queue is a leftover once this process has ended.
func (c *Claim) End(deletion error) error {
	if c.stopMarking(); deletion == nil {
		removeRecord(c.record)
	}
	return deletion
}

// use calls do if the server is external, and has an admin that is an A.
func use[A any](ctx context.Context, queue adapters.Queue, at adapters.Endpoint, do func(context.Context, A)) {
	if !at.External || queue.Connector == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	admin, err := queue.Admin(ctx, at)
	if err != nil {
		return
	}
	defer admin.Close()
	if a, ok := admin.(A); ok {
		do(ctx, a)
	}
}

// Report returns a note on all that runs which are gone have left on the server
// of a queue, or "" if there is nothing.
func Report(ctx context.Context, queue adapters.Queue, at adapters.Endpoint) string {
	if !at.External {
		return ""
	}
	suspects := map[adapters.Object]bool{}
	use(ctx, queue, at, func(ctx context.Context, marker adapters.Marker) {
		marks, _ := marker.Marked(ctx)
		for o, mark := range marks {
			suspects[o] = adapters.MarkIsOver(mark)
		}
	})
	orphans, live := readRecords(at)
	for _, objects := range orphans {
		for _, o := range objects {
			suspects[o] = true
		}
	}
	// A run that was only suspended has let its marks run out.
	maps.DeleteFunc(suspects, func(o adapters.Object, suspect bool) bool { return !suspect || slices.Contains(live, o) })
	if len(suspects) == 0 {
		return ""
	}

	var commands []string
	gone := map[adapters.Object]bool{}
	use(ctx, queue, at, func(ctx context.Context, inventory adapters.Inventory) {
		for _, o := range slices.SortedFunc(maps.Keys(suspects), func(a, b adapters.Object) int {
			return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
		}) {
			command, err := inventory.Removal(ctx, o)
			if gone[o] = err == nil && command == nil; command != nil {
				commands = append(commands, shellLine(command))
			}
		}
	})
	// A name that has been seen free may be given to something of the user's.
	for file, objects := range orphans {
		shrinkRecord(file, objects, gone)
	}
	return note(commands)
}

func shellLine(command []string) string {
	for i, word := range command {
		command[i] = words.ShellWord(word)
	}
	return words.Printable(strings.Join(command, " "))
}

func note(commands []string) string {
	if len(commands) == 0 {
		return ""
	}
	how := "To clean up"
	if len(commands) > mostNamed {
		how = fmt.Sprintf("To remove the first %d", mostNamed)
	}
	return fmt.Sprintf("An earlier run did not get to clean up, and left %s on this server. %s, run with your credentials: %s",
		words.Count(len(commands), "object"), how, strings.Join(commands[:min(len(commands), mostNamed)], "; "))
}
