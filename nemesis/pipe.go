package nemesis

import (
	"slices"
	"time"

	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

const (
	// maxQueued is how much a pipe holds before the sender feels back-pressure,
	// as it would from a full TCP window.
	maxQueued = 1 << 20
	// maxChunk is the most that Toxiproxy's writer takes at once. It can drop
	// the tail of a longer chunk.
	maxChunk = 32 << 10
	// slicesPerSecond is how finely a bandwidth limit paces its bytes.
	slicesPerSecond = 50
)

// pipe carries one way of a connection and applies the link's faults to it.
// The link's mutex guards its fields.
type pipe struct {
	conn *connection
	way  wire.Way
	wake chan struct{}

	// unread holds units that have yet to be shown to a tap or a hold.
	unread []wire.Unit
	// showing says that one of those has the first of them.
	showing bool
	// forgeries counts the answers among them whose crossing has yet to go on.
	forgeries int
	queue     []parcel
	queued    int
	// nextSlice is when a bandwidth limit lets the next bytes go.
	nextSlice time.Time
	// ended says that the sender has closed; that is passed on after the queue.
	ended bool
	// mutedBy is the fault that made this pipe drop bytes. From then on it
	// passes nothing, not even the sender's close.
	mutedBy *effect
	closed  bool
}

// parcel is bytes in transit, and when latency lets them go.
type parcel struct {
	data []byte
	due  time.Time
}

func newPipe(c *connection, way wire.Way) *pipe {
	return &pipe{conn: c, way: way, wake: make(chan struct{}, 1)}
}

// run moves bytes from the stub's input to its output until the pipe is closed.
func (p *pipe) run(stub *toxics.ToxicStub) {
	mu := &p.conn.link.mu
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		mu.Lock()
		p.admitUnits()
		next, wait := p.next(time.Now())
		closed, listening := p.closed, !p.ended && p.queued < maxQueued && len(p.unread) == 0
		mu.Unlock()
		if closed {
			break
		}

		var (
			input  <-chan *stream.StreamChunk
			output chan<- *stream.StreamChunk
			alarm  <-chan time.Time
		)
		if listening {
			input = stub.Input
		}
		if len(next) > 0 {
			output = stub.Output
		} else if wait > 0 {
			timer.Reset(wait)
			alarm = timer.C
		}
		select {
		case chunk := <-input:
			p.receive(chunk)
		case output <- &stream.StreamChunk{Data: next}:
			mu.Lock()
			p.sent(len(next))
			mu.Unlock()
		case <-alarm:
		case <-p.wake:
		}
	}
	stub.Close()
	// Toxiproxy's reader ends only once its input is taken.
	for range stub.Input {
		continue
	}
	if p.way == wire.ToBroker {
		p.conn.clientGone.Store(true)
	}
}

// next returns the bytes that may go now, or else how long to wait for them;
// neither means until something changes.
func (p *pipe) next(now time.Time) ([]byte, time.Duration) {
	if p.closed || p.under(Partition) != nil {
		return nil, 0
	}
	if len(p.queue) == 0 {
		if p.ended && p.mutedBy == nil {
			// The sender is gone, so nothing can reach it the other way either.
			p.conn.close()
		}
		return nil, 0
	}
	head := p.queue[0]
	if wait := head.due.Sub(now); wait > 0 && p.under(Latency) != nil {
		return nil, wait
	}
	size := min(len(head.data), maxChunk)
	if limit := p.under(Bandwidth); limit != nil {
		if wait := p.nextSlice.Sub(now); wait > 0 {
			return nil, wait
		}
		size = min(size, max(limit.BytesPerSecond/slicesPerSecond, 1))
	}
	return head.data[:size], 0
}

// sent takes n bytes off the head of the queue.
func (p *pipe) sent(n int) {
	p.queued -= n
	if p.queue[0].data = p.queue[0].data[n:]; len(p.queue[0].data) == 0 {
		p.queue[0] = parcel{}
		p.queue = p.queue[1:]
	}
	if limit := p.under(Bandwidth); limit != nil {
		p.nextSlice = time.Now().Add(time.Duration(n) * time.Second / time.Duration(limit.BytesPerSecond))
	}
}

// receive takes in the sender's next bytes; nil is its close.
func (p *pipe) receive(chunk *stream.StreamChunk) {
	l, session := p.conn.link, p.conn.session
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case chunk == nil:
		if session != nil {
			p.admit(session.Flush(p.way))
		}
		if hole := p.under(BlackHole); hole != nil {
			p.mute(hole)
		}
		p.ended = true
	case session == nil:
		p.admit(chunk.Data)
	default:
		// A forged answer may have been put there since this chunk was taken.
		p.unread = append(p.unread, session.Split(p.way, chunk.Data)...)
		p.conn.noteLease()
	}
}

// admitUnits admits the unread units. It stops short of one that must be shown
// until the bytes ahead of it have left, so that a fault at that unit spares them.
func (p *pipe) admitUnits() {
	for ; len(p.unread) > 0 && !p.showing && p.forgeries == 0; p.unread = p.unread[1:] {
		unit := p.unread[0]
		if p.mustShow(unit) {
			if len(p.queue) == 0 || p.under(Partition) != nil {
				p.show(unit)
			}
			return
		}
		p.admit(unit.Bytes)
	}
}

// admit queues bytes, or drops them, as the faults on this way decide.
func (p *pipe) admit(data []byte) {
	if len(data) == 0 || p.closed {
		return
	}
	l := p.conn.link
	var delay time.Duration
	for _, e := range l.effects {
		if e.Kind == Cut || !e.Direction.covers(p.way) || (p.mutedBy != nil && p.mutedBy != e) {
			continue
		}
		e.hits++
		switch e.Kind {
		case BlackHole:
			p.mute(e)
		case Latency:
			delay += e.Delay + time.Duration((2*l.rng.Float64()-1)*float64(e.Jitter))
		}
	}
	if p.mutedBy != nil {
		return
	}
	next := parcel{data: slices.Clip(data)}
	if delay > 0 {
		next.due = time.Now().Add(delay)
	}
	p.enqueue(next)
}

// enqueue joins parcels that are due together, so that traffic which was cut
// into units does not take a system call for each.
func (p *pipe) enqueue(next parcel) {
	p.queued += len(next.data)
	if n := len(p.queue); n > 0 {
		if last := &p.queue[n-1]; last.due.Equal(next.due) && len(last.data)+len(next.data) <= maxChunk {
			last.data = append(last.data, next.data...)
			return
		}
	}
	p.queue = append(p.queue, next)
}

// under returns a fault of this kind that is on this way, if there is one.
func (p *pipe) under(kind Kind) *effect {
	effects := p.conn.link.effects
	if i := slices.IndexFunc(effects, func(e *effect) bool { return e.Kind == kind && e.Direction.covers(p.way) }); i >= 0 {
		return effects[i]
	}
	return nil
}

func (p *pipe) mute(by *effect) {
	if p.mutedBy == nil {
		p.mutedBy = by
	}
}

func (p *pipe) close() {
	p.closed = true
	p.wakeUp()
}

func (p *pipe) wakeUp() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}
