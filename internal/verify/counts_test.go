//go:build integration

package verify_test

import (
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
	"github.com/oncecheck/oncecheck/internal/simulator"
)

// It takes all the time that a consumer is given.
func TestNightlyAnSQSCountThatNeverClearsIsNotTheConsumersFault(t *testing.T) {
	t.Parallel()
	mock := servicestest.MockSQS(t, simulator.Options{StaleCounts: true})
	v := execute(t, specFor(t, "key", "queue: {lease: 1s}\nsweep: {patience: 1s}"), atEndpoint(mock.Endpoint, "none"))
	text := v.Text()
	if len(v.Findings) > 0 || v.Verdict == checkers.Fail || v.Verdict != checkers.Pass && !strings.Contains(v.Reasons[0], "count of the queue") {
		t.Error(text)
	}
}
