package servicebus

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

func TestCallThatTheSDKNeverEndsIsAbandonedAsUnknown(t *testing.T) {
	t.Parallel()
	life, end := context.WithCancelCause(t.Context())
	c := &connection{socket: &socket{life: life, end: end}}
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	err := c.call(ctx, func(context.Context) error {
		<-t.Context().Done()
		return nil
	})
	if !errors.Is(err, errAbandoned) || adapters.OutcomeOf(err) != history.Unknown {
		t.Errorf("got %v", err)
	}
}
