//go:build integration

package wire_test

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

func TestRabbitMQ(t *testing.T) {
	t.Parallel()
	b := startBroker(t, "rabbitmq", servers.Native, wire.AMQP091(), adapters.Settings{})
	const nack, internal = "basic.nack", "INTERNAL_ERROR"
	b.run(t, []trial{
		{nemesis.Cut, wire.Send, told(anyError), left(0), true},
		{nemesis.Cut, wire.SendReply, told(anyError), left(1), true},
		{nemesis.Cut, wire.Delivery, told(anyError), left(1), true},
		{nemesis.Cut, wire.Ack, told(success), left(1), true},
		{nemesis.Throttle, wire.Send, told(nack, success), left(0, 1), false},
		{nemesis.ServerError, wire.Send, told(internal), left(0), true},
		{nemesis.ServerError, wire.SendReply, told(nack), left(1), false},
		{nemesis.ServerError, wire.Delivery, told(internal), left(1), true},
		{nemesis.ServerError, wire.Ack, told(success), left(1), true},
		{nemesis.Detach, wire.Delivery, told("cancelled"), left(1), true},
	})
	t.Run("throttled often", func(t *testing.T) { b.throttleOften(t, 100) })
	t.Run("throttled amid a pipeline", b.throttleInPipeline)
	t.Run("subscribed again after a detach", b.resubscribe)
}

func (b *broker) throttleInPipeline(t *testing.T) {
	t.Parallel()
	r := b.newRig(t)
	p := r.producer(r.proxied)
	const size, refused = 200, 120
	bodies, want := make([]string, size), make([]string, size)
	for i := range bodies {
		bodies[i] = fmt.Sprint(i)
	}
	want[refused] = "basic.nack"
	r.under(nemesis.Fault{Kind: nemesis.Throttle, On: wire.Send, Nth: refused + 1}, func() { r.wantResults(r.send(p, bodies...), want) })
	r.wantStored(append(bodies[:refused], bodies[refused+1:]...))
}

func (b *broker) resubscribe(t *testing.T) {
	t.Parallel()
	r := b.newRig(t)
	address := *r.proxied.URL
	address.Host = r.proxied.Dial
	connection, err := amqp.Dial(address.String())
	r.must(err)
	defer connection.Close()
	channel, err := connection.Channel()
	r.must(err)
	cancelled := channel.NotifyCancel(make(chan string, 1))
	p := r.producer(r.direct)
	processOne := func(body string) {
		deliveries, err := channel.Consume(r.queue.Name, "mine", false, false, false, false, nil)
		r.must(err)
		r.must(r.send(p, body)...)
		d := <-deliveries
		if string(d.Body) != body {
			t.Fatalf("received %q, want %q", d.Body, body)
		}
		r.must(d.Ack(false))
	}

	r.under(nemesis.Fault{Kind: nemesis.Detach, On: wire.Delivery}, func() { processOne("first") })
	if tag := <-cancelled; tag != "mine" {
		t.Fatalf("the consumer %q was cancelled", tag)
	}
	r.awaitBacklog(adapters.Backlog{})
	processOne("second")
	r.awaitBacklog(adapters.Backlog{Consumers: 1})
}
