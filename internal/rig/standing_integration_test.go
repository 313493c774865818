//go:build integration

package rig_test

import (
	"errors"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
)

// It takes the minute for which SQS refuses a deleted name.
func TestNightlyAQueueThatCannotBeEmptiedIsReplaced(t *testing.T) {
	takeTwoTurns(t, func(queue adapters.Queue, at adapters.Endpoint) {
		consumer, err := ordersQueue(t, time.Hour).Consumer(t.Context(), at, adapters.MainQueue)
		must(t, err)
		held, err := consumer.Receive(t.Context(), queue.MaxBatch, time.Second)
		if err != nil || len(held) == 0 {
			t.Fatalf("received %v, %v", held, err)
		}
		must(t, errors.Join(append(consumer.(adapters.Extender).Extend(t.Context(), held), consumer.Close())...))
	})
}
