package sqs

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

func TestContracts(t *testing.T) {
	tests := []struct {
		settings adapters.Settings
		want     history.Contract
	}{
		{adapters.Settings{}, history.Contract{Lease: 2 * time.Second}},
		{adapters.Settings{adapters.DeadLetters: true}, history.Contract{Lease: 2 * time.Second, DeadLetters: true, MaxDeliveries: 5}},
		{adapters.Settings{adapters.Type: "fifo", adapters.Lease: time.Minute}, history.Contract{
			Lease: time.Minute, Ordered: true, GroupLock: true, ExclusiveLease: true, FinalAck: true, DeduplicationWindow: 5 * time.Minute,
		}},
	}
	for _, test := range tests {
		q, want := test.settings, test.want
		resolved, err := Adapter{}.Resolve("q", q)
		if diff := cmp.Diff(want, resolved.Contract); err != nil || diff != "" {
			t.Errorf("Resolve(%+v): %v\n%s", q, err, diff)
		}
	}
}

func TestRefusedSettings(t *testing.T) {
	tests := []struct {
		settings adapters.Settings
		want     string
	}{
		{adapters.Settings{"queue.name": "a.b"}, "queue.name"},
		{adapters.Settings{"queue.name": "a.fifo", adapters.Type: "standard"}, "queue.name"},
		{adapters.Settings{"queue.exchange": "e"}, "queue.exchange"},
		{adapters.Settings{adapters.Type: "quorum"}, "queue.type"},
		{adapters.Settings{adapters.Lease: 1500 * time.Millisecond}, "queue.lease"},
		{adapters.Settings{adapters.Lease: -time.Second}, "queue.lease"},
		{adapters.Settings{adapters.Lease: 13 * time.Hour}, "queue.lease"},
		{adapters.Settings{adapters.Deduplicate: true}, "queue.deduplicate"},
		{adapters.Settings{adapters.MaxDeliveries: 3}, "queue.max_deliveries"},
		{adapters.Settings{adapters.MaxDeliveries: 1001, adapters.DeadLetters: true}, "queue.max_deliveries"},
		{adapters.Settings{adapters.MaxLength: 1}, "queue.max_length"},
		{adapters.Settings{"queue.overflow": "drop-head"}, "queue.overflow"},
		{adapters.Settings{adapters.Expiry: time.Minute}, "queue.expiry"},
		{adapters.Settings{adapters.NoConfirms: true}, "producers.confirms"},
		{adapters.Settings{adapters.Transient: true}, "producers.persistent"},
		{adapters.Settings{adapters.AutoAck: true}, "consumers.ack"},
		{adapters.Settings{adapters.Prefetch: 1}, "consumers.prefetch"},
	}
	for _, test := range tests {
		q, key := test.settings, test.want
		name, _ := q["queue.name"].(string)
		_, err := Adapter{}.Resolve(name, q.With(adapters.Settings{"queue.name": nil}))
		if refusal, ok := errors.AsType[*adapters.SettingError](err); !ok || refusal.Key != key {
			t.Errorf("Resolve(%+v) = %v, want an error about %s", q, err, key)
		}
	}
}
