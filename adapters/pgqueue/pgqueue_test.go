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
	for _, test := range []struct {
		settings adapters.Settings
		want     string
	}{
		{adapters.Settings{adapters.Type: "fifo"}, "queue.type"},
		{adapters.Settings{"queue.name": strings.Repeat("q", 49)}, "queue.name"},
		{adapters.Settings{adapters.Lease: time.Second}, "queue.lease"},
		{adapters.Settings{adapters.Type: pgqueue.Leased, adapters.Lease: time.Millisecond}, "queue.lease"},
		{adapters.Settings{adapters.DeadLetters: true}, "queue.dead_letters"},
		{adapters.Settings{adapters.AutoAck: true}, "consumers.ack"},
	} {
		q, key := test.settings, test.want
		name, _ := q["queue.name"].(string)
		_, err := pgqueue.Adapter{}.Resolve(name, q.With(adapters.Settings{"queue.name": nil}))
		if refusal, ok := errors.AsType[*adapters.SettingError](err); !ok || refusal.Key != key {
			t.Errorf("%+v gives %v, want an error about %s", q, err, key)
		}
	}
}
