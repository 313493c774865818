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
	"strings"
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

// Queue holds the settings of a queue and of its clients.
type Queue struct {
	Name        string
	Type        string        `setting:"queue.type"`
	Lease       time.Duration `setting:"queue.lease"`
	Deduplicate bool          `setting:"queue.deduplicate"`
	// DeadLetters changes nothing: every queue has a dead-letter queue.
	DeadLetters   bool `setting:"queue.dead_letters"`
	MaxDeliveries int  `setting:"queue.max_deliveries"`

	AutoAck bool `setting:"consumers.ack=auto"`
}

// Adapter implements [adapters.Adapter] for Azure Service Bus.
type Adapter struct{}

// Keys implements [adapters.Adapter].
func (Adapter) Keys() adapters.Keys { return adapters.KeysOf[Queue]() }

// Resolve implements [adapters.Adapter].
func (Adapter) Resolve(name string, settings adapters.Settings) (adapters.Queue, error) {
	q, err := adapters.Decode[Queue]("Service Bus", settings)
	if err != nil {
		return adapters.Queue{}, err
	}
	q.Name, q.Type = name, strings.ToLower(q.Type)
	q.Type = cmp.Or(q.Type, standard)
	q.Lease = cmp.Or(q.Lease, defaultLease)
	q.MaxDeliveries = cmp.Or(q.MaxDeliveries, defaultMaxDeliveries)
	if err := validate(q); err != nil {
		return adapters.Queue{}, err
	}

	contract := history.Contract{Ordered: q.hasSessions(), GroupLock: q.hasSessions(), HiddenResend: true, AutoAck: q.AutoAck, DeadLetters: true}
	if !q.AutoAck {
		contract.Lease, contract.MaxDeliveries = q.Lease, q.MaxDeliveries
		contract.LeaseEndsOnDisconnect, contract.ExclusiveLease, contract.FinalAck = true, true, true
	}
	if q.Deduplicate {
		contract.DeduplicationWindow = deduplicationWindow
	}
	return adapters.Queue{
		Connector: q, Name: name, Type: q.Type, Lease: q.Lease, Contract: contract,
		Grouped: q.hasSessions(), CanReject: !q.AutoAck, MaxBatch: maxBatch, MaxBatchBytes: maxBatchBytes,
	}, nil
}

func (q Queue) hasSessions() bool { return q.Type == sessions }

// Confirming implements [adapters.Confirmer].
func (q Queue) Confirming() adapters.Connector {
	q.AutoAck = false
	return q
}

func validate(q Queue) error {
	switch {
	case q.Type != standard && q.Type != sessions:
		return adapters.BadSetting("queue.type", "Service Bus has %s and %s, not %q", standard, sessions, q.Type)
	case !nameSyntax.MatchString(q.Name):
		return adapters.BadSetting("queue.name", "Service Bus takes up to 260 letters and digits, with periods, hyphens, underscores and slashes between them, not %.300q", q.Name)
	case q.Lease < time.Second || q.Lease > maxLease || q.Lease%time.Second != 0:
		return adapters.BadSetting("queue.lease", "Service Bus takes whole seconds up to %v, not %v", maxLease, q.Lease)
	case q.MaxDeliveries < 1 || q.MaxDeliveries > math.MaxInt32:
		return adapters.BadSetting("queue.max_deliveries", "Service Bus takes 1 to %d, not %d", math.MaxInt32, q.MaxDeliveries)
	}
	return nil
}

// Properties returns the settings that a resolved queue is created with.
func Properties(q Queue) admin.QueueProperties {
	return admin.QueueProperties{
		LockDuration:                        isoDuration(q.Lease),
		MaxDeliveryCount:                    new(int32(q.MaxDeliveries)),
		RequiresSession:                     new(q.hasSessions()),
		RequiresDuplicateDetection:          &q.Deduplicate,
		DuplicateDetectionHistoryTimeWindow: isoDuration(deduplicationWindow),
		// The emulator expires every message within an hour.
		DeadLetteringOnMessageExpiration: new(true),
	}
}

func isoDuration(d time.Duration) *string { return new(fmt.Sprintf("PT%dS", d/time.Second)) }
