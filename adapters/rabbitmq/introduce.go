package rabbitmq

import (
	"context"

	"github.com/oncecheck/oncecheck/adapters"
)

// Introduce implements [adapters.Introducer].
func (q Queue) Introduce(_ context.Context, at adapters.Endpoint) (adapters.Introduction, error) {
	if at.URL.Scheme == "amqps" {
		return adapters.Introduction{}, adapters.ErrEncrypted
	}
	proxied := *at.URL
	proxied.Host = at.Dial
	env := map[string]string{"AMQP_URL": proxied.String(), "QUEUE_NAME": q.Name}
	return adapters.Introduction{Env: env, QueueVariable: "QUEUE_NAME", Queue: q.Name}, nil
}
