// Package sqs adapts Amazon SQS, and servers that speak its JSON protocol, on
// aws-sdk-go-v2.
package sqs

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

// Queue types.
const (
	standard = "standard"
	fifo     = "fifo"

	fifoSuffix = ".fifo"
)

const (
	defaultLease         = 2 * time.Second
	defaultMaxDeliveries = 5
)

// Limits and periods from the SQS API reference.
const (
	maxBatch            = 10
	maxBatchBytes       = 1 << 20
	maxLease            = 12 * time.Hour
	maxPoll             = 20 * time.Second
	maxReceiveCount     = 1000
	maxNameLength       = 80
	deduplicationWindow = 5 * time.Minute
)

var nameSyntax = regexp.MustCompile(`^[\w-]*(\.fifo)?$`)

// Queue holds the settings of a queue and of its clients.
type Queue struct {
	Name          string
	Type          string        `setting:"queue.type"`
	Lease         time.Duration `setting:"queue.lease"`
	Deduplicate   bool          `setting:"queue.deduplicate"`
	DeadLetters   bool          `setting:"queue.dead_letters"`
	MaxDeliveries int           `setting:"queue.max_deliveries"`
}

// Adapter implements [adapters.Adapter] for SQS.
type Adapter struct{}

// Keys implements [adapters.Adapter].
func (Adapter) Keys() adapters.Keys { return adapters.KeysOf[Queue]() }

// Resolve implements [adapters.Adapter].
func (Adapter) Resolve(name string, settings adapters.Settings) (adapters.Queue, error) {
	q, err := adapters.Decode[Queue]("SQS", settings)
	if err != nil {
		return adapters.Queue{}, err
	}
	q.Name, q.Type = name, strings.ToLower(q.Type)
	if strings.HasSuffix(q.Name, fifoSuffix) {
		q.Type = cmp.Or(q.Type, fifo)
	}
	q.Type = cmp.Or(q.Type, standard)
	q.Lease = cmp.Or(q.Lease, defaultLease)
	if q.DeadLetters {
		q.MaxDeliveries = cmp.Or(q.MaxDeliveries, defaultMaxDeliveries)
	}
	if err := validate(q); err != nil {
		return adapters.Queue{}, err
	}

	// A standard queue may deliver a message again at any time, even after its
	// deletion, so it promises nothing.
	contract := history.Contract{Lease: q.Lease, MaxDeliveries: q.MaxDeliveries, DeadLetters: q.DeadLetters}
	if q.Type == fifo {
		contract.Ordered, contract.GroupLock, contract.ExclusiveLease, contract.FinalAck = true, true, true, true
		contract.DeduplicationWindow = deduplicationWindow
	}
	return adapters.Queue{
		Connector: q, Name: name, Type: q.Type, Lease: q.Lease, Contract: contract, Grouped: q.Type == fifo, MaxBatch: maxBatch, MaxBatchBytes: maxBatchBytes,
	}, nil
}

func validate(q Queue) error {
	switch {
	case q.Type != standard && q.Type != fifo:
		return adapters.BadSetting("queue.type", "SQS has %s and %s queues, not %q", standard, fifo, q.Type)
	case !nameSyntax.MatchString(q.Name) || len(QueueName(q, adapters.Sources(q.DeadLetters)[0])) > maxNameLength:
		return adapters.BadSetting("queue.name", "SQS takes up to %d letters, digits, hyphens and underscores, not %.100q", maxNameLength, QueueName(q, adapters.Sources(q.DeadLetters)[0]))
	case strings.HasSuffix(q.Name, fifoSuffix) && q.Type != fifo:
		return adapters.BadSetting("queue.name", "only the name of a %s queue ends in %s", fifo, fifoSuffix)
	case q.Lease < time.Second || q.Lease > maxLease || q.Lease%time.Second != 0:
		return adapters.BadSetting("queue.lease", "SQS takes whole seconds from 1s to 12h, not %v", q.Lease)
	case q.Deduplicate && q.Type != fifo:
		return adapters.BadSetting("queue.deduplicate", "SQS deduplicates only on %s queues", fifo)
	case q.MaxDeliveries < 0 || q.MaxDeliveries > maxReceiveCount:
		return adapters.BadSetting("queue.max_deliveries", "SQS takes 1 to %d, not %d", maxReceiveCount, q.MaxDeliveries)
	case q.MaxDeliveries > 0 && !q.DeadLetters:
		return adapters.BadSetting("queue.max_deliveries", "SQS limits deliveries only with queue.dead_letters")
	}
	return nil
}

// QueueName returns the name that SQS knows a resolved queue, or its
// dead-letter queue, by.
func QueueName(q Queue, source adapters.Source) string {
	name := strings.TrimSuffix(q.Name, fifoSuffix)
	if source == adapters.DeadLetterQueue {
		name += "-dead"
	}
	if q.Type == fifo {
		name += fifoSuffix
	}
	return name
}

// seconds rounds d up to whole seconds.
func seconds(d time.Duration) int32 { return int32((d + time.Second - 1) / time.Second) }
