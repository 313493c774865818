// Package pgqueue is a queue in a PostgreSQL table. In a [Transactional] queue a
// receive is a transaction, which a [Coordinator] can commit together with
// transactions on other servers. A [Leased] one hides a message for a while, as
// a broker does.
package pgqueue

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/postgres"
)

// Types of queue.
const (
	Transactional = "transactional"
	Leased        = "leased"
)

const (
	defaultLease       = 2 * time.Second
	minLease, maxLease = 100 * time.Millisecond, 12 * time.Hour
	maxBatch           = 100
	maxBatchBytes      = 1 << 20
	// sentSuffix names the table of ids that have been sent.
	sentSuffix = "-sent"
	// maxNameLength keeps the names made from it within PostgreSQL's 63 bytes.
	maxNameLength = 48
	// forever stands for the life of the queue, which keeps every id.
	forever = 10 * 365 * 24 * time.Hour
)

// Queue holds the settings of a queue and of its clients.
type Queue struct {
	Name        string
	Type        string        `setting:"queue.type"`
	Lease       time.Duration `setting:"queue.lease"`
	Deduplicate bool          `setting:"queue.deduplicate"`
}

// Adapter implements [adapters.Adapter] for PostgreSQL.
type Adapter struct{}

// Keys implements [adapters.Adapter].
func (Adapter) Keys() adapters.Keys { return adapters.KeysOf[Queue]() }

// Resolve implements [adapters.Adapter].
func (Adapter) Resolve(name string, settings adapters.Settings) (adapters.Queue, error) {
	q, err := adapters.Decode[Queue]("a queue table", settings)
	if err != nil {
		return adapters.Queue{}, err
	}
	q.Name, q.Type = name, strings.ToLower(q.Type)
	if q.Type = cmp.Or(q.Type, Transactional); q.Type == Leased {
		q.Lease = cmp.Or(q.Lease, defaultLease)
	}
	if err := validate(q); err != nil {
		return adapters.Queue{}, err
	}
	contract := history.Contract{Lease: q.Lease, LeaseEndsOnDisconnect: q.Type == Transactional, ExclusiveLease: true, FinalAck: true}
	if q.Deduplicate {
		contract.DeduplicationWindow = forever
	}
	return adapters.Queue{
		Connector: q, Name: name, Type: q.Type, Lease: q.Lease, Contract: contract,
		Transactional: q.Type == Transactional, MaxBatch: maxBatch, MaxBatchBytes: maxBatchBytes,
	}, nil
}

func validate(q Queue) error {
	switch {
	case q.Type != Transactional && q.Type != Leased:
		return adapters.BadSetting("queue.type", "a queue table is %s or %s, not %q", Transactional, Leased, q.Type)
	case len(q.Name) > maxNameLength:
		return adapters.BadSetting("queue.name", "a queue table's name has up to %d bytes, not %d", maxNameLength, len(q.Name))
	case q.Type == Transactional && q.Lease != 0:
		return adapters.BadSetting("queue.lease", "a transaction holds its message for as long as it lasts; set queue.type to %s", Leased)
	case q.Type == Leased && (q.Lease < minLease || q.Lease > maxLease):
		return adapters.BadSetting("queue.lease", "a queue table takes %v to %v, not %v", minLease, maxLease, q.Lease)
	}
	return nil
}

// table is a connection, and the quoted names of a queue's tables.
type table struct {
	*postgres.Conn
	messages, sent string
}

func open(ctx context.Context, at adapters.Endpoint, q Queue) (table, error) {
	conn, err := postgres.Connect(ctx, at)
	return table{conn, postgres.Identifier(q.Name), postgres.Identifier(q.Name + sentSuffix)}, err
}

// Admin implements [adapters.Connector].
func (q Queue) Admin(ctx context.Context, at adapters.Endpoint) (adapters.Admin, error) {
	t, err := open(ctx, at, q)
	if err != nil {
		return nil, err
	}
	return admin{t, q.Name, at}, nil
}

// Producer implements [adapters.Connector].
func (q Queue) Producer(ctx context.Context, at adapters.Endpoint) (adapters.Producer, error) {
	t, err := open(ctx, at, q)
	if err != nil {
		return nil, err
	}
	return producer{t, q.Deduplicate}, nil
}

// Consumer implements [adapters.Connector].
func (q Queue) Consumer(ctx context.Context, at adapters.Endpoint, from adapters.Source) (adapters.Consumer, error) {
	if from != adapters.MainQueue {
		return nil, errors.New("a queue table has no dead letters")
	}
	t, err := open(ctx, at, q)
	if err != nil {
		return nil, err
	}
	if q.Type == Leased {
		return leaseholder{t, q.Lease}, nil
	}
	return &transactor{at: at, queue: q, all: []*session{{table: t}}}, nil
}

// poll asks until there are rows, or until wait has passed.
func poll(ctx context.Context, wait time.Duration, ask func() (postgres.Rows, error)) (postgres.Rows, error) {
	const shortest, longest = 2 * time.Millisecond, 50 * time.Millisecond
	end := time.Now().Add(wait)
	for pause := shortest; ; pause = min(2*pause, longest) {
		rows, err := ask()
		if err != nil || len(rows) > 0 || !time.Now().Before(end) {
			return rows, err
		}
		select {
		case <-time.After(min(pause, time.Until(end))):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
