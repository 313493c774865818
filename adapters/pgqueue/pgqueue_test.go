package pgqueue_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/pgqueue"
)

func TestResolveNamesTheSettingAtFault(t *testing.T) {
	for q, key := range map[adapters.Queue]string{
		{Type: "fifo"}:                                  "queue.type",
		{Name: strings.Repeat("q", 49)}:                 "queue.name",
		{Lease: time.Second}:                            "queue.lease",
		{Type: pgqueue.Leased, Lease: time.Millisecond}: "queue.lease",
		{DeadLetters: true}:                             "queue.dead_letters",
		{AutoAck: true}:                                 "consumers.ack",
	} {
		_, _, err := pgqueue.Adapter{}.Resolve(q)
		if refusal, ok := errors.AsType[*adapters.SettingError](err); !ok || refusal.Key != key {
			t.Errorf("%+v gives %v, want an error about %s", q, err, key)
		}
	}
}
