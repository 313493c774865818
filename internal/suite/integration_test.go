//go:build integration

package suite_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
)

func TestBundledScenariosOnNativeSQSServers(t *testing.T) {
	expectAllHeld(t, servers.Native, 4, all, "sqs-*")
}

func TestBundledScenariosOnNativeRabbitMQ(t *testing.T) {
	// The cluster scenarios take minutes, and run nightly.
	record := expectAllHeld(t, servers.Native, 3, func(s *scenario.Scenario) bool { return s.Server.Nodes <= 1 }, "rabbitmq-*")
	// Only the scenarios that hit its process start a server of their own.
	if shared, _ := filepath.Glob(filepath.Join(filepath.Dir(string(record.Cases[0].Folder)), "servers", "*")); len(shared) != 1 {
		t.Errorf("the shared servers are %q, want one", shared)
	}
}

// RabbitMQ sometimes leaves the old leader unable to deliver after the heal (see
// docs/runtimes.md), and then the run is rightly inconclusive. Either way, every
// acknowledged message must have been found.
func TestPartitionedClusterLosesNothing(t *testing.T) {
	s, err := scenario.Load("rabbitmq-cluster-partition")
	if err != nil {
		t.Fatal(err)
	}
	summary, err := runner.Once(t.Context(), s, servers.Where{Runtime: servers.Native}, filepath.Join(t.ArtifactDir(), "run"))
	if err != nil {
		t.Fatal(err)
	}
	wedged := summary.Verdict == checkers.Inconclusive && len(summary.Reasons) == 1 && strings.Contains(summary.Reasons[0], "the sentinel did not come back")
	if c := summary.Counts; (summary.Verdict != checkers.Pass && !wedged) || c.Lost+c.Undecided > 0 || summary.Faults[0].NewLeader == "" {
		t.Error(summary.Text())
	}
}

func TestBundledScenariosInDocker(t *testing.T) {
	expectAllHeld(t, servers.Docker, 2, func(s *scenario.Scenario) bool {
		s.Server.Image = servicestest.Image(t, s.Broker)
		return true
	}, "sqs-standard", "sqs-server-gone", "rabbitmq-quorum", "rabbitmq-no-confirms", "rabbitmq-transient")
}
