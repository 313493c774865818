package workloads

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

// DrainClient is the name under which the drain is recorded.
const DrainClient = "drain"

// drainCallTimeout is generous: no fault is active, and a call that the drain
// gives up on could cause a duplicate of its own.
const drainCallTimeout = 10 * time.Second

// Reader takes what is left in one destination once the workload has stopped,
// and handles it as a consumer would. Use one at a time.
type Reader struct {
	*client
	// lastSent is the highest id of the workload; sentinels come after it.
	lastSent int64
	seen     map[int64]bool
}

// Reader returns the reader of one of the queue's destinations.
func (w *Workload) Reader(destination adapters.Queue) *Reader {
	// However careless the clients were, the drain confirms all that it does.
	r := &Reader{client: w.newClient(DrainClient, destination.Confirming(), adapters.Endpoint{}, drainCallTimeout), seen: map[int64]bool{}}
	for _, p := range w.producers {
		r.lastSent = max(r.lastSent, p.lastMessage())
	}
	return r
}

// Read connects to a node and calls use. Each call of take handles one batch,
// and says whether it held a message of the workload that is new to the reader.
func (r *Reader) Read(ctx context.Context, node adapters.Endpoint, from adapters.Source, use func(take func() (n int, news bool, err error)) error) error {
	r.endpoint = node
	var conn *intake
	open := func(ctx context.Context) (_ io.Closer, err error) {
		conn, err = r.openIntake(ctx, from)
		return conn, err
	}
	return r.connected(ctx, open, func() error {
		return use(func() (int, bool, error) { return r.take(ctx, conn, from) })
	})
}

// SendSentinel sends one more message, to this destination alone.
func (r *Reader) SendSentinel(ctx context.Context, node adapters.Endpoint) (arrived func() bool, _ error) {
	dial, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	sender, err := r.queue.Producer(dial, node)
	if err != nil {
		return nil, err
	}
	defer sender.Close()

	r.sentinels++
	sentinel := tag{msg: r.lastSent + r.sentinels, attempt: 1}
	if r.queue.Grouped {
		// A group of its own, so that no stuck group can hold it back.
		sentinel.group, sentinel.seq = fmt.Sprint(DrainClient, sentinel.msg), 1
	}
	_, err = r.send(ctx, sender, []tag{sentinel}, time.Time{})
	return func() bool { return r.seen[sentinel.msg] }, err
}

func (r *Reader) take(ctx context.Context, conn *intake, from adapters.Source) (n int, news bool, _ error) {
	limit := r.queue.MaxBatch
	if conn.session != nil {
		limit = r.Consumers.Batch // Effects take time, and a full batch could outlast its lease.
	}
	batch, receiveErr := r.receive(ctx, from, adapters.LongestPoll+r.timeout, func(ctx context.Context) ([]adapters.Delivery, error) {
		return conn.Receive(ctx, limit, adapters.Poll)
	})
	for _, h := range batch {
		news = news || h.msg != 0 && h.msg <= r.lastSent && !r.seen[h.msg]
		r.seen[h.msg] = true
	}
	return len(batch), news, errors.Join(receiveErr, r.handle(ctx, conn, from, batch))
}

func (r *Reader) handle(ctx context.Context, conn *intake, from adapters.Source, batch []held) error {
	for _, h := range batch {
		if conn.session != nil {
			if err := r.affect(ctx, conn, h, true); err != nil {
				return err
			}
		} else if from == adapters.MainQueue {
			r.processed(h)
		}
	}
	if conn.session != nil {
		return nil
	}
	return r.settle(ctx, history.Ack, conn.Ack, batch)
}
