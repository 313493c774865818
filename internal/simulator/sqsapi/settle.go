package sqsapi

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"time"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

// receipt is the content of a receipt handle: a token, and the start and end of
// the visibility timeout that came with it.
type receipt struct {
	token       simulator.Token
	from, until time.Time
}

const (
	tokenBytes   = len(simulator.Token{})
	receiptBytes = tokenBytes + 8 + 8
)

var (
	errInvalidHandle = invalidHandle.with("The receipt handle was not issued by this queue.")
	errExpiredHandle = invalidParameter.with("The receipt handle has expired.")
	// Clients tell this refusal from others by its wording.
	errMessageGone = invalidParameter.with("Message does not exist or is not available for visibility timeout change.")
)

func (r receipt) handle() string {
	raw := append(make([]byte, 0, receiptBytes), r.token[:]...)
	raw = binary.BigEndian.AppendUint64(raw, uint64(r.from.UnixNano()))
	raw = binary.BigEndian.AppendUint64(raw, uint64(r.until.UnixNano()))
	return base64.RawURLEncoding.EncodeToString(raw)
}

func parseHandle(handle string) (receipt, error) {
	if handle == "" {
		return receipt{}, missing("ReceiptHandle")
	}
	raw, err := base64.RawURLEncoding.DecodeString(handle)
	if err != nil || len(raw) != receiptBytes {
		return receipt{}, errInvalidHandle
	}
	timeAt := func(offset int) time.Time { return time.Unix(0, int64(binary.BigEndian.Uint64(raw[offset:]))) }
	return receipt{simulator.Token(raw), timeAt(tokenBytes), timeAt(tokenBytes + 8)}, nil
}

// settlement asks for a delete or for a change of visibility.
type settlement struct {
	batchEntry
	ReceiptHandle     string
	VisibilityTimeout *int
}

type settleRequest struct {
	queueRequest
	settlement
}

func single(settle func(queue, settlement) error) func(call, queue, settleRequest) (any, error) {
	return func(_ call, q queue, r settleRequest) (any, error) { return empty{}, settle(q, r.settlement) }
}

func batched(settle func(queue, settlement) error) func(call, queue, batchRequest[settlement]) (any, error) {
	return func(_ call, q queue, r batchRequest[settlement]) (any, error) {
		reply, err := newBatchReply[batchEntry](r.Entries)
		if err != nil {
			return nil, err
		}
		for _, entry := range r.Entries {
			reply.add(entry.ID, entry.batchEntry, settle(q, entry))
		}
		return reply, nil
	}
}

func (q queue) delete(s settlement) error {
	r, err := parseHandle(s.ReceiptHandle)
	if err != nil {
		return err
	}
	switch err := q.Ack(r.token); {
	case errors.Is(err, simulator.ErrLeaseLost) && !q.fifo:
		return nil // a standard queue reports success, and may keep the message
	case errors.Is(err, simulator.ErrMessageGone) && time.Now().Before(r.until):
		return nil // a delete can be repeated within the visibility timeout
	default:
		return q.explain(err)
	}
}

func (q queue) changeVisibility(s settlement) error {
	r, err := parseHandle(s.ReceiptHandle)
	if err != nil {
		return err
	}
	// Some SDKs leave a zero out of a batch entry.
	timeout := valueOr(s.VisibilityTimeout, 0)
	if err := checkRange("VisibilityTimeout", timeout, 0, maxVisibilitySeconds); err != nil {
		return err
	}
	if time.Since(r.from) > seconds(maxVisibilitySeconds-timeout) {
		return invalidParameter.with("VisibilityTimeout %d would hide the message for more than 12 hours in all.", timeout)
	}
	_, err = q.Extend(r.token, seconds(timeout))
	return q.explain(err)
}

// explain translates the model's verdict on a token.
func (q queue) explain(err error) error {
	switch {
	case errors.Is(err, simulator.ErrInvalidToken):
		return errInvalidHandle
	case !errors.Is(err, simulator.ErrLeaseLost):
		return err
	case q.fifo:
		return errExpiredHandle
	default:
		return errMessageGone
	}
}
