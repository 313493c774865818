package wire

import "slices"

// Reply codes of connection.close.
const (
	replySuccess  = 200
	internalError = 541
)

// Tamper implements [Session].
func (r *rabbitSession) Tamper(unit Unit, how Tampering) (out [2][]byte, ok bool) {
	if unit.Point == "" || r.closed || !r.readable() {
		return out, false
	}
	frame, _ := cutRabbitFrame(unit.Bytes) // Split has read it before.
	channel := r.channels[frame.channel()]
	switch {
	case how == ServerError && unit.Point == SendReply:
		// A nack only disclaims responsibility: the message may be stored.
		if tag, multiple, ok := frame.confirm(); ok {
			return [2][]byte{ToClient: newConfirm(frame.channel(), basicNack, tag, multiple)}, true
		}
	case how == ServerError && r.streams[unit.Point.way()].endsWith(unit):
		r.closed = true
		return [2][]byte{
			ToBroker: newConnectionClose(replySuccess, ""),
			ToClient: newConnectionClose(internalError, "INTERNAL_ERROR"),
		}, true
	case how == Throttle && unit.Point == Send && channel != nil:
		// A full queue refuses with a nack. A stand-in takes the message's place
		// at the broker, so that both peers go on numbering publishes alike.
		if tag, _ := unit.Detail.(uint64); tag > 0 {
			channel.refused = append(channel.refused, tag)
			return [2][]byte{ToBroker: newVoidPublish(frame.channel())}, true
		}
	case how == Detach && frame.method() == basicDeliver && r.hearsCancel && channel != nil && !channel.midPublish:
		// The client is told only once the broker has answered, so that no
		// delivery is left on its way to a consumer that the client has forgotten.
		if consumer, ok := frame.consumerTag(); ok && !slices.Contains(channel.cancelled, consumer) {
			channel.cancelled = append(channel.cancelled, consumer)
			return [2][]byte{ToBroker: newCancel(frame.channel(), consumer, false), ToClient: unit.Bytes}, true
		}
	}
	return out, false
}

// nackRefused returns what to send in place of a confirm that covers refused
// publishes, or nil if it covers none.
func (c *rabbitChannel) nackRefused(frame rabbitFrame) (out []byte) {
	if c == nil || len(c.refused) == 0 {
		return nil
	}
	last, multiple, _ := frame.confirm()
	var told uint64
	c.refused = slices.DeleteFunc(c.refused, func(tag uint64) bool {
		if tag > last || tag < last && !multiple {
			return false
		}
		if multiple && tag-1 > told {
			out = append(out, newConfirm(frame.channel(), frame.method(), tag-1, true)...)
		}
		out, told = append(out, newConfirm(frame.channel(), basicNack, tag, false)...), tag
		return true
	})
	if out != nil && told < last {
		out = append(out, frame...)
	}
	return out
}

// announceCancel returns the basic.cancel to send in place of a basic.cancel-ok
// that the client did not ask for, or nil if it did ask.
func (c *rabbitChannel) announceCancel(frame rabbitFrame) []byte {
	consumer, ok := frame.consumerTag()
	if !ok || c == nil || !slices.Contains(c.cancelled, consumer) {
		return nil
	}
	c.cancelled = slices.DeleteFunc(c.cancelled, func(other string) bool { return other == consumer })
	return newCancel(frame.channel(), consumer, true)
}
