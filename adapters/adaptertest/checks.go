package adaptertest

import (
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

type check struct {
	name string
	run  func(*fixture)
	// settings changes the queue. The check does not apply if the adapter
	// refuses the result, or if when says no.
	settings adapters.Settings
	when     func(adapters.Queue, history.Contract) bool
	// shortLease keeps the caller's lease, in order to wait it out.
	shortLease bool
}

const prefetch = 3

func checks() []check {
	withDeadLetters := adapters.Settings{adapters.DeadLetters: true}
	withDeliveryLimit := adapters.Settings{adapters.DeadLetters: true, adapters.MaxDeliveries: 3}
	return []check{
		// The slowest come first.
		{name: "extension", run: checkExtension, when: timedLease, shortLease: true},
		{name: "lease-expiry", run: checkLeaseExpiry, when: timedLease, shortLease: true},
		{name: "ack-outlasts-lease", run: checkAckOutlastsLease, when: timedLease, shortLease: true},
		{name: "black-hole", run: checkBlackHole},

		{name: "resolve", run: checkResolve},
		{name: "create-and-delete", run: checkCreateAndDelete},
		{name: "create-and-delete-with-dead-letters", run: checkCreateAndDelete, settings: withDeadLetters},
		{name: "backlog", run: checkBacklog},

		{name: "round-trip", run: checkRoundTrip},
		{name: "batches", run: checkBatches},
		{name: "big-bodies", run: checkBigBodies},
		{name: "empty-receive", run: checkEmptyReceive},
		{name: "resend", run: checkResend},
		{name: "resend-after-ack", run: checkResendAfterAck, when: deduplicates},
		{name: "order", run: checkOrder, when: ordered},
		{name: "healthy-close", run: checkHealthyClose},

		{name: "ack", run: checkAck, when: manualAck},
		{name: "release", run: checkRelease, when: manualAck},
		{name: "exclusive", run: checkExclusive, when: manualAck},
		{name: "disconnect", run: checkDisconnect, when: func(q adapters.Queue, c history.Contract) bool { return !mayOutlastConnection(q, c) }},
		{name: "disconnect", run: checkDisconnect, when: mayOutlastConnection, shortLease: true},
		{name: "prefetch", run: checkPrefetch, settings: adapters.Settings{adapters.Prefetch: prefetch}},

		{name: "delivery-limit", run: checkDeliveryLimit, when: manualAck, settings: withDeliveryLimit},
		{name: "no-delivery-limit", run: checkNoDeliveryLimit, when: unlimitedDeliveries},
		{name: "reject", run: checkReject, when: canReject, settings: withDeadLetters},
		{name: "max-length", run: checkMaxLength, when: dropsOldest, settings: adapters.Settings{adapters.MaxLength: 3}},
		{name: "expiry", run: checkExpiry, settings: adapters.Settings{adapters.Expiry: time.Second, adapters.DeadLetters: true}},

		{name: "dead-port", run: checkDeadPort},
		{name: "missing-queue", run: checkMissingQueue},
		{name: "dropped-reply", run: checkDroppedReply},
		{name: "lost-connection", run: checkLostConnection},
		{name: "close-frees-sockets", run: checkCloseFreesSockets},
		{name: "tls", run: checkTLS},
	}
}

func manualAck(_ adapters.Queue, c history.Contract) bool    { return !c.AutoAck }
func timedLease(_ adapters.Queue, c history.Contract) bool   { return !c.AutoAck && c.Lease > 0 }
func ordered(_ adapters.Queue, c history.Contract) bool      { return c.Ordered }
func deduplicates(_ adapters.Queue, c history.Contract) bool { return c.DeduplicationWindow > 0 }
func dropsOldest(_ adapters.Queue, c history.Contract) bool  { return c.MaxLength > 0 }
func canReject(q adapters.Queue, _ history.Contract) bool    { return q.CanReject }

// mayOutlastConnection says that a disconnect may end a lease, but only its timer is sure to.
func mayOutlastConnection(q adapters.Queue, c history.Contract) bool {
	return c.LeaseEndsOnDisconnect && timedLease(q, c)
}

func unlimitedDeliveries(_ adapters.Queue, c history.Contract) bool {
	return !c.AutoAck && c.MaxDeliveries == 0
}
