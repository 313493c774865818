//go:build integration

package runner

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
)

func TestSharedServerThatDiesPoisonsNoRun(t *testing.T) {
	t.Parallel()
	s, err := scenario.Parse("brief", []byte(`
broker: sqs
duration: 1s
queue: {lease: 1s}
producers: {count: 1, rate: 5, timeout: 1m}
consumers: {count: 1, timeout: 1m}
nemesis: {faults: [{kind: cut, at: 0s, on: ack-reply}]}`))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	pool := Pool{Logs: dir}
	expectPass := func(name string, shared bool) {
		summary, err := pool.Once(t.Context(), s, servers.Where{Runtime: servers.Native}, filepath.Join(dir, name))
		if err != nil || summary.Verdict != checkers.Pass || strings.Contains(summary.Text(), "was shared") != shared {
			t.Errorf("%s: %v\n%s", name, err, summary.Text())
		}
	}
	plan, err := Prepare(t.Context(), s, servers.Where{Runtime: servers.Native})
	if err != nil {
		t.Fatal(err)
	}
	doomed, err := pool.serverFor(t.Context(), plan.Host)
	if err != nil {
		t.Fatal(err)
	}
	if err := doomed.server.Nodes()[0].(servers.Process).Kill(t.Context()); err != nil {
		t.Error(err)
	}

	var running sync.WaitGroup
	running.Go(func() { expectPass("victim", false) })
	retired := func() bool {
		pool.mu.Lock()
		defer pool.mu.Unlock()
		return len(pool.notes) > 0
	}
	for deadline := time.Now().Add(3 * time.Minute); !retired() && time.Now().Before(deadline); {
		time.Sleep(50 * time.Millisecond)
	}
	running.Go(func() { expectPass("second", true) })
	running.Go(func() { expectPass("third", true) })
	running.Wait()
	if notes := pool.Close(); len(notes) != 1 || !strings.Contains(notes[0], "stopped answering") || len(pool.all) != 2 {
		t.Errorf("%d servers were shared, with the notes %q", len(pool.all), notes)
	}
}
