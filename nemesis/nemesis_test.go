package nemesis

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// lineSession reads a protocol in which each line is a unit, named by its point.
type lineSession struct{ rest [2][]byte }

func newLineSession() wire.Session { return new(lineSession) }

func (s *lineSession) Split(way wire.Way, data []byte) (units []wire.Unit) {
	data = append(s.rest[way], data...)
	whole := bytes.LastIndexByte(data, '\n') + 1
	s.rest[way] = bytes.Clone(data[whole:])
	for line := range bytes.Lines(data[:whole]) {
		point, _, _ := strings.Cut(string(line), " ")
		units = append(units, wire.Unit{Bytes: line, Point: wire.Point(point)})
	}
	return units
}

func (s *lineSession) Flush(way wire.Way) []byte { return s.rest[way] }

func (s *lineSession) Tamper(wire.Unit, wire.Tampering) ([2][]byte, bool) {
	return [2][]byte{wire.ToClient: []byte("busy\n")}, true
}

// journal notes both the recorded faults and what is done to processes.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) note(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, fmt.Sprintf(format, args...))
}

func (j *journal) Record(events ...history.Event) time.Duration {
	for _, e := range events {
		j.note("%s %s %v %v", e.Fault.Kind, e.Phase, e.Fault.Clients, e.Fault.Hit)
	}
	return 0
}

func (j *journal) expect(t *testing.T, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, j.lines); diff != "" {
		t.Errorf("journal (-want +got):\n%s", diff)
	}
}

type notedProcess struct {
	*journal
	startErr error
}

func (p notedProcess) Kill(context.Context) error     { p.note("killed"); return nil }
func (p notedProcess) Shutdown(context.Context) error { p.note("shut down"); return nil }
func (p notedProcess) Start(context.Context) error    { p.note("started"); return p.startErr }
func (p notedProcess) Pause(context.Context) error    { p.note("paused"); return nil }
func (p notedProcess) Resume(context.Context) error   { p.note("resumed"); return nil }

func at(ms time.Duration) *time.Duration { return new(ms * time.Millisecond) }

// runAimed starts one aimed fault and returns once it waits for its instant.
func runAimed(t *testing.T, fault Fault) (client, broker net.Conn, finish func() *journal) {
	b := newBench(t, newLineSession, "c1", "c2")
	client, broker = b.connect("c2")
	j := new(journal)
	n := &Nemesis{Recorder: j, Network: b.Network}
	fault.At, fault.Target = at(0), []string{"c1", "c2"}
	done := make(chan error, 1)
	go func() { done <- n.Run(t.Context(), Schedule{fault}, 0) }()
	for !b.Waiting() {
		time.Sleep(time.Millisecond)
	}
	return client, broker, func() *journal {
		must(t, <-done)
		return j
	}
}

func TestAimedFaultTakesTheNthUnitOfTheClientThatSentIt(t *testing.T) {
	t.Parallel()
	client, broker, finish := runAimed(t, Fault{Kind: BlackHole, For: aWhile, On: wire.Ack, Nth: 2})
	write(t, client, "ack 1\nsend 1\nack 2\n")
	expect(t, broker, "ack 1\nsend 1\n")
	expectClosed(t, broker)
	finish().expect(t, "black-hole start [c2] map[]", "black-hole ok [c2] map[c2:1]")
}

func TestAimedCutSparesWhatCameBefore(t *testing.T) {
	t.Parallel()
	client, broker, finish := runAimed(t, Fault{Kind: Cut, On: wire.Ack})
	write(t, client, "send 1\nack 1\n")
	expect(t, broker, "send 1\n")
	expectClosed(t, broker)
	finish().expect(t, "cut start [c2] map[]", "cut ok [c2] map[c2:1]")
}

func TestProtocolFaultAnswersInTheBrokersPlace(t *testing.T) {
	t.Parallel()
	client, broker, finish := runAimed(t, Fault{Kind: Throttle, On: wire.Send})
	write(t, client, "send 1\nsend 2\n")
	expect(t, client, "busy\n")
	expect(t, broker, "send 2\n")
	finish().expect(t, "throttle start [c2] map[]", "throttle ok [c2] map[c2:1]")
}

func TestAimedFaultWhoseInstantNeverComesHasNoHits(t *testing.T) {
	t.Parallel()
	_, _, finish := runAimed(t, Fault{Kind: Cut, On: wire.Ack})
	finish().expect(t, "cut start [c1 c2] map[]", "cut ok [c1 c2] map[]")
}

func TestOtherFaultsAreHealedWhileAnAimedOneWaits(t *testing.T) {
	t.Parallel()
	b := newBench(t, newLineSession, "c1")
	client, broker := b.connect("c1")
	j, c1 := new(journal), []string{"c1"}
	go func() {
		_, _ = broker.Read(make([]byte, 10))
		for err := error(nil); err == nil; time.Sleep(10 * time.Millisecond) {
			_, err = broker.Write([]byte("delivery 1\n"))
		}
	}()
	go func() {
		for !b.Waiting() {
			time.Sleep(time.Millisecond)
		}
		_, _ = client.Write([]byte("poll\n"))
	}()
	// The delivery can come only once the partition has let the poll through.
	must(t, (&Nemesis{Recorder: j, Network: b.Network}).Run(t.Context(), Schedule{
		{Kind: Partition, At: at(0), For: time.Second, Target: c1}, {Kind: Cut, At: at(1), On: wire.Delivery, Target: c1},
	}, 0))
	j.expect(t, "partition start [c1] map[]", "partition ok [c1] map[c1:1]", "cut start [c1] map[]", "cut ok [c1] map[c1:1]")
}

func TestProcessFaults(t *testing.T) {
	t.Parallel()
	n1 := []string{"n1"}
	for name, test := range map[string]struct {
		schedule Schedule
		startErr error
		want     []string
	}{
		"each is recorded around the act": {
			schedule: Schedule{{Kind: Restart, At: at(0), Target: n1}, {Kind: Pause, At: at(1), For: time.Millisecond, Target: n1}},
			want: []string{
				"restart start [] map[]", "shut down", "started", "restart ok [] map[n1:1]",
				"pause start [] map[]", "paused", "resumed", "pause ok [] map[n1:1]",
			},
		},
		"a node left down is not healed, nor started by a later fault": {
			schedule: Schedule{{Kind: Kill, At: at(0), Permanent: true, Target: n1}, {Kind: Kill, At: at(1), Target: n1}},
			want:     []string{"kill start [] map[]", "killed", "kill unknown [] map[n1:1]", "kill start [] map[]", "kill ok [] map[]"},
		},
		"a node that does not come back ends the schedule": {
			schedule: Schedule{{Kind: Kill, At: at(0), Target: n1}, {Kind: Kill, At: at(1), Target: n1}},
			startErr: errors.New("no such luck"),
			want:     []string{"kill start [] map[]", "killed", "started", "kill unknown [] map[n1:1]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := new(journal)
			n := &Nemesis{Recorder: j, Processes: map[string]Process{"n1": notedProcess{j, test.startErr}}}
			if err := n.Run(t.Context(), test.schedule, 0); !errors.Is(err, test.startErr) {
				t.Errorf("Run: %v, want %v", err, test.startErr)
			}
			j.expect(t, test.want...)
		})
	}
}

func TestInterruptHealsAtOnce(t *testing.T) {
	t.Parallel()
	j := new(journal)
	n := &Nemesis{Recorder: j, Processes: map[string]Process{"n1": notedProcess{journal: j}}}
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	err := n.Run(ctx, Schedule{{Kind: Pause, At: at(0), For: time.Hour, Target: []string{"n1"}}, {Kind: Kill, At: new(time.Hour)}}, time.Hour)
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Run: %v, want the context's error", err)
	}
	j.expect(t, "pause start [] map[]", "paused", "resumed", "pause ok [] map[n1:1]")
}

// notedLinks is a cluster whose links are part of a model.
type notedLinks struct {
	Cluster
	*journal
}

func (c notedLinks) ImpairLink(from, to string, delay time.Duration) func() int {
	c.note("%s %v", nodeLink(from, to), delay)
	return func() int { return 1 }
}

func TestImpairedLinks(t *testing.T) {
	for _, test := range []struct {
		fault Fault
		want  []string
	}{
		{Fault{Kind: Split, Target: []string{"n1", "n2"}}, []string{"n1→n3 0s", "n2→n3 0s", "n3→n1 0s", "n3→n2 0s"}},
		{Fault{Kind: Bridge, Target: []string{"n2"}}, []string{"n1→n3 0s", "n3→n1 0s"}},
		{Fault{Kind: Lag, Target: []string{"n2"}, Delay: time.Second}, []string{"n1→n2 1s", "n2→n1 1s", "n2→n3 1s", "n3→n2 1s"}},
	} {
		links := notedLinks{journal: new(journal)}
		n := &Nemesis{Cast: Cast{Nodes: []string{"n1", "n2", "n3"}}, Cluster: links}
		if hits := n.impairLinks(test.fault)(); len(hits) != len(test.want) {
			t.Errorf("%s hit %v", test.fault.Kind, hits)
		}
		links.expect(t, test.want...)
	}
}

func TestLagDelaysTheProxiesBetweenNodes(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil, nodeLink("n1", "n2"))
	from, to := b.connect(nodeLink("n1", "n2"))
	n := &Nemesis{Cast: Cast{Nodes: []string{"n1", "n2"}}, Network: b.Network}
	heal, began := n.impairLinks(Fault{Kind: Lag, Target: []string{"n2"}, Delay: aWhile}), time.Now()
	write(t, from, "news\n")
	expect(t, to, "news\n")
	if took, hits := time.Since(began), heal(); took < aWhile || hits["n1→n2"] != 1 {
		t.Errorf("it took %v and hit %v", took, hits)
	}
}
