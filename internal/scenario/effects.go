package scenario

import (
	"cmp"
	"slices"

	"github.com/oncecheck/oncecheck/internal/services"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/workloads"
)

const maxDatabases = 4

func (r *Resolved) resolveEffects() error {
	e := &r.Effects
	if err := cmp.Or(
		chooseIfSet(r, "effects.commit", "commit policy", &e.Commit, workloads.CommitPolicies()),
		chooseIfSet(r, "effects.store", "store", &e.Store, workloads.Stores()),
	); err != nil {
		return err
	}
	for _, service := range []services.Service{r.Service, catalog.Named(string(e.Store))} {
		if service.Broker == nil || service.Broker.MaxClients == 0 {
			continue
		}
		if err := within(r, "consumers.count", r.Consumers.Count, 0, service.Broker.MaxClients); err != nil {
			return err
		}
	}
	if err := within(r, "producers.count", r.Producers.Count, 1, cmp.Or(r.Service.Broker.MaxClients, maxClients)); err != nil {
		return err
	}
	switch {
	case (e.Commit != "" || e.HTTP) && len(r.Settings.Subscriptions) > 0:
		return r.Errorf("effects", "a run with effects reads one queue, and this one has %d", len(r.Settings.Subscriptions))
	case r.Expect.Recovery && e.Commit != workloads.TwoPhase:
		return r.Errorf("expect.recovery", "only a two-phase commit leaves transactions in doubt")
	case e.Commit == "" && (e.Store != "" || e.Databases != 0):
		return r.Errorf("effects.commit", "say how the rows are committed: one of %v", workloads.CommitPolicies())
	case e.Commit == "":
		return nil
	case e.Commit == workloads.TwoPhase && !r.Settings.Transactional:
		return r.Errorf("effects.commit", "only a transactional queue, of the broker %s, can take part in a two-phase commit", workloads.Postgres)
	case e.Commit == workloads.TwoPhase && e.Store == workloads.SQLite:
		return r.Errorf("effects.store", "SQLite cannot take part in a two-phase commit")
	case e.Commit == workloads.Inbox && e.HTTP:
		return r.Errorf("effects.http", "an inbox guards only what is in its own transaction, and an HTTP call is not; use another effects.commit")
	case (e.Commit == workloads.TwoPhase || e.Commit == workloads.IfAcked) && r.Consumers.Ack != workloads.AckAfter:
		return r.Errorf("consumers.ack", "with effects.commit %s, the acknowledgement is part of the commit; leave this out", e.Commit)
	case e.Commit == workloads.IfAcked && r.Settings.Contract.UnconfirmedAcks:
		return r.Errorf("effects.commit", "this broker never answers an acknowledgement, so there is no refusal to roll back on")
	case e.Databases == 0 && r.source.lines["effects.databases"] > 0:
		return r.Errorf("effects.databases", "must be more than zero; for no database, leave out effects.commit too")
	}
	if e.Databases = cmp.Or(e.Databases, 1); r.Service.Store != nil {
		e.Store = cmp.Or(e.Store, workloads.Store(r.Broker))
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

// StoreHasServers says whether each database of the effects needs a server.
func (r Resolved) StoreHasServers() bool {
	return len(catalog.Named(string(r.Effects.Store)).Offers) > 0
}

// DatabaseNodes names the databases that faults can target as they do nodes.
// Beside a cluster they cannot, since selectors such as minority count its nodes.
func (r Resolved) DatabaseNodes() []string {
	if !r.StoreHasServers() || r.Server.Nodes > 1 || r.Server.Replicas != nil {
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
