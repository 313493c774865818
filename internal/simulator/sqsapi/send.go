package sqsapi

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

const maxIDLength = 128

type outgoing struct {
	batchEntry
	MessageBody             string
	DelaySeconds            *int
	MessageGroupID          *string `json:"MessageGroupId"`
	MessageDeduplicationID  *string `json:"MessageDeduplicationId"`
	MessageAttributes       messageAttributes
	MessageSystemAttributes messageAttributes
}

func (m *outgoing) size() int { return len(m.MessageBody) + m.MessageAttributes.size() }

// envelope is what SQS knows of a message beyond the model. It lives in the
// message's [simulator.Message.Meta].
type envelope struct {
	idPrefix        string
	deduplicationID string // without its scope
	trace           string
	attributes      messageAttributes
}

// messageID has the form of a UUID.
func messageID(prefix string, id uint64) string {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], id)
	return prefix + hex.EncodeToString(raw[2:])
}

// sequenceNumber has a fixed width, so that it also sorts as text.
func sequenceNumber(n int64) string { return fmt.Sprintf("1%019d", n) }

type sendResult struct {
	batchEntry
	MessageID                    string `json:"MessageId"`
	MD5OfMessageBody             string
	MD5OfMessageAttributes       string `json:",omitempty"`
	MD5OfMessageSystemAttributes string `json:",omitempty"`
	SequenceNumber               string `json:",omitempty"`
}

type sendRequest struct {
	queueRequest
	outgoing
}

func (c call) sendMessage(q queue, r sendRequest) (any, error) {
	m, err := q.translate(&r.outgoing, c.trace)
	if err != nil {
		return nil, err
	}
	sent, err := q.Send(m)
	if err != nil {
		return nil, err
	}
	return q.result(&r.outgoing, m, sent[0])
}

func (c call) sendMessageBatch(q queue, r batchRequest[outgoing]) (any, error) {
	reply, err := newBatchReply[sendResult](r.Entries)
	if err != nil {
		return nil, err
	}
	size := 0
	for i := range r.Entries {
		// Unlike any other fault of one entry, this fails them all, and under one code.
		if err := q.checkFIFO(&r.Entries[i]); err != nil {
			return nil, invalidParameter.with("%s", asRefusal(err).message)
		}
		size += r.Entries[i].size()
	}
	if size > maxMessageBytes {
		return nil, batchTooLong.with("The batch has %d bytes, but may have %d at most.", size, maxMessageBytes)
	}
	valid := make([]*outgoing, 0, len(r.Entries))
	messages := make([]simulator.Message, 0, len(r.Entries))
	for i := range r.Entries {
		entry := &r.Entries[i]
		if m, err := q.translate(entry, c.trace); err != nil {
			reply.add(entry.ID, sendResult{}, err)
		} else {
			valid, messages = append(valid, entry), append(messages, m)
		}
	}
	sent, err := q.Send(messages...)
	if err != nil {
		return nil, err
	}
	for i, entry := range valid {
		result, err := q.result(entry, messages[i], sent[i])
		reply.add(entry.ID, result, err)
	}
	return reply, nil
}

func (q queue) result(given *outgoing, m simulator.Message, sent simulator.Sent) (sendResult, error) {
	if sent.Refused {
		return sendResult{}, errPlantedRefusal
	}
	result := sendResult{
		batchEntry:                   given.batchEntry,
		MessageID:                    messageID(q.idPrefix, sent.ID),
		MD5OfMessageBody:             md5Hex(m.Body),
		MD5OfMessageAttributes:       given.MessageAttributes.digest(),
		MD5OfMessageSystemAttributes: given.MessageSystemAttributes.digest(),
	}
	if q.fifo {
		result.SequenceNumber = sequenceNumber(sent.Sequence)
	}
	return result, nil
}

// translate checks a message and puts it in the model's terms. The request's
// trace header applies unless the message has its own.
func (q queue) translate(given *outgoing, trace string) (simulator.Message, error) {
	if err := q.check(given); err != nil {
		return simulator.Message{}, err
	}
	meta := &envelope{
		idPrefix:        q.idPrefix,
		deduplicationID: valueOr(given.MessageDeduplicationID, ""),
		trace:           cmp.Or(given.MessageSystemAttributes[traceHeader].StringValue, trace),
		attributes:      given.MessageAttributes,
	}
	m := simulator.Message{
		Body: []byte(given.MessageBody), Group: valueOr(given.MessageGroupID, ""),
		Meta: meta, MetaSize: len(meta.trace) + meta.attributes.size(),
	}
	if !q.fifo {
		m.Delay = seconds(valueOr(given.DelaySeconds, q.number(attrDelay)))
		return m, nil
	}
	if meta.deduplicationID == "" {
		sum := sha256.Sum256(m.Body)
		meta.deduplicationID = hex.EncodeToString(sum[:])
	}
	m.Delay, m.DeduplicationID = seconds(q.number(attrDelay)), meta.deduplicationID
	if q.deduplicatesByGroup {
		m.DeduplicationID += " " + m.Group // neither can hold a space
	}
	return m, nil
}

func (q queue) check(m *outgoing) error {
	delay := valueOr(m.DelaySeconds, 0)
	switch limit := q.number(attrMaxSize); {
	case m.MessageBody == "":
		return missing("MessageBody")
	case m.size() > limit:
		return invalidParameter.with("The message has %d bytes, but may have %d at most.", m.size(), limit)
	case !isText(m.MessageBody):
		return invalidMessageContents.with("MessageBody has characters outside #x9, #xA, #xD, #x20-#xD7FF, #xE000-#xFFFD and #x10000-#x10FFFF.")
	case q.fifo && delay != 0:
		return invalidParameter.with("DelaySeconds cannot be set for one message of a FIFO queue.")
	case !q.fifo && m.MessageDeduplicationID != nil:
		return invalidParameter.with("MessageDeduplicationId is for FIFO queues only.")
	}
	for name, v := range m.MessageSystemAttributes {
		if name != traceHeader || v.DataType != "String" {
			return invalidParameter.with("The only message system attribute is %s, of type String.", traceHeader)
		}
	}
	return cmp.Or(
		q.checkFIFO(m),
		checkRange("DelaySeconds", delay, 0, maxDelaySeconds),
		checkID("MessageGroupId", m.MessageGroupID),
		checkID("MessageDeduplicationId", m.MessageDeduplicationID),
		m.MessageAttributes.check(),
		m.MessageSystemAttributes.check(),
	)
}

// checkFIFO demands the IDs without which a FIFO queue takes no message.
func (q queue) checkFIFO(m *outgoing) error {
	switch {
	case !q.fifo:
	case m.MessageGroupID == nil:
		return missing("MessageGroupId")
	case m.MessageDeduplicationID == nil && q.attributes[attrContentBased] != "true":
		return invalidParameter.with("The message needs a MessageDeduplicationId, or the queue %s.", attrContentBased)
	}
	return nil
}

// checkID checks a group, deduplication or attempt ID, if there is one.
func checkID(parameter string, given *string) error {
	if given == nil {
		return nil
	}
	if value := *given; value == "" || len(value) > maxIDLength || strings.ContainsFunc(value, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return invalidParameter.with("%s must be 1 to %d ASCII letters, digits and punctuation marks.", parameter, maxIDLength)
	}
	return nil
}
