package wire

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// sqsError is an error as SQS words it.
type sqsError struct {
	status               int
	code, blame, message string
}

var (
	sqsThrottled = sqsError{http.StatusForbidden, "RequestThrottled", "Sender", "Request is throttled."}
	sqsInternal  = sqsError{http.StatusInternalServerError, "InternalError", "Receiver", "We encountered an internal error. Please try again."}
)

const forgedRequestID = "00000000-0000-0000-0000-000000000000"

// Tamper implements [Session].
func (q *sqsSession) Tamper(unit Unit, how Tampering) (out [2][]byte, ok bool) {
	e, ok := unit.Detail.(*exchange)
	if !ok || !q.readable() {
		return out, false
	}
	if unit.Point.way() == ToClient {
		if how != ServerError {
			return out, false
		}
		return [2][]byte{ToClient: e.refuse(sqsInternal)}, true
	}
	// A forged reply must not overtake those that earlier requests are owed.
	if e.headSent || len(q.waiting) == 0 || q.waiting[0] != e || e.reply != nil {
		return out, false
	}
	switch how {
	case Throttle:
		out[ToClient] = e.refuse(sqsThrottled)
	case ServerError:
		out[ToClient] = e.refuse(sqsInternal)
	case PartialBatch:
		out[ToBroker] = e.halveBatch()
		return out, out[ToBroker] != nil
	default:
		return out, false
	}
	q.answered()
	return out, true
}

// refuse returns a reply that reports the error in the request's own protocol.
func (e *exchange) refuse(failure sqsError) []byte {
	header := http.Header{"X-Amzn-Requestid": {forgedRequestID}}
	var content []byte
	if e.speaksJSON() {
		header.Set("Content-Type", "application/x-amz-json-1.0")
		header.Set("X-Amzn-Query-Error", failure.code+";"+failure.blame)
		content = fmt.Appendf(nil, `{"__type":"com.amazonaws.sqs#%s","message":%q}`, failure.code, failure.message)
	} else {
		header.Set("Content-Type", "text/xml")
		content = fmt.Appendf(nil, `<?xml version="1.0"?><ErrorResponse xmlns="http://queue.amazonaws.com/doc/2012-11-05/">`+
			`<Error><Type>%s</Type><Code>%s</Code><Message>%s</Message><Detail/></Error><RequestId>%s</RequestId></ErrorResponse>`,
			failure.blame, failure.code, failure.message, forgedRequestID)
	}
	return e.forgeReply(failure.status, header, content)
}

func (e *exchange) forgeReply(status int, header http.Header, content []byte) []byte {
	reply := http.Response{
		ProtoMajor: 1, ProtoMinor: 1, StatusCode: status, Header: header,
		Body: io.NopCloser(bytes.NewReader(content)), ContentLength: int64(len(content)),
		Close: e.request.Close || e.reply != nil && e.reply.Close,
	}
	var out bytes.Buffer
	_ = reply.Write(&out) // Memory to memory cannot fail.
	return out.Bytes()
}

// halveBatch returns the request with only the first half of its entries, or
// nil if it is not a JSON batch of two or more. The request's signature no
// longer matches. That is acceptable only because local servers do not verify
// it; AWS does, but is reached over TLS, where nothing is tampered with.
func (e *exchange) halveBatch() []byte {
	var (
		fields  map[string]json.RawMessage
		entries []json.RawMessage
		named   []struct{ ID string }
	)
	if !strings.HasSuffix(e.action, "Batch") || json.Unmarshal(e.content, &fields) != nil ||
		json.Unmarshal(fields["Entries"], &entries) != nil || json.Unmarshal(fields["Entries"], &named) != nil || len(entries) < 2 {
		return nil
	}
	kept := len(entries) / 2
	fields["Entries"] = encodeJSON(entries[:kept])
	content := encodeJSON(fields)

	request := e.request.Clone(e.request.Context())
	request.Body, request.ContentLength, request.TransferEncoding = io.NopCloser(bytes.NewReader(content)), int64(len(content)), nil
	request.Header.Del("Accept-Encoding") // The reply has to be rewritten too.
	var out bytes.Buffer
	if request.Write(&out) != nil {
		return nil
	}
	for _, entry := range named[kept:] {
		e.withheld = append(e.withheld, entry.ID)
	}
	return out.Bytes()
}

// failWithheld returns the broker's reply with the withheld entries listed as
// failed. A reply that cannot take them becomes a server error, which promises
// nothing about any entry.
func (e *exchange) failWithheld(content []byte) []byte {
	var fields map[string]any
	if json.Unmarshal(content, &fields) != nil || fields == nil {
		return e.refuse(sqsInternal)
	}
	failed, _ := fields["Failed"].([]any)
	for _, id := range e.withheld {
		failed = append(failed, map[string]any{"Id": id, "SenderFault": false, "Code": sqsInternal.code, "Message": sqsInternal.message})
	}
	fields["Failed"] = failed
	header := e.reply.Header.Clone()
	header.Del("X-Amz-Crc32")
	return e.forgeReply(http.StatusOK, header, encodeJSON(fields))
}

// encodeJSON encodes what was decoded from JSON, which cannot fail.
func encodeJSON(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}
