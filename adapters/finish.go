package adapters

import (
	"context"
	"io"
)

// Finisher is a [Producer] or [Consumer] whose calls can succeed before the
// broker has acted on them. Close gives the broker only a moment to catch up,
// and a busy broker discards the rest when the socket closes.
type Finisher interface {
	// Finish takes leave of the broker, and waits until it has read all that
	// was written. Only Close may be called afterwards.
	Finish(ctx context.Context) error
}

// Finish finishes a connection if it is a [Finisher]. Call it before closing a
// healthy one, so that the end of a run loses nothing by itself.
func Finish(ctx context.Context, conn io.Closer) error {
	if finisher, ok := conn.(Finisher); ok {
		return finisher.Finish(ctx)
	}
	return nil
}
