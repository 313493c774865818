package servicebusapi

import (
	"math"
	"time"
)

// An Option changes how the front end behaves. Give the same ones to [New],
// [Management] and [CreateQueue].
type Option func(*behaviour)

type behaviour struct {
	minLock        time.Duration
	maxDeliveries  int
	maxConnections int64
	withoutCounts  bool
	withManagement bool
}

func behaviourOf(options []Option) behaviour {
	// The lock can be shorter than the service's five seconds, to let tests be quick.
	b := behaviour{minLock: time.Second, maxDeliveries: math.MaxInt32, maxConnections: math.MaxInt64}
	for _, apply := range options {
		apply(&b)
	}
	return b
}

// AsEmulator imposes the limits of Microsoft's emulator, to test what has to
// work on it: a lock of at least 5 s, at most 10 deliveries, and at most 10 AMQP
// connections at once. The management API omits CountDetails, and so that nothing
// comes to rely on it instead, its MessageCount is always zero.
func AsEmulator() Option {
	return func(b *behaviour) {
		b.minLock, b.maxDeliveries, b.maxConnections, b.withoutCounts = 5*time.Second, 10, 10, true
	}
}

// WithManagement makes a [Server] answer the management API on its AMQP port, so
// that one connection string serves an SDK's client and its admin client.
func WithManagement() Option { return func(b *behaviour) { b.withManagement = true } }
