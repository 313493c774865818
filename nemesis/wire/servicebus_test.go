package wire_test

import (
	"testing"

	"github.com/Azure/go-amqp"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// reattach checks that a detach leaves the very session usable. The Service Bus
// SDK does not show that, since it gives every link a session of its own.
func (b *broker) reattach(t *testing.T) {
	t.Parallel()
	r := b.newRig(t)
	connection, err := amqp.Dial(r.ctx, "amqp://"+r.proxied.Dial, &amqp.ConnOptions{SASLType: amqp.SASLTypeAnonymous()})
	r.must(err)
	defer connection.Close()
	session, err := connection.NewSession(r.ctx, nil)
	r.must(err)
	send := func() error {
		sender, err := session.NewSender(r.ctx, r.queue.Name, nil)
		r.must(err)
		return sender.Send(r.ctx, amqp.NewMessage([]byte("body")), nil)
	}
	receive := func() (*amqp.Receiver, *amqp.Message) {
		receiver, err := session.NewReceiver(r.ctx, r.queue.Name, &amqp.ReceiverOptions{Credit: -1, SettlementMode: amqp.ReceiverSettleModeSecond.Ptr()})
		r.must(err)
		r.must(receiver.IssueCredit(1))
		message, err := receiver.Receive(r.ctx, nil)
		r.must(err)
		return receiver, message
	}
	process := func() error {
		receiver, message := receive()
		return receiver.AcceptMessage(r.ctx, message)
	}
	detachedAt := func(point wire.Point, operation func() error, left int) {
		r.under(nemesis.Fault{Kind: nemesis.Detach, On: point}, func() {
			r.wantResults([]error{operation()}, told("amqp:link:detach-forced"))
		})
		r.awaitBacklog(adapters.Backlog{Messages: left})
	}

	detachedAt(wire.Send, send, 0)
	detachedAt(wire.SendReply, send, 1)
	// A message stays locked when its link is detached, so each receive needs another.
	r.must(send(), send(), send())
	detachedAt(wire.Delivery, func() error {
		receiver, _ := receive()
		_, err := receiver.Receive(r.ctx, nil)
		return err
	}, 4)
	detachedAt(wire.Ack, process, 4)
	detachedAt(wire.AckReply, process, 3)
	r.must(process())
	r.awaitBacklog(adapters.Backlog{Messages: 2})
}
