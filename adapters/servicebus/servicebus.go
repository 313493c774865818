// Package servicebus adapts Azure Service Bus queues, on azservicebus.
//
// An endpoint's scheme is "sb" or "amqps" for TLS, and "amqp" for an emulator
// or a simulator without it.
//
// The SDK reconnects, resends and retries whatever it is told, and reports some
// failures as success. So each client is given one socket and never another,
// and the adapter watches the frames on it to learn what the SDK has hidden.
package servicebus

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

// Queue types.
const (
	standard = "standard"
	sessions = "sessions"
)

// The defaults suit Azure and Microsoft's emulator alike.
const (
	defaultLease         = 5 * time.Second
	maxLease             = 5 * time.Minute
	defaultMaxDeliveries = 10
	deduplicationWindow  = 5 * time.Minute

	maxBatch = 100
	// maxBatchBytes leaves room in 256 KiB for the headers of a full batch.
	maxBatchBytes = 224 << 10
)

var nameSyntax = regexp.MustCompile(`^([[:alnum:]]([\w./-]{0,258}[[:alnum:]])?)?$`)

// Adapter implements [adapters.Adapter] for Azure Service Bus.
type Adapter struct{}

// Resolve implements [adapters.Adapter].
func (Adapter) Resolve(q adapters.Queue) (adapters.Queue, history.Contract, error) {
	q.Type = cmp.Or(q.Type, standard)
	q.Lease = cmp.Or(q.Lease, defaultLease)
	q.MaxDeliveries = cmp.Or(q.MaxDeliveries, defaultMaxDeliveries)
	if err := validate(q); err != nil {
		return adapters.Queue{}, history.Contract{}, err
	}
	q.DeadLetters = true // every queue has one
	q.Grouped, q.CanReject = q.Type == sessions, !q.AutoAck
	q.MaxBatch, q.MaxBatchBytes = maxBatch, maxBatchBytes

	contract := history.Contract{Ordered: q.Grouped, HiddenResend: true, AutoAck: q.AutoAck, DeadLetters: true}
	if !q.AutoAck {
		contract.Lease, contract.MaxDeliveries = q.Lease, q.MaxDeliveries
		contract.LeaseEndsOnDisconnect, contract.ExclusiveLease, contract.FinalAck = true, true, true
	}
	if q.Deduplicate {
		contract.DeduplicationWindow = deduplicationWindow
	}
	return q, contract, nil
}

func validate(q adapters.Queue) error {
	switch {
	case q.Type != standard && q.Type != sessions:
		return adapters.BadSetting("queue.type", "Service Bus has %s and %s, not %q", standard, sessions, q.Type)
	case !nameSyntax.MatchString(q.Name):
		return adapters.BadSetting("queue.name", "Service Bus takes up to 260 letters and digits, with periods, hyphens, underscores and slashes between them, not %.300q", q.Name)
	case q.Routed():
		return adapters.BadSetting("queue.exchange", "Service Bus has no exchanges")
	case q.Lease < time.Second || q.Lease > maxLease || q.Lease%time.Second != 0:
		return adapters.BadSetting("queue.lease", "Service Bus takes whole seconds up to %v, not %v", maxLease, q.Lease)
	case q.MaxDeliveries < 1 || q.MaxDeliveries > math.MaxInt32:
		return adapters.BadSetting("queue.max_deliveries", "Service Bus takes 1 to %d, not %d", math.MaxInt32, q.MaxDeliveries)
	case q.MaxLength != 0:
		return adapters.BadSetting("queue.max_length", "Service Bus has no limit on the number of messages")
	case q.Overflow != "":
		return adapters.BadSetting("queue.overflow", "Service Bus has no limit on the number of messages")
	case q.Expiry != 0:
		return adapters.BadSetting("queue.expiry", "the Service Bus adapter does not set a time to live")
	case q.NoConfirms:
		return adapters.BadSetting("producers.confirms", "Service Bus confirms every send")
	case q.Transient:
		return adapters.BadSetting("producers.persistent", "Service Bus stores every message durably")
	case q.Prefetch != 0:
		return adapters.BadSetting("consumers.prefetch", "the Service Bus SDK for Go has no prefetch setting")
	}
	return nil
}

// Properties returns the settings that a resolved queue is created with.
func Properties(q adapters.Queue) admin.QueueProperties {
	return admin.QueueProperties{
		LockDuration:                        isoDuration(q.Lease),
		MaxDeliveryCount:                    new(int32(q.MaxDeliveries)),
		RequiresSession:                     &q.Grouped,
		RequiresDuplicateDetection:          &q.Deduplicate,
		DuplicateDetectionHistoryTimeWindow: isoDuration(deduplicationWindow),
		// The emulator expires every message within an hour.
		DeadLetteringOnMessageExpiration: new(true),
	}
}

func isoDuration(d time.Duration) *string { return new(fmt.Sprintf("PT%dS", d/time.Second)) }
