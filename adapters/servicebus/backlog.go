package servicebus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"

	"github.com/oncecheck/oncecheck/adapters"
)

const (
	// maxPeeked is where counting by peeking stops, since it fetches every body.
	maxPeeked = 10_000
	peekPage  = 250
	// countLag is an allowance for the management API of a server that we did not start.
	countLag = 10 * time.Second
)

// Backlog implements [adapters.Admin]. The management API's counts lag, and the
// emulator leaves them out, so they stand in for a peek only while there are
// sessions that a peek would take from the consumers.
func (m manager) Backlog(ctx context.Context) (adapters.Backlog, error) {
	var backlog adapters.Backlog
	if m.queue.hasSessions() {
		_ = m.manage(ctx, "count", func(client *admin.Client) error { // The peek reports what is wrong.
			counts, err := client.GetQueueRuntimeProperties(ctx, m.queue.Name, nil)
			if err == nil && counts != nil {
				backlog = adapters.Backlog{Messages: int(counts.ActiveMessageCount + counts.ScheduledMessageCount), Dead: int(counts.DeadLetterMessageCount)}
			}
			return err
		})
	}
	if backlog.Messages == 0 || !m.listsSessions(ctx) {
		return m.Peek(ctx)
	}
	if m.at.External {
		backlog.Lag = countLag
	}
	return backlog, nil
}

// listsSessions says whether the broker names any session of the queue, which takes no lock.
func (m manager) listsSessions(ctx context.Context) bool {
	var page azservicebus.ListSessionsResponse
	c, err := open(ctx, m.at, func(ctx context.Context, c *connection) (err error) {
		page, err = c.client.NewListSessionsForQueuePager(m.queue.Name, nil).NextPage(ctx)
		return err
	})
	if err != nil {
		return false // The peek reports what is wrong.
	}
	defer c.Close()
	return len(page.Sessions) > 0
}

// Peek implements [adapters.Peeker]. It shows locked messages too.
func (m manager) Peek(ctx context.Context) (backlog adapters.Backlog, _ error) {
	// The main queue goes first, so that a message which moves is not missed.
	c, err := open(ctx, m.at, func(ctx context.Context, c *connection) (err error) {
		if m.queue.hasSessions() {
			backlog, err = c.countSessions(ctx, m.queue)
		} else {
			backlog.Messages, err = c.count(ctx, m.queue, adapters.MainQueue)
		}
		if err == nil {
			backlog.Dead, err = c.count(ctx, m.queue, adapters.DeadLetterQueue)
		}
		return err
	})
	if err != nil {
		return adapters.Backlog{}, fmt.Errorf("peek at queue %s: %w", m.queue.Name, err)
	}
	return backlog, c.Close()
}

func (c *connection) count(ctx context.Context, q Queue, from adapters.Source) (int, error) {
	receiver, err := c.newReceiver(q, from)
	if err != nil {
		return 0, err
	}
	return countPeeked(ctx, receiver.PeekMessages)
}

// countSessions peeks at each session that has messages or a state. The SDK cannot
// peek without the session's lock, so one that is held counts as one message.
func (c *connection) countSessions(ctx context.Context, q Queue) (total adapters.Backlog, err error) {
	for pager := c.client.NewListSessionsForQueuePager(q.Name, nil); pager.More() && total.Messages < maxPeeked; {
		page, err := pager.NextPage(ctx)
		if conditionOf(err) != "" || hasStatus(err) {
			return total, fmt.Errorf("the server will not list the sessions, so nothing can show that they are empty (the builtin runtime can): %w", err)
		} else if err != nil {
			return total, err
		}
		for _, name := range page.Sessions {
			receiver, err := c.client.AcceptSessionForQueue(ctx, q.Name, name, nil)
			if conditionOf(err) == "com.microsoft:session-cannot-be-locked" {
				total.Messages++
				continue
			} else if err != nil {
				return total, err
			}
			n, err := countPeeked(ctx, receiver.PeekMessages)
			if err := errors.Join(err, receiver.Close(ctx)); err != nil {
				return total, err
			}
			if total.Messages += n; n == 0 {
				total.States++
			}
		}
	}
	return total, nil
}

type peeker func(context.Context, int, *azservicebus.PeekMessagesOptions) ([]*azservicebus.ReceivedMessage, error)

func countPeeked(ctx context.Context, peek peeker) (total int, err error) {
	for total < maxPeeked {
		page, err := peek(ctx, peekPage, nil)
		if err != nil || len(page) == 0 {
			return total, err
		}
		total += len(page)
	}
	return total, nil
}
