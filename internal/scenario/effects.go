package scenario

import (
	"cmp"
	"slices"

	"github.com/oncecheck/oncecheck/adapters/pgqueue"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/workloads"
)

const (
	maxDatabases = 4
	// maxPostgresClients leaves room, under the server's limit of 500, for the
	// connections that faults leave half open.
	maxPostgresClients = 200
)

func (r *Resolved) resolveEffects() error {
	e := &r.Effects
	if err := cmp.Or(
		chooseIfSet(r, "effects.commit", "commit policy", &e.Commit, workloads.CommitPolicies()),
		chooseIfSet(r, "effects.store", "store", &e.Store, workloads.Stores()),
	); err != nil {
		return err
	}
	if r.Broker == servers.Postgres {
		if err := within(r, "producers.count", r.Producers.Count, 1, maxPostgresClients); err != nil {
			return err
		}
	}
	if r.Broker == servers.Postgres || e.Store == workloads.Postgres {
		if err := within(r, "consumers.count", r.Consumers.Count, 0, maxPostgresClients); err != nil {
			return err
		}
	}
	transactional := r.Broker == servers.Postgres && r.Settings.Type == pgqueue.Transactional
	switch {
	case r.Expect.Recovery && e.Commit != workloads.TwoPhase:
		return r.Errorf("expect.recovery", "only a two-phase commit leaves transactions in doubt")
	case e.Commit == "" && (e.Store != "" || e.Databases != 0):
		return r.Errorf("effects.commit", "say how the rows are committed: one of %v", workloads.CommitPolicies())
	case e.Commit == "":
		return nil
	case e.Commit == workloads.TwoPhase && !transactional:
		return r.Errorf("effects.commit", "only a transactional queue, of the broker %s, can take part in a two-phase commit", servers.Postgres)
	case e.Commit == workloads.TwoPhase && e.Store == workloads.SQLite:
		return r.Errorf("effects.store", "SQLite cannot take part in a two-phase commit")
	case e.Commit == workloads.Inbox && e.HTTP:
		return r.Errorf("effects.http", "an inbox guards only what is in its own transaction, and an HTTP call is not; use another effects.commit")
	case (e.Commit == workloads.TwoPhase || e.Commit == workloads.IfAcked) && r.Consumers.Ack != workloads.AckAfter:
		return r.Errorf("consumers.ack", "with effects.commit %s, the acknowledgement is part of the commit; leave this out", e.Commit)
	case e.Commit == workloads.IfAcked && r.Contract.UnconfirmedAcks:
		return r.Errorf("effects.commit", "this broker never answers an acknowledgement, so there is no refusal to roll back on")
	case e.Databases == 0 && r.source.lines["effects.databases"] > 0:
		return r.Errorf("effects.databases", "must be more than zero; for no database, leave out effects.commit too")
	}
	if e.Databases = cmp.Or(e.Databases, 1); r.Broker == servers.Postgres {
		e.Store = cmp.Or(e.Store, workloads.Postgres)
	}
	e.Store = cmp.Or(e.Store, workloads.SQLite)
	return within(r, "effects.databases", e.Databases, 1, maxDatabases)
}

func chooseIfSet[S ~string](r *Resolved, key, what string, word *S, valid []S) (err error) {
	if *word == "" {
		return nil
	}
	if *word, err = Choose(what, string(*word), valid); err != nil {
		return r.Errorf(key, "%v", err)
	}
	return nil
}

// DatabaseNodes names the databases that faults can target as they do nodes.
// Beside a cluster they cannot, since selectors such as minority count its nodes.
func (r Resolved) DatabaseNodes() []string {
	if r.Effects.Store != workloads.Postgres || r.Server.Nodes > 1 || r.Server.Replicas != nil {
		return nil
	}
	return r.Effects.DatabaseNames()
}

func (r *Resolved) checkFaultOnEffects(fault nemesis.Fault, key string) error {
	switch databases := len(r.DatabaseNodes()) > 0; {
	case databases && slices.Contains(fault.Target, nemesis.Leader):
		return r.Errorf(key+".target", "the queue's server and the databases have no leader")
	case databases && fault.Kind == nemesis.Bridge:
		return r.Errorf(key+".kind", "the databases have no links to one another; use a split")
	}
	return nil
}
