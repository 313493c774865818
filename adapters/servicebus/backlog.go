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

// Backlog implements [adapters.Admin]. It takes the management API's counts, but
// calls a queue empty only if a peek, which shows locked messages too, agrees.
func (m manager) Backlog(ctx context.Context) (adapters.Backlog, error) {
	var backlog adapters.Backlog
	err := m.manage(ctx, "count", func(client *admin.Client) error {
		counts, err := client.GetQueueRuntimeProperties(ctx, m.queue.Name, nil)
		if err != nil {
			return err
		}
		if counts == nil {
			return errors.New("it does not exist")
		}
		backlog.Messages = int(counts.ActiveMessageCount) + int(counts.ScheduledMessageCount)
		backlog.Dead = int(counts.DeadLetterMessageCount)
		if m.at.External && backlog.Messages+backlog.Dead > 0 {
			backlog.Lag = countLag
		}
		return nil
	})
	if err != nil {
		return adapters.Backlog{}, err
	}

	// The main queue goes first, so that a message which moves is not missed.
	c, err := open(ctx, m.at, func(ctx context.Context, c *connection) (err error) {
		if backlog.Messages == 0 {
			backlog.Messages, err = c.count(ctx, m.queue, adapters.MainQueue)
		}
		if backlog.Dead == 0 && err == nil {
			backlog.Dead, err = c.count(ctx, m.queue, adapters.DeadLetterQueue)
		}
		return err
	})
	if err != nil {
		return adapters.Backlog{}, fmt.Errorf("peek at queue %s: %w", m.queue.Name, err)
	}
	return backlog, c.Close()
}

func (c *connection) count(ctx context.Context, q adapters.Queue, from adapters.Source) (int, error) {
	if q.Grouped && from == adapters.MainQueue {
		return c.countSessions(ctx, q)
	}
	receiver, err := c.newReceiver(q, from)
	if err != nil {
		return 0, err
	}
	return countPeeked(ctx, receiver.PeekMessages)
}

// countSessions peeks at each session that has messages. The SDK cannot peek
// without the session's lock, so one that is held counts as one message.
func (c *connection) countSessions(ctx context.Context, q adapters.Queue) (total int, err error) {
	for pager := c.client.NewListSessionsForQueuePager(q.Name, nil); pager.More() && total < maxPeeked; {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return 0, err
		}
		for _, name := range page.Sessions {
			receiver, err := c.client.AcceptSessionForQueue(ctx, q.Name, name, nil)
			if conditionOf(err) == "com.microsoft:session-cannot-be-locked" {
				total++
				continue
			} else if err != nil {
				return 0, err
			}
			n, err := countPeeked(ctx, receiver.PeekMessages)
			if err := errors.Join(err, receiver.Close(ctx)); err != nil {
				return 0, err
			}
			total += n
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
