package nemesis

import (
	"testing"

	"github.com/oncecheck/oncecheck/history"
)

func TestEveryKindHasTheTargetOfItsFamily(t *testing.T) {
	targets := map[Family]history.Target{
		OnNetwork: history.OnLink, OnProtocol: history.OnLink, OnClient: history.OnClient, OnProcess: history.OnServer, OnCluster: history.OnServer,
	}
	for _, kind := range Kinds() {
		if got := new(Nemesis).describe(Fault{Kind: kind, Target: []string{"n1"}}).Target; got != targets[kind.Family()] {
			t.Errorf("%s acts on %q", kind, got)
		}
	}
	n := Nemesis{Stores: []string{"d1"}}
	if got := n.describe(Fault{Kind: Kill, Target: []string{"d1"}}).Target; got != history.OnStore {
		t.Errorf("the kill of a database acts on %q", got)
	}
}
