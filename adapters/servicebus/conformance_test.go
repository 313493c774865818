package servicebus_test

import (
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/adaptertest"
	"github.com/oncecheck/oncecheck/adapters/servicebus"
)

func TestConformanceOnSimulator(t *testing.T) {
	t.Parallel()
	const lease = 2 * time.Second
	adaptertest.Run(t, servicebus.Adapter{}, startSimulator(t),
		adapters.Queue{Lease: lease},
		adapters.Queue{Lease: lease, Type: "sessions", Deduplicate: true},
		adapters.Queue{Name: "auto", AutoAck: true, Deduplicate: true},
		adapters.Queue{Name: "auto", AutoAck: true, Type: "sessions"},
	)
}
