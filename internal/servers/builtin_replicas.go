package servers

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

// checkReplicas refuses the replica model where its races would break a promise
// of the real service, which must therefore work in some other way.
func checkReplicas(spec Spec) error {
	if spec.Replicas == nil {
		return nil
	}
	if key, err := spec.Replicas.Check(); err != nil {
		return BadSpec("server.replicas."+key, "%v", err)
	}
	if contract := spec.Queue.Contract; contract.ExclusiveLease || contract.AutoAck {
		return BadSpec("server.replicas", "this queue promises each message to one consumer at a time, "+
			"which masters that claim on their own cannot keep; only a standard SQS queue can have them")
	}
	return nil
}

// replicaSet is the simulator's replicas as a [Cluster].
type replicaSet struct {
	model *simulator.Broker
	names []string
}

func (replicaSet) Leader(context.Context) (string, error) {
	return "", errors.New("every replica is a master, so there is no leader: target a node")
}

// AwaitWhole returns once every replica has heard all that the others have done.
func (r replicaSet) AwaitWhole(ctx context.Context) error {
	return Retry(ctx, func(context.Context) error {
		if !r.model.Converged() {
			return errors.New("the replicas still have news for one another")
		}
		return nil
	})
}

// ImpairLink lets the nemesis at the links between replicas, which are part of
// the model. It returns nil for any other cluster, whose links are proxies.
func (c clustered) ImpairLink(from, to string, delay time.Duration) (heal func() int) {
	r, ok := c.Cluster.(replicaSet)
	if !ok {
		return nil
	}
	return r.model.ImpairLink(slices.Index(r.names, from), slices.Index(r.names, to), delay)
}
