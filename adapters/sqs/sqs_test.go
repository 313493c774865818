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
	tests := map[adapters.Queue]history.Contract{
		{}:                  {Lease: 2 * time.Second},
		{DeadLetters: true}: {Lease: 2 * time.Second, DeadLetters: true, MaxDeliveries: 5},
		{Type: "fifo", Lease: time.Minute}: {
			Lease: time.Minute, Ordered: true, ExclusiveLease: true, FinalAck: true, DeduplicationWindow: 5 * time.Minute,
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
		{Name: "a.b"}:                            "queue.name",
		{Name: "a.fifo", Type: "standard"}:       "queue.name",
		{Exchange: "e"}:                          "queue.exchange",
		{Type: "quorum"}:                         "queue.type",
		{Lease: 1500 * time.Millisecond}:         "queue.lease",
		{Lease: -time.Second}:                    "queue.lease",
		{Lease: 13 * time.Hour}:                  "queue.lease",
		{Deduplicate: true}:                      "queue.deduplicate",
		{MaxDeliveries: 3}:                       "queue.max_deliveries",
		{MaxDeliveries: 1001, DeadLetters: true}: "queue.max_deliveries",
		{MaxLength: 1}:                           "queue.max_length",
		{Overflow: "drop-head"}:                  "queue.overflow",
		{Expiry: time.Minute}:                    "queue.expiry",
		{NoConfirms: true}:                       "producers.confirms",
		{Transient: true}:                        "producers.persistent",
		{AutoAck: true}:                          "consumers.ack",
		{Prefetch: 1}:                            "consumers.prefetch",
	}
	for q, key := range tests {
		_, _, err := Adapter{}.Resolve(q)
		if refusal, ok := errors.AsType[*adapters.SettingError](err); !ok || refusal.Key != key {
			t.Errorf("Resolve(%+v) = %v, want an error about %s", q, err, key)
		}
	}
}
