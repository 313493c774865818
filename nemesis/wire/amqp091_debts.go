package wire

import (
	"encoding/binary"
	"slices"
	"time"
)

// rabbitDebts follows the deliveries that one channel has yet to settle. Over
// AMQP, RabbitMQ counts only the messages that are ready.
type rabbitDebts struct {
	// owed holds their tags, in order.
	owed []uint64
	// autoAck names the consumers that never settle, and askedAutoAck says the
	// same of the latest basic.consume or basic.get.
	autoAck      []string
	askedAutoAck bool
}

// Holding implements [Holder].
func (r *rabbitSession) Holding() (unsettled int, _ time.Duration) {
	for _, channel := range r.channels {
		unsettled += len(channel.owed)
	}
	return unsettled, 0
}

func (d *rabbitDebts) followClient(frame rabbitFrame) {
	const reserved = 2
	arguments := frame.arguments()
	switch method := frame.method(); method {
	case basicConsume:
		_, rest, _ := cutShortString(arguments[min(reserved, len(arguments)):])
		tag, flags, _ := cutShortString(rest)
		d.askedAutoAck = len(flags) > 0 && flags[0]&2 != 0
		d.subscribe(string(tag)) // The client may not wait for an answer.
	case basicGet:
		_, flags, _ := cutShortString(arguments[min(reserved, len(arguments)):])
		d.askedAutoAck = len(flags) > 0 && flags[0]&1 != 0
	case basicAck, basicNack, basicReject:
		tag, multiple, _ := frame.confirm()
		d.settle(tag, multiple && method != basicReject)
	case basicRecover:
		d.owed = nil
	}
}

func (d *rabbitDebts) followBroker(frame rabbitFrame) {
	switch frame.method() {
	case basicConsumeOK:
		tag, _ := frame.consumerTag()
		d.subscribe(tag)
	case basicDeliver:
		consumer, rest, _ := cutShortString(frame.arguments())
		d.owe(rest, slices.Contains(d.autoAck, string(consumer)))
	case basicGetOK:
		d.owe(frame.arguments(), d.askedAutoAck)
	}
}

func (d *rabbitDebts) subscribe(consumer string) {
	if d.askedAutoAck && consumer != "" && len(d.autoAck) < maxTracked {
		d.autoAck = append(d.autoAck, consumer)
	}
}

func (d *rabbitDebts) owe(tag []byte, autoAck bool) {
	if !autoAck && len(tag) >= 8 && len(d.owed) < maxTracked {
		d.owed = append(d.owed, binary.BigEndian.Uint64(tag))
	}
}

func (d *rabbitDebts) settle(tag uint64, multiple bool) {
	i, found := slices.BinarySearch(d.owed, tag)
	switch {
	case multiple && tag == 0:
		d.owed = nil
	case found && (multiple || i == 0):
		d.owed = d.owed[i+1:]
	case multiple:
		d.owed = d.owed[i:]
	case found:
		d.owed = slices.Delete(d.owed, i, i+1)
	}
}
