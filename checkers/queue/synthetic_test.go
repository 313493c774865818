package queue_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/oncecheck/oncecheck/history"
)

// synthetic is a long history that is made up as it is read. Four producers
// and four consumers move batches of ten through a queue with ordered groups.
type synthetic struct {
	messages int
	// In one batch of every so many, a partition swallows the acks, and the
	// messages come again.
	every int
	// oneMessage makes every batch a further delivery of the first.
	oneMessage bool
	// locks has the contract promise a lock on groups.
	locks bool
}

const (
	syntheticBatch = 10
	syntheticLease = 20 * ms
	syntheticStep  = 47_123 * time.Nanosecond
)

func (s synthetic) Header() history.Header {
	h := but(strict, func(c *contract) { c.Lease, c.GroupLock = syntheticLease, s.locks })
	h.Format, h.Version = history.Format, history.Version
	return h
}

func (s synthetic) Scan(visit func([]history.Event) error) error {
	w := &syntheticWriter{synthetic: s}
	for batch := range s.messages / syntheticBatch {
		w.writeBatch(batch)
		if err := visit(w.events); err != nil {
			return err
		}
		w.events = w.events[:0]
	}
	w.step(history.Event{Op: history.Drain, Phase: history.Start, Client: "drain"})
	w.step(history.Event{Op: history.Drain, Phase: history.OK, Client: "drain"})
	w.step(history.Event{Op: history.End, Phase: history.OK})
	return visit(w.events)
}

// fannedOut gives a history several destinations, which all behave alike.
type fannedOut struct {
	synthetic
	destinations int
}

func (f fannedOut) Header() history.Header {
	h := f.synthetic.Header()
	h.Destinations = slices.Repeat(h.Destinations, f.destinations)
	for i := range h.Destinations {
		h.Destinations[i].Name = strconv.Itoa(i)
	}
	return h
}

func (f fannedOut) Scan(visit func([]history.Event) error) error {
	destinations, clients := f.Header().Destinations, map[string][]string{}
	for _, client := range append(consumers, "drain") {
		for _, d := range destinations {
			clients[client] = append(clients[client], client+"-"+d.Name)
		}
	}
	var out []history.Event
	return f.synthetic.Scan(func(batch []history.Event) error {
		out = out[:0]
		for _, e := range batch {
			if clients[e.Client] == nil {
				out = append(out, e)
			}
			for i, client := range clients[e.Client] {
				own := e
				if own.Client = client; e.Delivery != 0 {
					own.Delivery = (e.Delivery-1)*int64(f.destinations) + int64(i) + 1
				}
				if e.Op == history.Deliver || e.Op == history.Drain {
					own.Destination = destinations[i].Name
				}
				out = append(out, own)
			}
		}
		return visit(out)
	})
}

type syntheticWriter struct {
	synthetic
	events     []history.Event
	now        time.Duration
	deliveries int64
	faults     int
}

var (
	producers = []string{"p1", "p2", "p3", "p4"}
	consumers = []string{"c1", "c2", "c3", "c4"}
	groups    = strings.Fields("g0 g1 g2 g3 g4 g5 g6 g7 g8 g9")
)

func (w *syntheticWriter) step(e history.Event) {
	w.now += syntheticStep
	e.Time = w.now
	w.events = append(w.events, e)
}

// stepEach records an event for each message of a batch, all at one time.
func (w *syntheticWriter) stepEach(like history.Event) {
	w.now += syntheticStep
	for i := range int64(syntheticBatch) {
		e := like
		e.Time = w.now
		if !w.oneMessage {
			e.Msg += i
		}
		if e.Delivery != 0 {
			e.Delivery += i
		}
		if e.Seq != 0 {
			e.Group = groups[i]
		}
		w.events = append(w.events, e)
	}
}

func (w *syntheticWriter) writeBatch(batch int) {
	send := history.Event{Op: history.Send, Phase: history.Start, Client: producers[batch%4], Msg: 1, Attempt: 1}
	if !w.oneMessage {
		send.Msg, send.Seq, send.Due = int64(batch*syntheticBatch+1), int64(batch+1), w.now
		w.stepEach(send)
		send.Phase, send.Seq, send.Due = history.OK, 0, 0
		w.stepEach(send)
	} else if batch == 0 {
		w.events = append(w.events, span(send, 0, history.OK)...)
	}
	if batch%w.every != w.every-1 {
		w.consume(consumers[batch%4], send.Msg, 1, history.OK)
		return
	}
	w.faults++
	fault := history.Fault{ID: w.faults, Kind: "partition", Traits: history.TraitsInRun("partition"), Clients: consumers[batch%4:][:1], Direction: "both", Hits: 1}
	struck := batch/w.every%max(100/w.every, 1) == 0 // There is a fault for every 1,000 messages at most.
	if struck {
		w.step(history.Event{Op: history.Inject, Phase: history.Start, Fault: &fault})
	}
	w.consume(consumers[batch%4], send.Msg, 1, history.Unknown)
	w.now += syntheticLease
	if struck {
		w.step(history.Event{Op: history.Inject, Phase: history.OK, Fault: &fault})
	}
	w.consume(consumers[(batch+1)%4], send.Msg, 2, history.OK)
}

func (w *syntheticWriter) consume(client string, msg int64, count int, ack history.Phase) {
	w.step(history.Event{Op: history.Receive, Phase: history.Start, Client: client})
	e := history.Event{Client: client, Msg: msg, Delivery: w.deliveries + 1}
	w.deliveries += syntheticBatch
	delivery := e
	delivery.Op, delivery.Attempt, delivery.Since, delivery.Count = history.Deliver, 1, w.now, count
	w.stepEach(delivery)
	w.step(history.Event{Op: history.Receive, Phase: history.OK, Client: client})
	e.Op = history.Process
	w.stepEach(e)
	e.Op, e.Phase = history.Ack, history.Start
	w.stepEach(e)
	if e.Phase = ack; ack != history.OK {
		e.Error = "context deadline exceeded"
	}
	w.stepEach(e)
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// writeFile calls write for each event of a history. A name that ends in .zst
// is compressed as the recorder does it.
func writeFile(tb testing.TB, path, header string, src history.Reader, write func(io.Writer, *history.Event) error) {
	tb.Helper()
	file, err := os.Create(path)
	must(tb, err)
	out := bufio.NewWriter(file)
	var z *zstd.Encoder
	if filepath.Ext(path) == ".zst" {
		z, err = zstd.NewWriter(file, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20))
		must(tb, err)
		out.Reset(z)
	}
	_, err = out.WriteString(header)
	must(tb, err)
	must(tb, src.Scan(func(batch []history.Event) error {
		for i := range batch {
			if err := write(out, &batch[i]); err != nil {
				return err
			}
		}
		return nil
	}))
	must(tb, out.Flush())
	if z != nil {
		must(tb, z.Close())
	}
	must(tb, file.Close())
}

// writeJSON stores a history with its own times, which a recorder would replace.
func writeJSON(tb testing.TB, path string, src history.Reader) {
	tb.Helper()
	head := src.Header()
	head.Format, head.Version = history.Format, history.Version
	line, err := json.Marshal(head)
	must(tb, err)
	writeFile(tb, path, string(line)+"\n", src, func(w io.Writer, e *history.Event) error { return json.NewEncoder(w).Encode(e) })
}

// writeEDN stores the sends and deliveries of a synthetic history as Jepsen
// would have recorded them.
func writeEDN(tb testing.TB, path string, src synthetic) {
	tb.Helper()
	index := 0
	op := func(w io.Writer, e *history.Event, process int64, kind, function string, value any) error {
		index++
		_, err := fmt.Fprintf(w, "{:index %d, :time %d, :type :%s, :process %d, :f :%s, :value %v}\n", index-1, e.Time, kind, process, function, value)
		return err
	}
	kinds := map[history.Phase]string{history.Start: "invoke", history.OK: "ok"}
	writeFile(tb, path, "", src, func(w io.Writer, e *history.Event) error {
		switch e.Op {
		case history.Send:
			return op(w, e, e.Msg%syntheticBatch, kinds[e.Phase], "enqueue", e.Msg)
		case history.Deliver:
			if err := op(w, e, syntheticBatch, "invoke", "dequeue", "nil"); err != nil {
				return err
			}
			return op(w, e, syntheticBatch, "ok", "dequeue", e.Msg)
		case history.Drain:
			return op(w, e, syntheticBatch, kinds[e.Phase], "drain", "[]")
		default:
			return nil
		}
	})
}

func TestLongHistories(t *testing.T) {
	t.Parallel()
	for src, want := range map[synthetic]string{
		{messages: 20_000, every: 100}:                    "pass ack-lost*200",
		{messages: 20_000, every: 1}:                      "pass ack-lost*20000",
		{messages: 20_000, every: 9999, oneMessage: true}: "fail after-confirmed-ack*19990 early-redelivery*9",
	} {
		if got := digest(check(t, src, "")); got != want {
			t.Errorf("%+v: got %q, want %q", src, got, want)
		}
	}
}
