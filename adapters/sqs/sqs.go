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

// Adapter implements [adapters.Adapter] for SQS.
type Adapter struct{}

// Resolve implements [adapters.Adapter].
func (Adapter) Resolve(q adapters.Queue) (adapters.Queue, history.Contract, error) {
	if strings.HasSuffix(q.Name, fifoSuffix) {
		q.Type = cmp.Or(q.Type, fifo)
	}
	q.Type = cmp.Or(q.Type, standard)
	q.Lease = cmp.Or(q.Lease, defaultLease)
	if q.DeadLetters {
		q.MaxDeliveries = cmp.Or(q.MaxDeliveries, defaultMaxDeliveries)
	}
	if err := validate(q); err != nil {
		return adapters.Queue{}, history.Contract{}, err
	}
	q.MaxBatch, q.MaxBatchBytes = maxBatch, maxBatchBytes

	// A standard queue may deliver a message again at any time, even after its
	// deletion, so it promises nothing.
	contract := history.Contract{Lease: q.Lease, MaxDeliveries: q.MaxDeliveries, DeadLetters: q.DeadLetters}
	if q.Type == fifo {
		q.Grouped, q.Deduplicate = true, true
		contract.Ordered, contract.ExclusiveLease, contract.FinalAck = true, true, true
		contract.DeduplicationWindow = deduplicationWindow
	}
	return q, contract, nil
}

func validate(q adapters.Queue) error {
	switch {
	case q.Type != standard && q.Type != fifo:
		return adapters.BadSetting("queue.type", "SQS has %s and %s queues, not %q", standard, fifo, q.Type)
	case !nameSyntax.MatchString(q.Name) || len(QueueName(q, q.Sources()[0])) > maxNameLength:
		return adapters.BadSetting("queue.name", "SQS takes up to %d letters, digits, hyphens and underscores, not %.100q", maxNameLength, QueueName(q, q.Sources()[0]))
	case strings.HasSuffix(q.Name, fifoSuffix) && q.Type != fifo:
		return adapters.BadSetting("queue.name", "only the name of a %s queue ends in %s", fifo, fifoSuffix)
	case q.Routed():
		return adapters.BadSetting("queue.exchange", "SQS has no exchanges")
	case q.Lease < time.Second || q.Lease > maxLease || q.Lease%time.Second != 0:
		return adapters.BadSetting("queue.lease", "SQS takes whole seconds from 1s to 12h, not %v", q.Lease)
	case q.Deduplicate && q.Type != fifo:
		return adapters.BadSetting("queue.deduplicate", "SQS deduplicates only on %s queues", fifo)
	case q.MaxDeliveries < 0 || q.MaxDeliveries > maxReceiveCount:
		return adapters.BadSetting("queue.max_deliveries", "SQS takes 1 to %d, not %d", maxReceiveCount, q.MaxDeliveries)
	case q.MaxDeliveries > 0 && !q.DeadLetters:
		return adapters.BadSetting("queue.max_deliveries", "SQS limits deliveries only with queue.dead_letters")
	case q.MaxLength != 0:
		return adapters.BadSetting("queue.max_length", "SQS queues have no length limit")
	case q.Overflow != "":
		return adapters.BadSetting("queue.overflow", "SQS queues have no length limit")
	case q.Expiry != 0:
		return adapters.BadSetting("queue.expiry", "not available for SQS, whose queues keep their default retention period")
	case q.NoConfirms:
		return adapters.BadSetting("producers.confirms", "SQS confirms every send")
	case q.Transient:
		return adapters.BadSetting("producers.persistent", "SQS stores every message durably")
	case q.AutoAck:
		return adapters.BadSetting("consumers.ack", "SQS has no automatic acknowledgement")
	case q.Prefetch != 0:
		return adapters.BadSetting("consumers.prefetch", "SQS consumers poll, and have no prefetch")
	}
	return nil
}

// QueueName returns the name that SQS knows a resolved queue, or its
// dead-letter queue, by.
func QueueName(q adapters.Queue, source adapters.Source) string {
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
