//go:build integration

package myth

import (
	"context"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/postgres"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/results"
)

// patient keeps a busy machine from timing out every step, which would leave the
// cut with no acknowledgement to aim at.
func patient(t trial) trial {
	return trial{t.label, t.scenario, func(s *scenario.Scenario) {
		t.adjust(s)
		s.Producers.Timeout, s.Consumers.Timeout = time.Minute, time.Minute
	}}
}

// The invariants of step 3, and none of its curves.
func TestBothDesignsSurviveACutOnSharedPostgres(t *testing.T) {
	cut := step{number: 3, measure: func(ctx context.Context, l *lab) error {
		all, err := l.startPostgres(ctx, "queue", "d1", "d2")
		if err != nil {
			return err
		}
		l.queue, l.databases = all[0], all[1:]
		if _, err := l.run(ctx, 2, patient(designs[0].cutOff(cuts[1])), patient(designs[1].cutOff(cuts[1]))); err != nil {
			return err
		}
		for _, server := range all {
			conn, err := postgres.Connect(ctx, server.Nodes()[0].Endpoint())
			if err != nil {
				return err
			}
			left, err := conn.Run(ctx, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
			l.find("The runs leave no table.", err == nil && conn.Close() == nil && len(left) == 0, "%v, %v", left, err)
		}
		return nil
	}}
	myth, err := Argument{Runtime: servers.Native, Folder: results.Folder(t.ArtifactDir())}.measure(t.Context(), []step{cut})
	if err != nil || myth.Verdict() != checkers.Pass || myth.Steps[0].Agreement != results.Agrees {
		t.Fatal(err, myth.Steps[0].Text())
	}
}
