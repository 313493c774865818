package rabbitmq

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
		{adapters.Settings{}, history.Contract{ExclusiveLease: true, LeaseEndsOnDisconnect: true, UnconfirmedAcks: true}},
		{adapters.Settings{adapters.Type: "mirrored"}, history.Contract{LeaseEndsOnDisconnect: true, UnconfirmedAcks: true}},
		{adapters.Settings{adapters.AutoAck: true, adapters.Type: "classic", adapters.Transient: true}, history.Contract{AutoAck: true, Transient: true}},
		{adapters.Settings{adapters.AutoAck: true, adapters.MaxLength: 9}, history.Contract{AutoAck: true, MaxLength: 9}},
		{adapters.Settings{adapters.AutoAck: true, adapters.MaxLength: 9, "queue.overflow": "reject-publish"}, history.Contract{AutoAck: true}},
		{adapters.Settings{adapters.AutoAck: true, adapters.MaxLength: 9, "queue.overflow": "reject-publish", adapters.NoConfirms: true}, history.Contract{AutoAck: true, MaxLength: 9, UnconfirmedSends: true}},
		{adapters.Settings{adapters.AutoAck: true, adapters.MaxDeliveries: 2, adapters.Expiry: time.Second, adapters.DeadLetters: true}, history.Contract{
			AutoAck: true, MaxDeliveries: 2, Expiry: time.Second, DeadLetters: true,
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
		{adapters.Settings{"queue.name": "amq.mine"}, "queue.name"},
		{adapters.Settings{"queue.binding": "#"}, "queue.exchange"},
		{adapters.Settings{"queue.exchange": "amq.topic"}, "queue.exchange"},
		{adapters.Settings{"queue.exchange": "e", "queue.exchange_type": "x"}, "queue.exchange_type"},
		{adapters.Settings{"queue.fanout": []string{"a", "b", "a"}}, "queue.fanout[2]"},
		{adapters.Settings{"queue.fanout": []string{"a b"}}, "queue.fanout[0]"},
		{adapters.Settings{"queue.fanout": []string{"a"}, "queue.exchange": "e"}, "queue.fanout"},
		{adapters.Settings{adapters.Type: "stream"}, "queue.type"},
		{adapters.Settings{adapters.Lease: time.Second}, "queue.lease"},
		{adapters.Settings{adapters.Deduplicate: true}, "queue.deduplicate"},
		{adapters.Settings{adapters.MaxDeliveries: -1}, "queue.max_deliveries"},
		{adapters.Settings{adapters.MaxDeliveries: 3, adapters.Type: "classic"}, "queue.max_deliveries"},
		{adapters.Settings{adapters.MaxLength: -1}, "queue.max_length"},
		{adapters.Settings{adapters.MaxLength: 1, "queue.overflow": "spill"}, "queue.overflow"},
		{adapters.Settings{"queue.overflow": "drop-head"}, "queue.overflow"},
		{adapters.Settings{adapters.Expiry: time.Microsecond}, "queue.expiry"},
		{adapters.Settings{adapters.Expiry: 1000 * time.Hour}, "queue.expiry"},
		{adapters.Settings{adapters.Transient: true}, "producers.persistent"},
		{adapters.Settings{adapters.Prefetch: 1 << 16}, "consumers.prefetch"},
		{adapters.Settings{adapters.Prefetch: 1, adapters.AutoAck: true}, "consumers.prefetch"},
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
