package history

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func everyField() Event {
	return Event{
		Time: 20, Op: Inject, Phase: Unknown, Client: "c1", Msg: 1 << 62, Attempt: 2, Group: "g", Seq: 3, Due: 4,
		Label: "<\"é\n\x00\u2028>", Delivery: 5, Since: 1, Copy: 7, Count: 8, Corrupt: true, Dead: true, Reason: "r", Remaining: 9,
		Fault: &Fault{ID: 1, Kind: "cut", Traits: Traits{Target: OnLink, Refuses: true}, Clients: []string{"c1"}, Direction: "both", Detail: "±", Hits: 2, Hit: map[string]int{"c1": 2}},
		Error: "e", Case: 6, Key: "k",
	}
}

func mustClose(t *testing.T, r *Recorder) {
	t.Helper()
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
}

// The decoder names each key itself, so a new field must be added to it too.
func TestEveryFieldSurvives(t *testing.T) {
	for field, value := range reflect.ValueOf(everyField()).Fields() {
		// Only other operations take these two, which have a test of their own.
		if value.IsZero() && field.Name != "Destination" && field.Name != "To" {
			t.Errorf("everyField does not set %s", field.Name)
		}
	}
	for _, name := range fileNames {
		path := filepath.Join(t.TempDir(), name)
		head := Header{
			Run: "r", Seed: 1<<64 - 1, Started: time.Unix(1e9, 5).UTC(), Server: Server{Name: "s"},
			Guarantee: AtMostOnce, Destinations: []Destination{{Contract: Contract{Lease: time.Second, Ordered: true}}},
		}
		r := must(Create(path, head))
		time.Sleep(time.Millisecond) // so that "since" is in the past on a coarse clock
		event, want := everyField(), everyField()
		want.Time = r.Record(event, event)
		event.Fault.Hit["c1"], event.Fault.Clients[0], event.Fault.ID = 0, "changed", 9
		mustClose(t, r)

		head.Format, head.Version = Format, Version
		if diff := cmp.Diff(Memory{head, []Event{want, want}}, must(load(path))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if compressed := must(os.ReadFile(path))[0] != '{'; compressed != strings.HasSuffix(name, ".zst") {
			t.Errorf("%s: compressed is %v", name, compressed)
		}
	}
}

func TestConcurrentRecordsAreAllKeptInOrder(t *testing.T) {
	t.Parallel()
	const clients, each = 8, maxPending / 2
	path := filepath.Join(t.TempDir(), "h.zst")
	r := must(Create(path, Header{}))
	var running sync.WaitGroup
	for client := range clients {
		running.Go(func() {
			for msg := range int64(each) {
				r.Record(Event{Op: Deliver, Client: fmt.Sprint(client), Msg: msg + 1, Since: r.At(time.Now())})
			}
		})
	}
	running.Wait()
	mustClose(t, r)

	events, last := must(load(path)).Events, map[string]int64{}
	for _, e := range events {
		if last[e.Client]++; e.Msg != last[e.Client] {
			t.Fatalf("got %+v, want message %d", e, last[e.Client])
		}
	}
	if len(events) != clients*each {
		t.Errorf("got %d events, want %d", len(events), clients*each)
	}
}

func TestEventsReachTheFileWithoutClose(t *testing.T) {
	t.Parallel()
	for _, name := range fileNames {
		path := filepath.Join(t.TempDir(), name)
		r := must(Create(path, Header{}))
		r.Record(Event{Op: Deliver})
		for deadline := time.Now().Add(time.Minute); len(must(load(path)).Events) == 0; time.Sleep(flushInterval / 4) {
			if time.Now().After(deadline) {
				t.Fatalf("%s was never flushed", name)
			}
		}
		mustClose(t, r)
	}
}

func TestCreateNeverOverwrites(t *testing.T) {
	path := writeFile(t, "precious")
	if _, err := Create(path, Header{}); !errors.Is(err, fs.ErrExist) || string(must(os.ReadFile(path))) != "precious" {
		t.Errorf("got %v", err)
	}
}

func TestLongTextIsClipped(t *testing.T) {
	path, long := filepath.Join(t.TempDir(), "h"), "x"+strings.Repeat("é", MaxLine)
	r := must(Create(path, Header{}))
	r.Record(Event{Op: Inject, Phase: Fail, Label: long, Reason: long, Error: long, Fault: &Fault{ID: 1, Kind: "cut", Traits: Traits{Target: OnLink, Refuses: true}, Detail: long}})
	mustClose(t, r)
	e := must(load(path)).Events[0]
	for _, text := range []string{e.Label, e.Reason, e.Error, e.Fault.Detail} {
		if !strings.HasSuffix(text, "é…") || utf8.RuneCountInString(text) > maxText {
			t.Errorf("got %d bytes: %.20q", len(text), text)
		}
	}
}

func TestAnUnreadableEventIsNeverWritten(t *testing.T) {
	for want, events := range map[string][]Event{
		`needs "msg"`:    {{Op: Deliver}, {Op: Send, Phase: OK}},
		"follow":         {{Op: End, Phase: OK}, {Op: Deliver}},
		"limit of 1 MiB": {{Op: Deliver}, {Op: Deliver, Client: strings.Repeat("c", MaxLine)}},
	} {
		path := filepath.Join(t.TempDir(), "h")
		r := must(Create(path, Header{}))
		r.Record(events...)
		if err := r.Close(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if got := must(load(path)).Events; len(got) != 1 {
			t.Errorf("%s: got %+v", want, got)
		}
	}
}

var errFull = errors.New("no space left")

// fullDisk takes the header. Its next write stalls until released, and fails.
type fullDisk struct {
	hasHeader bool
	release   chan struct{}
}

func (d *fullDisk) Write(p []byte) (int, error) {
	if !d.hasHeader {
		d.hasHeader = true
		return len(p), nil
	}
	<-d.release
	return 0, errFull
}

func (d *fullDisk) Close() error { return nil }

func TestAStalledDiskHoldsRecordBackUntilItFails(t *testing.T) {
	t.Parallel()
	disk := &fullDisk{release: make(chan struct{})}
	r := startRecorder(must(newWriter(disk, false, Header{})))
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		recordTraffic(r, maxPending)
	}()
	select {
	case <-finished:
		t.Error("Record buffered without bound")
	case <-time.After(300 * time.Millisecond):
	}
	close(disk.release)
	<-r.Failed()
	<-finished
	for range 2 {
		if err := r.Close(); !errors.Is(err, errFull) {
			t.Errorf("Close gave %v", err)
		}
	}
}

func TestAt(t *testing.T) {
	r := must(Create(filepath.Join(t.TempDir(), "h"), Header{}))
	defer mustClose(t, r)
	before := time.Now()
	if at := r.Record(); at < r.At(before) || at > r.At(time.Now()) || r.At(before.Add(-time.Hour)) != 0 {
		t.Errorf("Record gave %v, and At %v just before", at, r.At(before))
	}
}
