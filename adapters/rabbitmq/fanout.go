package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/oncecheck/oncecheck/adapters"
)

const maxSubscriptions = 16

var subscriptionName = regexp.MustCompile(`^[\w.-]{1,40}$`)

// fanout is an exchange that copies each message to several queues.
type fanout struct {
	// queues all have the exchange as theirs.
	queues []Queue
}

func (q Queue) resolveFanout() (adapters.Queue, error) {
	switch {
	case len(q.Fanout) > maxSubscriptions:
		return adapters.Queue{}, adapters.BadSetting("queue.fanout", "list up to %d queues, not %d", maxSubscriptions, len(q.Fanout))
	case q.routed():
		return adapters.Queue{}, adapters.BadSetting("queue.fanout", "this makes an exchange of its own; leave out queue.exchange, queue.exchange_type and queue.binding")
	}
	var f fanout
	var subscriptions []adapters.Queue
	for i, name := range q.Fanout {
		key := fmt.Sprintf("queue.fanout[%d]", i)
		if !subscriptionName.MatchString(name) {
			return adapters.Queue{}, adapters.BadSetting(key, "a name has 1 to 40 letters, digits, periods, hyphens and underscores, not %.60q", name)
		}
		if slices.Contains(q.Fanout[:i], name) {
			return adapters.Queue{}, adapters.BadSetting(key, "%s is listed twice", name)
		}
		one := q
		// The number keeps "a-dead" apart from the dead-letter queue of "a".
		one.Name, one.Fanout, one.Exchange, one.ExchangeType = fmt.Sprintf("%s-%d-%s", q.Name, i+1, name), nil, q.Name, amqp.ExchangeFanout
		f.queues = append(f.queues, one)

		// What is sent to a subscription itself goes to it alone.
		one.Exchange, one.ExchangeType = "", ""
		subscription, err := one.resolve()
		if err != nil {
			return adapters.Queue{}, err
		}
		subscription.Subscription = name
		subscriptions = append(subscriptions, subscription)
	}
	all := subscriptions[0]
	all.Connector, all.Name, all.Subscriptions, all.Subscription = f, q.Name, subscriptions, ""
	return all, nil
}

// Producer implements [adapters.Connector].
func (f fanout) Producer(ctx context.Context, at adapters.Endpoint) (adapters.Producer, error) {
	return f.queues[0].Producer(ctx, at)
}

// Consumer implements [adapters.Connector].
func (fanout) Consumer(context.Context, adapters.Endpoint, adapters.Source) (adapters.Consumer, error) {
	return nil, errors.New("an exchange has no consumers; its queues do")
}

// Admin implements [adapters.Connector].
func (f fanout) Admin(_ context.Context, at adapters.Endpoint) (adapters.Admin, error) {
	return &admin{at: at, queues: f.queues}, nil
}
