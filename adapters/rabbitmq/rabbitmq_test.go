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
	tests := map[adapters.Queue]history.Contract{
		{}:                 {ExclusiveLease: true, LeaseEndsOnDisconnect: true, UnconfirmedAcks: true},
		{Type: "mirrored"}: {LeaseEndsOnDisconnect: true, UnconfirmedAcks: true},
		{AutoAck: true, Type: "classic", Transient: true}:                           {AutoAck: true, Transient: true},
		{AutoAck: true, MaxLength: 9}:                                               {AutoAck: true, MaxLength: 9},
		{AutoAck: true, MaxLength: 9, Overflow: "reject-publish"}:                   {AutoAck: true},
		{AutoAck: true, MaxLength: 9, Overflow: "reject-publish", NoConfirms: true}: {AutoAck: true, MaxLength: 9, UnconfirmedSends: true},
		{AutoAck: true, MaxDeliveries: 2, Expiry: time.Second, DeadLetters: true}: {
			AutoAck: true, MaxDeliveries: 2, Expiry: time.Second, DeadLetters: true,
		},
	}
	for q, want := range tests {
		_, got, err := Adapter{}.Resolve(q)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("Resolve(%+v): %v\n%s", q, err, diff)
		}
	}
}

func TestRefusedSettings(t *testing.T) {
	tests := map[adapters.Queue]string{
		{Name: "amq.mine"}:                  "queue.name",
		{Binding: "#"}:                      "queue.exchange",
		{Exchange: "amq.topic"}:             "queue.exchange",
		{Exchange: "e", ExchangeType: "x"}:  "queue.exchange_type",
		{Type: "stream"}:                    "queue.type",
		{Lease: time.Second}:                "queue.lease",
		{Deduplicate: true}:                 "queue.deduplicate",
		{MaxDeliveries: -1}:                 "queue.max_deliveries",
		{MaxDeliveries: 3, Type: "classic"}: "queue.max_deliveries",
		{MaxLength: -1}:                     "queue.max_length",
		{MaxLength: 1, Overflow: "spill"}:   "queue.overflow",
		{Overflow: "drop-head"}:             "queue.overflow",
		{Expiry: time.Microsecond}:          "queue.expiry",
		{Expiry: 1000 * time.Hour}:          "queue.expiry",
		{Transient: true}:                   "producers.persistent",
		{Prefetch: 1 << 16}:                 "consumers.prefetch",
		{Prefetch: 1, AutoAck: true}:        "consumers.prefetch",
	}
	for q, key := range tests {
		_, _, err := Adapter{}.Resolve(q)
		if refusal, ok := errors.AsType[*adapters.SettingError](err); !ok || refusal.Key != key {
			t.Errorf("Resolve(%+v) = %v, want an error about %s", q, err, key)
		}
	}
}
