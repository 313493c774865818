package sqsapi

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

// errorType is an SQS error: its name in the JSON protocol, and the code that
// SDKs report for the sake of the older Query protocol.
type errorType struct{ name, code string }

const legacy = "AWS.SimpleQueueService."

var (
	queueDoesNotExist      = errorType{"QueueDoesNotExist", legacy + "NonExistentQueue"}
	queueNameExists        = errorType{"QueueNameExists", "QueueAlreadyExists"}
	emptyBatch             = errorType{"EmptyBatchRequest", legacy + "EmptyBatchRequest"}
	tooManyEntries         = errorType{"TooManyEntriesInBatchRequest", legacy + "TooManyEntriesInBatchRequest"}
	idsNotDistinct         = errorType{"BatchEntryIdsNotDistinct", legacy + "BatchEntryIdsNotDistinct"}
	invalidEntryID         = errorType{"InvalidBatchEntryId", legacy + "InvalidBatchEntryId"}
	batchTooLong           = errorType{"BatchRequestTooLong", legacy + "BatchRequestTooLong"}
	deletedRecently        = errorType{"QueueDeletedRecently", legacy + "QueueDeletedRecently"}
	purgeInProgress        = errorType{"PurgeQueueInProgress", legacy + "PurgeQueueInProgress"}
	overLimit              = errorType{"OverLimit", "OverLimit"}
	unsupported            = errorType{"UnsupportedOperation", legacy + "UnsupportedOperation"}
	invalidHandle          = errorType{"ReceiptHandleIsInvalid", "ReceiptHandleIsInvalid"}
	invalidAttributeName   = errorType{"InvalidAttributeName", "InvalidAttributeName"}
	invalidAttributeValue  = errorType{"InvalidAttributeValue", "InvalidAttributeValue"}
	invalidMessageContents = errorType{"InvalidMessageContents", "InvalidMessageContents"}
	invalidParameter       = errorType{"InvalidParameterValueException", "InvalidParameterValue"}
	missingParameter       = errorType{"MissingRequiredParameterException", "MissingParameter"}
	serialization          = errorType{"SerializationException", "MalformedInput"}
)

var (
	errNoQueue         = queueDoesNotExist.with("The specified queue does not exist.")
	errRequestTooLarge = invalidParameter.with("The request is larger than %d bytes.", maxRequestBytes)
	errPlantedRefusal  = invalidParameter.with("The simulator refuses this message (a planted bug).")
)

// refusal is an error that the sender is to blame for.
type refusal struct {
	errorType
	message string
}

func (r *refusal) Error() string { return r.name + ": " + r.message }

func (t errorType) status() int {
	if t == purgeInProgress || t == overLimit {
		return http.StatusForbidden
	}
	return http.StatusBadRequest
}

func (t errorType) with(format string, args ...any) error {
	return &refusal{t, fmt.Sprintf(format, args...)}
}

func missing(parameter string) error {
	return missingParameter.with("The request must contain the parameter %s.", parameter)
}

func checkRange(parameter string, value, low, high int) error {
	if value < low || value > high {
		return invalidParameter.with("%s is %d, but must be from %d to %d.", parameter, value, low, high)
	}
	return nil
}

// asRefusal also covers the model's errors, none of which leaves any effect.
func asRefusal(err error) *refusal {
	switch {
	case errors.Is(err, simulator.ErrNoQueue):
		err = errNoQueue
	case errors.Is(err, simulator.ErrDeletedRecently):
		err = deletedRecently.with("You must wait 60 seconds after deleting a queue before its name can be used again.")
	case errors.Is(err, simulator.ErrFull):
		err = overLimit.with("%v.", err)
	}
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	return &refusal{invalidParameter, err.Error()}
}

type errorReply struct {
	Type    string `json:"__type"`
	Message string `json:"message"`
}
