// Package wait holds the pause that ends with a context.
package wait

import (
	"context"
	"time"
)

// Sleep pauses for so long, or until ctx ends, and returns the cause of that end.
func Sleep(ctx context.Context, length time.Duration) error {
	if length > 0 {
		select {
		case <-time.After(length):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
