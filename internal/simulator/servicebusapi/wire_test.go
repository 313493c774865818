package servicebusapi

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"net"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/oncecheck/oncecheck/internal/amqp10"
	"github.com/oncecheck/oncecheck/internal/simulator"
)

// A peer speaks in frames, to do what no SDK can be made to.
type peer struct {
	*rig
	net.Conn
	in    *bufio.Reader
	limit uint32
}

func (r *rig) dial(open amqp10.Open, window uint32) *peer {
	conn := must(net.Dial("tcp", r.addr))
	r.Cleanup(func() { conn.Close() })
	r.ok(conn.SetWriteDeadline(time.Now().Add(3 * patience)))
	p := &peer{r, conn, bufio.NewReader(conn), valueOr(open.MaxFrameSize, maxFrameSize)}
	must(conn.Write([]byte(amqp10.ProtocolAMQP)))
	p.say(&open, &amqp10.Begin{IncomingWindow: window})
	await[*amqp10.Begin](p)
	return p
}

func (p *peer) say(bodies ...amqp10.Composite) {
	for _, body := range bodies {
		p.sayFrame(amqp10.Frame{Body: body})
	}
}

// sayFrame leaves a failure to be noticed by what is read next.
func (p *peer) sayFrame(frame amqp10.Frame) { _, _ = p.Write(frame.Append(nil)) }

func (p *peer) read() amqp10.Frame {
	p.Helper()
	p.ok(p.SetReadDeadline(time.Now().Add(patience)))
	frame, err := amqp10.ReadFrame(p.in, p.limit)
	p.ok(err)
	return frame
}

// await skips to the next frame of a kind.
func await[T amqp10.Composite](p *peer) T {
	p.Helper()
	for {
		if body, ok := p.read().Body.(T); ok {
			return body
		}
	}
}

// transfers returns all that come before the answer to an echo.
func (p *peer) transfers(state amqp10.Flow) (frames []amqp10.Frame) {
	state.Echo = true
	p.say(&state)
	for {
		switch frame := p.read(); frame.Body.(type) {
		case *amqp10.Transfer:
			frames = append(frames, frame)
		case *amqp10.Flow:
			return frames
		}
	}
}

func receiving() *amqp10.Attach {
	return &amqp10.Attach{Name: "r", Receiver: true, ReceiverSettleMode: amqp10.ReceiveSecond, Source: &amqp10.Source{Address: "amqps://host/Q"}}
}

func anySession(timeout uint32) *amqp10.Attach {
	attach := receiving()
	attach.Source.Filter = amqp10.Map{{Key: sessionFilter}}
	attach.Properties = amqp10.Map{{Key: amqp10.Symbol("com.microsoft:timeout"), Value: timeout}}
	return attach
}

func sending(handle uint32) *amqp10.Attach {
	return &amqp10.Attach{Name: "s", Handle: handle, Target: &amqp10.Target{Address: "q"}}
}

func credit(delivered, n uint32) amqp10.Flow {
	return amqp10.Flow{IncomingWindow: window, Handle: new(uint32), DeliveryCount: &delivered, LinkCredit: &n}
}

func (p *peer) expectCondition(got *amqp10.Error, want amqp10.Symbol) {
	p.Helper()
	if got == nil || got.Condition != want {
		p.Errorf("got %v, want %s", got, want)
	}
}

func TestCreditAndDrain(t *testing.T) {
	r := newRig(t, Settings{})
	r.fill(5, 1)
	p := r.dial(amqp10.Open{}, window)
	p.say(receiving())
	// The second grant counts from before the client saw any message.
	for _, step := range []struct{ granted, want uint32 }{{2, 2}, {3, 1}, {1, 0}} {
		if got := len(p.transfers(credit(0, step.granted))); got != int(step.want) {
			t.Fatalf("a grant of %d brought %d messages, want %d", step.granted, got, step.want)
		}
	}
	p.transfers(credit(3, 10))
	drain := credit(5, 8)
	drain.Drain = true
	p.say(&drain)
	if done := await[*amqp10.Flow](p); !done.Drain || *done.LinkCredit != 0 || *done.DeliveryCount != 13 {
		t.Errorf("the drain ended with credit %d and count %d", *done.LinkCredit, *done.DeliveryCount)
	}
	r.fill(1, 1)
	r.expectCounts(simulator.Counts{Ready: 1, Leased: 5})

	p.say(&amqp10.Disposition{Receiver: true, First: 1, Last: new(uint32(math.MaxUint32)), Settled: true, State: new(amqp10.Accepted)})
	r.expectCounts(simulator.Counts{Ready: 1, Leased: 1})
}

func TestSessionWindowAndFrameSize(t *testing.T) {
	r := newRig(t, Settings{})
	r.fill(1, 2000)
	p := r.dial(amqp10.Open{MaxFrameSize: new(uint32(minFrameSize))}, 2)
	p.say(receiving())
	narrow := credit(0, 1)
	narrow.IncomingWindow = 2
	frames := p.transfers(narrow)
	if len(frames) != 2 {
		t.Fatalf("a window of 2 let %d frames through", len(frames))
	}
	p.say(&amqp10.Flow{NextIncomingID: new(uint32(2)), IncomingWindow: 100})
	frames = append(frames, p.transfers(amqp10.Flow{})...)
	var payload []byte
	for _, frame := range frames {
		payload = append(payload, frame.Payload...)
	}
	if m := must(amqp10.ParseMessage(payload)); len(m.Data[0]) != 2000 {
		t.Errorf("the body has %d bytes", len(m.Data[0]))
	}
}

func TestHeartbeats(t *testing.T) {
	p := newRig(t, Settings{}).dial(amqp10.Open{IdleTimeout: 40}, window)
	for range 3 {
		p.sayFrame(amqp10.Frame{})
		if frame := p.read(); frame.Body != nil {
			t.Fatalf("got %T, want a heartbeat", frame.Body)
		}
	}
}

func TestTransfersThatAreNotStored(t *testing.T) {
	r := newRig(t, Settings{})
	p := r.dial(amqp10.Open{}, window)
	p.say(sending(0))
	p.sayFrame(amqp10.Frame{Body: &amqp10.Transfer{DeliveryID: new(uint32(0)), More: true}, Payload: []byte("half")})
	p.say(&amqp10.Transfer{Aborted: true})

	p.sayFrame(amqp10.Frame{Body: &amqp10.Transfer{DeliveryID: new(uint32(1))}, Payload: []byte("no message")})
	p.expectCondition(await[*amqp10.Disposition](p).State.(*amqp10.Rejected).Error, decodeError)

	for i := range 10 {
		p.sayFrame(amqp10.Frame{Body: &amqp10.Transfer{DeliveryID: new(uint32(2)), More: i < 9}, Payload: make([]byte, 60_000)})
	}
	p.expectCondition(await[*amqp10.Disposition](p).State.(*amqp10.Rejected).Error, tooLarge)
	r.expectCounts(simulator.Counts{})
}

func TestWaitingForASession(t *testing.T) {
	r := newRig(t, Settings{RequiresSession: true, LockDuration: "PT1S"})
	p := r.dial(amqp10.Open{}, window)
	p.say(anySession(20))
	p.expectCondition(await[*amqp10.Detach](p).Error, timedOut)

	// A wait that is called off takes no session.
	p.say(&amqp10.Detach{Closed: true}, anySession(0), &amqp10.Detach{Closed: true})
	await[*amqp10.Detach](p)
	p.say(anySession(0), new(credit(0, 1)))
	must(r.queue().Send(simulator.Message{Group: "x"}))
	if got := await[*amqp10.Attach](p).Source.Filter.Get(string(sessionFilter)); got != "x" {
		t.Errorf("got session %v", got)
	}
	p.expectCondition(await[*amqp10.Detach](p).Error, sessionLockLost)
	r.expectCounts(simulator.Counts{Ready: 1})
}

func TestASessionStaysLockedOnlyIfItsConnectionIsLost(t *testing.T) {
	r := newRig(t, Settings{RequiresSession: true, LockDuration: "PT5M"})
	must(r.queue().Send(simulator.Message{Group: "x"}))
	take := func(wantEarlier uint32) *peer {
		p := r.dial(amqp10.Open{}, window)
		p.say(anySession(0), new(credit(0, 1)))
		frame := p.read()
		for len(frame.Payload) == 0 {
			frame = p.read()
		}
		if got := must(amqp10.ParseMessage(frame.Payload)).Header.DeliveryCount; got != wantEarlier {
			t.Fatalf("the message had %d earlier deliveries, want %d", got, wantEarlier)
		}
		return p
	}
	closing := take(0)
	closing.say(new(amqp10.Close))
	await[*amqp10.Close](closing)

	config := r.queue().Config()
	config.Lease = 2 * time.Second
	r.queue().Configure(config)
	began := time.Now()
	r.ok(take(0).Close())
	take(1)
	if waited := time.Since(began); waited < 2*time.Second {
		t.Errorf("the session was free after %v", waited)
	}
}

func TestARequestIsSettledBeforeItIsAnswered(t *testing.T) {
	for _, node := range []string{"q/$management", tokenNode} {
		t.Run(node, func(t *testing.T) {
			p := newRig(t, Settings{}).dial(amqp10.Open{}, window)
			replies, requests := receiving(), sending(1)
			replies.Source.Address, requests.Target = node, &amqp10.Target{Address: node}
			p.say(replies, requests, new(credit(0, 1)))
			request := amqp10.Message{ApplicationProperties: amqp10.Map{{Key: "operation", Value: "com.microsoft:peek-message"}}, Value: amqp10.Map{}}
			p.sayFrame(amqp10.Frame{Body: &amqp10.Transfer{Handle: 1, DeliveryID: new(uint32)}, Payload: request.Append(nil)})
			await[*amqp10.Disposition](p)
			await[*amqp10.Transfer](p)
		})
	}
}

func TestBadClientsAreCutOff(t *testing.T) {
	for name, test := range map[string]struct {
		act  func(*peer)
		want amqp10.Symbol
	}{
		"huge frame":     {func(p *peer) { must(p.Write([]byte{0, 1, 0, 1, 2, 0, 0, 0})) }, decodeError},
		"unknown handle": {func(p *peer) { p.say(&amqp10.Transfer{Handle: 9}) }, illegalState},
		"reused handle":  {func(p *peer) { p.say(sending(0), sending(0)) }, illegalState},
		"no session":     {func(p *peer) { p.sayFrame(amqp10.Frame{Channel: 1, Body: sending(0)}) }, illegalState},
		"sessions":       {func(p *peer) { p.sayFrame(amqp10.Frame{Channel: maxSessions, Body: new(amqp10.Begin)}) }, overLimit},
		"links": {func(p *peer) {
			for handle := range uint32(maxLinks) {
				p.say(sending(handle))
				await[*amqp10.Flow](p)
			}
			p.say(sending(maxLinks))
		}, overLimit},
		"unfinished transfers": {func(p *peer) {
			const part, parts = maxMessageSize / 8, maxBuffered/(maxMessageSize/8) + 1
			for i := range uint32(parts) {
				if i%8 == 0 {
					p.say(sending(i / 8))
				}
				p.sayFrame(amqp10.Frame{Body: &amqp10.Transfer{Handle: i / 8, DeliveryID: new(i / 8), More: true}, Payload: make([]byte, part)})
			}
		}, overLimit},
		"unsettled deliveries": {func(p *peer) {
			p.fill(maxUnsettled+1, 1)
			p.say(receiving(), new(credit(0, math.MaxUint32)))
		}, overLimit},
	} {
		t.Run(name, func(t *testing.T) {
			p := newRig(t, Settings{}).dial(amqp10.Open{}, window)
			test.act(p)
			p.expectCondition(await[*amqp10.Close](p).Error, test.want)
		})
	}
}

func TestStalledClientHoldsUpNobodyElse(t *testing.T) {
	r := newRig(t, Settings{})
	const n = 4000 // far more than a socket holds
	body := make([]byte, 64<<10)
	for range n {
		must(r.queue().Send(simulator.Message{Body: body}))
	}
	stalled := r.dial(amqp10.Open{}, window)
	stalled.say(receiving(), new(credit(0, n)))
	await[*amqp10.Transfer](stalled)

	r.ok(r.send(text("a")))
	receiver := r.receiver(azservicebus.ReceiverOptions{})
	r.ok(receiver.CompleteMessage(r.ctx, r.expect(receiver, string(body), 1), nil))
	if leased := r.queue().Counts().Leased; leased > n/2 {
		t.Errorf("%d messages were taken for a client that reads nothing", leased)
	}
}

// No input may crash or hang a connection, or lose count of it.
func FuzzConnection(f *testing.F) {
	message := (&amqp10.Message{Data: [][]byte{{1}}, Properties: amqp10.Properties{GroupID: "g"}}).Append(nil)
	request := (&amqp10.Message{
		ApplicationProperties: amqp10.Map{{Key: "operation", Value: "com.microsoft:peek-message"}},
		Value:                 amqp10.Map{{Key: "message-count", Value: int32(2)}},
	}).Append(nil)
	replies, requests := receiving(), sending(1)
	replies.Source.Address, requests.Target = "q/$management", &amqp10.Target{Address: "q/$management"}
	bySession, toSession := anySession(0), sending(1)
	bySession.Source.Address, toSession.Target = "s", &amqp10.Target{Address: "s"}
	for _, seed := range []struct {
		from, to *amqp10.Attach
		payload  []byte
	}{{receiving(), sending(1), message}, {bySession, toSession, message}, {replies, requests, request}} {
		stream := []byte(amqp10.ProtocolAMQP)
		for _, frame := range []amqp10.Frame{
			{Body: new(amqp10.Open)}, {Body: new(amqp10.Begin)}, {Body: seed.to},
			{Body: seed.from}, {Body: &amqp10.Transfer{Handle: 1, DeliveryID: new(uint32)}, Payload: seed.payload},
			{Body: new(credit(0, 5))}, {Body: &amqp10.Disposition{Receiver: true, State: new(amqp10.Modified)}},
			{Body: new(amqp10.Detach)}, {Body: new(amqp10.End)},
		} {
			stream = frame.Append(stream)
		}
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		broker := must(simulator.New(simulator.Options{}))
		queues := map[string]Settings{"q": {}, "s": {RequiresSession: true}}
		for name, settings := range queues {
			must(0, CreateQueue(broker, name, settings))
		}
		server := New(broker)
		server.serveAMQP(scripted{Reader: bytes.NewReader(input)})
		if open := server.open.Load(); open != 0 {
			t.Errorf("%d connections count as open", open)
		}
	})
}

// scripted is a client that says its piece and ignores the answers.
type scripted struct {
	net.Conn
	io.Reader
}

func (s scripted) Read(p []byte) (int, error)     { return s.Reader.Read(p) }
func (scripted) Write(p []byte) (int, error)      { return len(p), nil }
func (scripted) Close() error                     { return nil }
func (scripted) SetReadDeadline(time.Time) error  { return nil }
func (scripted) SetWriteDeadline(time.Time) error { return nil }
