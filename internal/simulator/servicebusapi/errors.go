package servicebusapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/oncecheck/oncecheck/internal/amqp10"
	"github.com/oncecheck/oncecheck/internal/simulator"
)

// Error conditions. The SDKs choose their reaction by these.
const (
	decodeError     amqp10.Symbol = "amqp:decode-error"
	illegalState    amqp10.Symbol = "amqp:illegal-state"
	notAllowed      amqp10.Symbol = "amqp:not-allowed"
	notFound        amqp10.Symbol = "amqp:not-found"
	overLimit       amqp10.Symbol = "amqp:resource-limit-exceeded"
	tooLarge        amqp10.Symbol = "amqp:link:message-size-exceeded"
	messageLockLost amqp10.Symbol = "com.microsoft:message-lock-lost"
	sessionLockLost amqp10.Symbol = "com.microsoft:session-lock-lost"
	sessionHeld     amqp10.Symbol = "com.microsoft:session-cannot-be-locked"
	timedOut        amqp10.Symbol = "com.microsoft:timeout"
)

func refuse(condition amqp10.Symbol, format string, args ...any) error {
	return &amqp10.Error{Condition: condition, Description: fmt.Sprintf(format, args...)}
}

func unsupported(what string) error {
	return refuse(notAllowed, "the simulator does not support %s", what)
}

// wireError says what Service Bus would for err, which is not nil.
func wireError(err error) *amqp10.Error {
	if known, ok := errors.AsType[*amqp10.Error](err); ok {
		return known
	}
	condition := notAllowed
	switch {
	case errors.Is(err, amqp10.ErrMalformed):
		condition = decodeError
	case errors.Is(err, simulator.ErrNoQueue):
		// The JavaScript SDK goes by this wording.
		return &amqp10.Error{Condition: notFound, Description: "The messaging entity at this address could not be found."}
	case errors.Is(err, simulator.ErrLeaseLost), errors.Is(err, simulator.ErrInvalidToken):
		condition = messageLockLost
	case errors.Is(err, simulator.ErrSessionLost):
		condition = sessionLockLost
	case errors.Is(err, simulator.ErrSessionHeld):
		condition = sessionHeld
	case errors.Is(err, simulator.ErrFull):
		condition = overLimit
	case errors.Is(err, context.DeadlineExceeded):
		condition = timedOut
	}
	return &amqp10.Error{Condition: condition, Description: err.Error()}
}

// outcome is the state with which a delivery is settled after err.
func outcome(err error) amqp10.Composite {
	if err != nil {
		return &amqp10.Rejected{Error: wireError(err)}
	}
	return new(amqp10.Accepted)
}

func statusOf(condition amqp10.Symbol) int32 {
	switch condition {
	case notFound:
		return http.StatusNotFound
	case messageLockLost, sessionLockLost:
		return http.StatusGone
	}
	return http.StatusBadRequest
}
