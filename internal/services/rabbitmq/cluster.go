package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/rabbitmq"
	"github.com/oncecheck/oncecheck/internal/servers"
)

const (
	wholeTimeout = 90 * time.Second
	// wholeFor is how long a cluster must look whole to count as such. A node
	// reports a partition only a moment after it has met the other side again.
	wholeFor = time.Second
	// leaderTimeout leaves time for an election.
	leaderTimeout = 10 * time.Second
)

// rabbitMQCluster implements [servers.Cluster] by asking each node for its own view.
type rabbitMQCluster struct {
	nodes []*rabbitMQNode
	queue adapters.Queue
}

// Leader returns as soon as most nodes name the same one. Until they have
// missed a leader that is gone, they go on naming it.
func (c rabbitMQCluster) Leader(ctx context.Context) (leader string, err error) {
	err = await(ctx, leaderTimeout, "no majority named a leader", func(ctx context.Context) error {
		leader, err = c.vote(ctx)
		return err
	})
	return leader, err
}

func (c rabbitMQCluster) vote(ctx context.Context) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type ballot struct {
		leader nodeName
		err    error
	}
	ballots := make(chan ballot, len(c.nodes))
	for _, n := range c.nodes {
		go func() {
			v, err := n.ask(ctx, c.queue.Destinations()[0].Name)
			if err == nil {
				err = fmt.Errorf("%s names %s", n.name, v.Leader)
			}
			ballots <- ballot{v.Leader, err}
		}()
	}
	votes := map[nodeName]int{}
	var seen []error
	for range c.nodes {
		b := <-ballots
		if votes[b.leader]++; b.leader != "" && votes[b.leader] > len(c.nodes)/2 {
			return string(b.leader), nil
		}
		seen = append(seen, b.err)
	}
	return "", inOneLine(seen)
}

func (c rabbitMQCluster) AwaitWhole(ctx context.Context) error {
	var since time.Time
	return await(ctx, wholeTimeout, "the cluster did not become whole", func(ctx context.Context) error {
		if err := c.checkWhole(ctx); err != nil {
			since = time.Time{}
			return err
		}
		if since.IsZero() {
			since = time.Now()
		}
		if time.Since(since) < wholeFor {
			return errors.New("it has only just come together")
		}
		return nil
	})
}

func (c rabbitMQCluster) checkWhole(ctx context.Context) error {
	if err := c.checkNodes(ctx); err != nil {
		return err
	}
	for _, queue := range c.queue.Destinations() {
		for _, source := range adapters.Sources(queue.Contract.DeadLetters) {
			name := rabbitmq.QueueName(rabbitmq.Queue{Name: queue.Name}, source)
			if err := c.checkQueue(ctx, name); err != nil {
				return fmt.Errorf("queue %s: %w", name, err)
			}
		}
	}
	return nil
}

func (c rabbitMQCluster) checkNodes(ctx context.Context) error {
	return c.checkViews(ctx, aboutCluster, func(node string, v, _ view) error {
		if missing := c.without(v.Running); len(missing) > 0 {
			return fmt.Errorf("%s does not see %s", node, servers.List(missing))
		}
		if len(v.Partitions) > 0 {
			return fmt.Errorf("%s reports a partition from %s", node, servers.List(v.Partitions))
		}
		return nil
	})
}

func (c rabbitMQCluster) checkQueue(ctx context.Context, name string) error {
	return c.checkViews(ctx, name, func(node string, v, first view) error {
		switch missing := c.without(v.Members); {
		case v.Leader != first.Leader:
			return fmt.Errorf("%s follows %s, and %s follows %s", node, v.Leader, c.nodes[0].name, first.Leader)
		case len(missing) > 0 && c.queue.Type != rabbitmq.Classic:
			return fmt.Errorf("%s knows of no full copy on %s", node, servers.List(missing))
		case !v.Online:
			return fmt.Errorf("the copy on %s is not online", node)
		}
		return nil
	})
}

// checkViews puts a question to all nodes at once. If all answer, it checks the
// view of each, beside that of the first.
func (c rabbitMQCluster) checkViews(ctx context.Context, question string, check func(node string, v, first view) error) error {
	views, errs := make([]view, len(c.nodes)), make([]error, len(c.nodes))
	var group sync.WaitGroup
	for i, n := range c.nodes {
		group.Go(func() { views[i], errs[i] = n.ask(ctx, question) })
	}
	group.Wait()
	if err := inOneLine(errs); err != nil {
		return err
	}
	for i, n := range c.nodes {
		errs[i] = check(n.name, views[i], views[0])
	}
	return inOneLine(errs)
}

// without returns the names of the nodes that are not among some.
func (c rabbitMQCluster) without(some []nodeName) []string {
	return slices.DeleteFunc(servers.NodeNames(len(c.nodes)), func(name string) bool { return slices.Contains(some, nodeName(name)) })
}

func inOneLine(errs []error) error {
	if err := errors.Join(errs...); err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return nil
}

// await retries a check for so long, and then says what failed and what it saw.
func await(parent context.Context, patience time.Duration, failure string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(parent, patience)
	defer cancel()
	switch err := servers.Retry(ctx, check); {
	case err == nil:
		return nil
	case parent.Err() != nil:
		return fmt.Errorf("%s (%w): %w", failure, err, context.Cause(parent))
	default:
		return fmt.Errorf("%s within %v: %w", failure, patience, err)
	}
}
