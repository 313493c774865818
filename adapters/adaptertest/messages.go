package adaptertest

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
)

func checkRoundTrip(f *fixture) {
	sent := f.messages(1)
	for char := byte(' '); char <= '~'; char++ {
		sent[0].Body = append(sent[0].Body, char)
	}
	c := f.consumer()
	f.producer().send(sent...)
	got := c.consume(1, 1)
	f.expectBodies(got, bodiesSent(sent))
	f.expectCount(got, 1)
	if got[0].Since.After(time.Now()) {
		f.failf("the delivery's Since, %v, is in the future", got[0].Since)
	}
}

func checkBatches(f *fixture) {
	sent := f.fill(2*f.queue.MaxBatch + 1)
	c := f.consumer()
	got := c.consume(3, 2)
	got = append(got, c.consume(len(sent)-len(got), f.queue.MaxBatch)...)
	f.expectBodies(got, bodiesSent(sent))
	c.close()
	f.awaitBacklog(0, 0)
}

// checkBigBodies sends as much as a call may carry, up to a mebibyte: in one
// message, and then in several.
func checkBigBodies(f *fixture) {
	total := min(f.queue.MaxBatchBytes, 1<<20)
	one, several := f.bigMessages(1, total), f.bigMessages(min(4, f.queue.MaxBatch), total)
	p := f.producer()
	p.send(one...)
	p.send(several...)
	f.expectOnly(append(one, several...)...)
}

// bigMessages makes n messages whose bodies add up to total bytes at most.
func (f *fixture) bigMessages(n, total int) []adapters.Message {
	batch := f.messages(n)
	for i, m := range batch {
		batch[i].Body = bytes.Repeat(m.Body, total/n/len(m.Body)+1)[:total/n]
	}
	return batch
}

// checkEmptyReceive checks that Receive waits, but only while the queue is empty.
func checkEmptyReceive(f *fixture) {
	c := f.consumer()
	const wait = 300 * time.Millisecond
	start := time.Now()
	f.expectBodies(c.poll(1, wait), nil)
	f.expectNotBefore("an empty Receive returned", start, wait)

	sent, p, ctx := f.messages(1), f.producer(), f.ctx()
	results := make(chan []error, 1)
	time.AfterFunc(wait, func() { results <- p.Send(ctx, sent) })
	const longWait = patience / 2
	start = time.Now()
	got, err := c.Receive(f.ctx(), 1, longWait)
	took := time.Since(start)
	f.must("Send", <-results...)
	f.must("Receive", err)
	f.expectBodies(got, bodiesSent(sent))
	if took >= longWait {
		f.failf("Receive waited all of %v, although a message had arrived", longWait)
	}
}

// checkResend sends one ID twice, with the bodies of two attempts.
func checkResend(f *fixture) {
	attempts := f.messages(2)
	attempts[1].ID = attempts[0].ID
	p := f.producer()
	p.send(attempts[0])
	p.send(attempts[1])
	if f.contract.DeduplicationWindow > 0 {
		attempts = attempts[:1]
	}
	f.expectOnly(attempts...)
}

func checkResendAfterAck(f *fixture) {
	sent := f.fill(1)
	c := f.consumer()
	c.consume(1, 1)
	f.producer().send(sent...)
	c.expectNothing()
}

// checkOrder interleaves groups, and releases the first delivery, which must
// keep its place.
func checkOrder(f *fixture) {
	const groups = 3
	sent := f.messages(8 * groups)
	groupOf := map[string]string{}
	for i := range sent {
		if f.queue.Grouped {
			sent[i].Group = fmt.Sprint("g", i%groups)
		}
		groupOf[string(sent[i].Body)] = sent[i].Group
	}
	f.producer().send(sent...)

	c := f.consumer()
	if !f.contract.AutoAck {
		c.release(c.hold(1))
	}
	got := c.consume(len(sent), 5)
	f.expectBodies(got, bodiesSent(sent))
	byGroup := map[string][]string{}
	for _, body := range bodies(got) {
		byGroup[groupOf[body]] = append(byGroup[groupOf[body]], body)
	}
	for group, order := range byGroup {
		if !slices.IsSorted(order) {
			f.failf("group %q came out of order: %q", group, order)
		}
	}
}

// checkHealthyClose closes each client straight after its last call. No send,
// acknowledgement or pushed delivery may go missing, but for an acknowledgement
// after the subscription has ended that the broker does not confirm: a busy quorum
// queue of RabbitMQ 4.2 dropped those in one close of five.
func checkHealthyClose(f *fixture) {
	sent := f.messages(3 * f.queue.MaxBatch)
	p := f.producer()
	p.send(sent...)
	p.close()

	c := f.consumer()
	got := c.consume(len(sent)/3, 1)
	var mayReturn []string
	if stopper, ok := c.Consumer.(adapters.Stopper); ok {
		pushed, err := stopper.Stop(f.ctx())
		f.must("Stop", err)
		c.ack(pushed)
		if got = append(got, pushed...); f.contract.UnconfirmedAcks {
			mayReturn = bodies(pushed)
		}
	}
	c.close()

	c = f.consumer()
	for len(got) < len(sent) {
		more := c.consume(len(sent)-len(got), f.queue.MaxBatch)
		got = append(got, slices.DeleteFunc(more, func(d adapters.Delivery) bool { return slices.Contains(mayReturn, string(d.Body)) })...)
	}
	c.close()
	f.expectBodies(got, bodiesSent(sent))
	f.awaitBacklog(0, 0)
}
