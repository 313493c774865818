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
		adapters.Settings{adapters.Lease: lease},
		adapters.Settings{adapters.Lease: lease, adapters.Type: "sessions", adapters.Deduplicate: true},
		adapters.Settings{adapters.AutoAck: true, adapters.Deduplicate: true},
		adapters.Settings{adapters.AutoAck: true, adapters.Type: "sessions"},
	)
}
