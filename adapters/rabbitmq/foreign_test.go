//go:build integration

package rabbitmq_test

import (
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

// A program that knows only its environment declares the topology again, as
// most do, and finds all that a template can hold.
func testForeignConsumer(t *testing.T, at adapters.Endpoint) {
	at.External = true
	q := createNamed(t, at, "Orders ü.", adapters.Settings{adapters.Type: "classic", "queue.exchange": "shop", "queue.exchange_type": "topic", "queue.binding": "order.*"})
	rival := q.Queue
	rival.Name = "rival"
	admin, err := rival.Admin(q.ctx, at)
	must(t, err)
	defer admin.Close()
	if err := admin.Create(q.ctx); !errors.Is(err, adapters.ErrQueueExists) {
		t.Errorf("Create with an exchange that exists = %v", err)
	}

	sent := adapters.Message{
		ID: "7", Body: []byte("größe\n"), Headers: map[string]string{"task": "add"},
		ContentType: "text/plain", ContentEncoding: "utf-8", RoutingKey: "order.paid",
	}
	astray := sent
	astray.RoutingKey = "refund.paid"
	results := q.producer().Send(q.ctx, []adapters.Message{sent, astray})
	if results[0] != nil || adapters.OutcomeOf(results[1]) != history.Fail {
		t.Fatalf("Send = %v, want only the second returned", results)
	}

	intro, err := q.Queue.Connector.(adapters.Introducer).Introduce(q.ctx, at)
	must(t, err)
	conn, err := amqp.Dial(intro.Env["AMQP_URL"])
	must(t, err)
	defer conn.Close()
	channel, err := conn.Channel()
	must(t, err)
	_, err = channel.QueueDeclare(intro.Env[intro.QueueVariable], true, false, false, false, nil)
	must(t, err, channel.ExchangeDeclare("shop", "topic", true, false, false, false, nil))
	d, _, err := channel.Get(intro.Queue, true)
	must(t, err)
	task, _ := d.Headers["task"].(string)
	got := adapters.Message{
		ID: d.MessageId, Body: d.Body, Headers: map[string]string{"task": task},
		ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, RoutingKey: d.RoutingKey,
	}
	if diff := cmp.Diff(sent, got); diff != "" {
		t.Error(diff)
	}
	must(t, q.admin.Delete(q.ctx), admin.Create(q.ctx), admin.Delete(q.ctx))
}
