package nemesis

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	// soon bounds what must happen, and a while is how long what must not is watched.
	soon   = 20 * time.Second
	aWhile = 150 * time.Millisecond
)

// bench is a network whose proxies lead to one listener.
type bench struct {
	*Network
	t        *testing.T
	listener net.Listener
	proxies  map[string]string
}

func newBench(t *testing.T, newSession func() wire.Session, names ...string) *bench {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	b := &bench{Network: NewNetwork(1), t: t, listener: listener, proxies: map[string]string{}}
	t.Cleanup(func() {
		b.Close()
		listener.Close()
	})
	for _, name := range names {
		b.proxies[name], err = b.Route(name, listener.Addr().String(), newSession)
		must(t, err)
	}
	return b
}

// connect returns both ends of a connection that has carried a byte.
func (b *bench) connect(name string) (client, broker net.Conn) {
	b.t.Helper()
	client, broker = b.dial(name)
	write(b.t, client, "\n")
	expect(b.t, broker, "\n")
	return client, broker
}

func (b *bench) dial(name string) (client, broker net.Conn) {
	b.t.Helper()
	client, err := net.Dial("tcp", b.proxies[name])
	must(b.t, err)
	broker, err = b.listener.Accept()
	must(b.t, err)
	b.t.Cleanup(func() {
		client.Close()
		broker.Close()
	})
	return client, broker
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(conn, text)
	must(t, err)
}

func expect(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	must(t, conn.SetReadDeadline(time.Now().Add(soon)))
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		t.Fatalf("read %q, %v; want %q", got, err, want)
	}
}

func expectSilence(t *testing.T, conn net.Conn) {
	t.Helper()
	must(t, conn.SetReadDeadline(time.Now().Add(aWhile)))
	if n, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("read %d bytes, %v; want silence", n, err)
	}
}

func expectClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	must(t, conn.SetReadDeadline(time.Now().Add(soon)))
	if n, err := conn.Read(make([]byte, 1)); n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("read %d bytes, %v; want a closed connection", n, err)
	}
}

// awaitHit waits until a fault on the named link has touched something.
func (b *bench) awaitHit(name string) {
	b.t.Helper()
	l := b.named([]string{name})[0]
	for deadline := time.Now().Add(soon); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		l.mu.Lock()
		hit := l.effects[0].hits > 0
		l.mu.Unlock()
		if hit {
			return
		}
	}
	b.t.Fatal("the fault hit nothing")
}

func TestPartitionHoldsBytesAndCloseUntilTheHeal(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, "c1", "c2")
	client, broker := b.connect("c1")
	spared, sparedBroker := b.connect("c2")

	heal := b.impair(Fault{Kind: Partition}, []string{"c1"})
	write(t, client, "held")
	client.Close()
	write(t, spared, "free")
	expect(t, sparedBroker, "free")
	b.awaitHit("c1")
	expectSilence(t, broker)

	if hit := heal(); len(hit) != 1 || hit["c1"] == 0 {
		t.Errorf("hits = %v, want some on c1 alone", hit)
	}
	expect(t, broker, "held")
	expectClosed(t, broker)
}

func TestOneWayFaultsSpareTheOtherWay(t *testing.T) {
	t.Parallel()
	for _, fault := range []Fault{{Kind: Partition}, {Kind: BlackHole}, {Kind: Latency, Delay: time.Hour}} {
		for _, fault.Direction = range []Direction{ToBroker, ToClient} {
			fault := fault
			t.Run(string(fault.Kind)+" "+string(fault.Direction), func(t *testing.T) {
				t.Parallel()
				b := newBench(t, nil, "c1")
				from, to := b.connect("c1")
				if fault.Direction == ToClient {
					from, to = to, from
				}
				heal := b.impair(fault, []string{"c1"})
				write(t, from, "hit")
				write(t, to, "spared")
				expect(t, from, "spared")
				b.awaitHit("c1")
				expectSilence(t, to)
				heal()
				if fault.Kind == BlackHole {
					expectClosed(t, to)
					expectClosed(t, from)
				} else {
					expect(t, to, "hit")
				}
			})
		}
	}
}

func TestFaultThatTouchesNothingSaysSoAndHarmsNothing(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, "c1")
	client, broker := b.connect("c1")
	if hit := b.impair(Fault{Kind: BlackHole}, []string{"c1"})(); len(hit) != 0 {
		t.Errorf("hits = %v, want none", hit)
	}
	write(t, client, "alive")
	expect(t, broker, "alive")
}

func TestCutClosesAndRefusesUntilTheHeal(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, "c1")
	client, broker := b.connect("c1")
	heal := b.impair(Fault{Kind: Cut}, []string{"c1"})
	expectClosed(t, client)
	expectClosed(t, broker)
	refused, _ := b.dial("c1")
	expectClosed(t, refused)
	if hit := heal(); hit["c1"] != 2 {
		t.Errorf("hits = %v, want 2", hit)
	}
	b.connect("c1")
}

func TestOneWayCutLeavesTheOtherPeerHalfOpen(t *testing.T) {
	t.Parallel()
	for _, direction := range []Direction{ToBroker, ToClient} {
		b := newBench(t, nil, "c1")
		unaware, told := b.connect("c1")
		if direction == ToClient {
			unaware, told = told, unaware
		}
		heal := b.impair(Fault{Kind: Cut, Direction: direction}, []string{"c1"})
		expectClosed(t, told)
		write(t, unaware, "anyone?")
		expectSilence(t, unaware)
		heal()
		expectClosed(t, unaware)
	}
}

func TestLatencyAndBandwidthSlowBytesButKeepThem(t *testing.T) {
	t.Parallel()
	payload := string(make([]byte, 400))
	for _, fault := range []Fault{
		{Kind: Latency, Delay: 300 * time.Millisecond, Jitter: 100 * time.Millisecond},
		{Kind: Bandwidth, BytesPerSecond: 1500},
	} {
		b := newBench(t, nil, "c1")
		client, broker := b.connect("c1")
		heal := b.impair(fault, []string{"c1"})
		began := time.Now()
		write(t, client, payload)
		expect(t, broker, payload)
		if took := time.Since(began); took < 200*time.Millisecond {
			t.Errorf("%s let the bytes through in %v", fault.Kind, took)
		}
		if heal()["c1"] == 0 {
			t.Errorf("%s counted no hit", fault.Kind)
		}
	}
}

func TestHealAndCloseDoNotWaitForAStalledReceiver(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, "c1")
	client, _ := b.connect("c1")
	for full := false; !full; {
		must(t, client.SetWriteDeadline(time.Now().Add(aWhile)))
		_, err := client.Write(make([]byte, 1<<20))
		full = err != nil
	}
	b.impair(Fault{Kind: Latency, Delay: time.Second}, []string{"c1"})()
	b.Close()
	expectClosed(t, client)
}

func TestLargeUnitsPassWhole(t *testing.T) {
	t.Parallel()
	b := newBench(t, newLineSession, "c1")
	client, broker := b.connect("c1")
	lines := strings.Repeat(strings.Repeat("0123456789", 15_000)+"\n", 100)
	heal := b.impair(Fault{Kind: Partition}, []string{"c1"})
	go func() { _, _ = io.WriteString(client, lines) }()
	b.awaitHit("c1")
	time.Sleep(aWhile)
	heal()
	must(t, broker.SetReadDeadline(time.Now().Add(soon)))
	got := make([]byte, len(lines))
	if n, err := io.ReadFull(broker, got); err != nil || string(got) != lines {
		t.Errorf("read %d of %d bytes, %v; or they differ", n, len(lines), err)
	}
}

// Each connection counts up from zero and the far end echoes it, so a gap, a
// repeat or a swap in either way shows as a wrong number.
func TestThousandSwitchesUnderLoadCorruptNoStream(t *testing.T) {
	t.Parallel()
	names := []string{"c1", "c2", "c3"}
	b := newBench(t, newLineSession, names...)
	var peers sync.WaitGroup
	go func() {
		for {
			conn, err := b.listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	var stop atomic.Bool
	var echoed, connections atomic.Int64
	for _, name := range names {
		peers.Go(func() {
			for !stop.Load() {
				if conn, err := net.Dial("tcp", b.proxies[name]); err == nil {
					connections.Add(1)
					echoed.Add(countThrough(t, conn))
				}
			}
		})
	}

	rng := newRand(1)
	var heals []func() map[string]int
	hits := 0
	for range 1000 {
		fault := Fault{
			Kind: families[OnNetwork][rng.IntN(len(families[OnNetwork]))], Direction: Directions()[rng.IntN(3)],
			Delay: time.Millisecond, Jitter: time.Millisecond, BytesPerSecond: 20_000,
		}
		heals = append(heals, b.impair(fault, []string{names[rng.IntN(len(names))]}))
		time.Sleep(time.Millisecond)
		for ; len(heals) > rng.IntN(3); heals = heals[1:] {
			hits += len(heals[0]())
		}
	}
	stop.Store(true)
	b.Close()
	peers.Wait()
	if hits < 100 || connections.Load() < 20 || echoed.Load() < 1000 {
		t.Errorf("too little happened to show anything: %d faults hit, %d connections, %d values", hits, connections.Load(), echoed.Load())
	}
}

func countThrough(t *testing.T, conn net.Conn) (echoed int64) {
	defer conn.Close()
	go func() {
		for next := uint64(0); ; time.Sleep(100 * time.Microsecond) {
			var burst []byte
			for range 50 {
				burst = binary.BigEndian.AppendUint64(burst, next)
				next++
			}
			if _, err := conn.Write(burst); err != nil {
				return
			}
		}
	}()
	for reader := bufio.NewReader(conn); ; echoed++ {
		var got int64
		if binary.Read(reader, binary.BigEndian, &got) != nil {
			return echoed
		}
		if got != echoed {
			t.Errorf("value %d of a stream came back as %d", echoed, got)
			return echoed
		}
	}
}
