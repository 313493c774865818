package servicebus

import (
	"context"
	"errors"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"
)

func isContextError(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func hasCode(err error, code azservicebus.Code) bool {
	coded, ok := errors.AsType[*azservicebus.Error](err)
	return ok && coded.Code == code
}

// conditionOf returns the broker's AMQP error condition, or "".
func conditionOf(err error) amqp.ErrCond {
	if remote, ok := errors.AsType[*amqp.Error](err); ok {
		return remote.Condition
	}
	return ""
}

// hasStatus says whether the broker answered a request with an error status.
func hasStatus(err error) bool { return errors.As(err, new(interface{ RPCCode() int })) }
