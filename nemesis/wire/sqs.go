package wire

import (
	"bytes"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// maxPipelined bounds the requests that may be waiting for their replies.
const maxPipelined = 256

// SQS returns the protocol of Amazon SQS over plain HTTP/1: the JSON protocol,
// and the older Query protocol, whose batches do not lend themselves to
// [PartialBatch].
func SQS() Protocol {
	return Protocol{
		Name:       "SQS",
		NewSession: func() Session { return new(sqsSession) },
		Points:     Points(),
		Tamperings: map[Tampering][]Point{
			Throttle:     {Send, Ack},
			ServerError:  Points(),
			PartialBatch: {Send, Ack},
		},
		Step: func(unit Unit) Step {
			step := brokerStep(unit, Points(), sqsBodies)
			step.Asked = unit.Detail.(*exchange).asked
			return step
		},
	}
}

// sqsPoints gives the points of each action's request and successful reply.
var sqsPoints = map[string][2]Point{
	"SendMessage":        {Send, SendReply},
	"SendMessageBatch":   {Send, SendReply},
	"ReceiveMessage":     {ToClient: Delivery},
	"DeleteMessage":      {Ack, AckReply},
	"DeleteMessageBatch": {Ack, AckReply},
}

type sqsSession struct {
	streams
	messages [2]httpMessage
	heads    headReader
	// arriving is the exchange whose request is being read.
	arriving *exchange
	// waiting holds the exchanges that the broker has to answer, oldest first.
	waiting []*exchange
	// latest is the newest whole request.
	latest *exchange
}

// leaseParameter matches a visibility timeout in either protocol.
var leaseParameter = regexp.MustCompile(`VisibilityTimeout(?:"\s*:\s*|=)(\d{1,5})`)

// Holding implements [Holder]. SQS counts leased messages itself.
func (q *sqsSession) Holding() (_ int, lease time.Duration) {
	if q.latest == nil || q.latest.action != "ReceiveMessage" && !strings.HasPrefix(q.latest.action, "ChangeMessageVisibility") {
		return 0, 0
	}
	for _, match := range leaseParameter.FindAllSubmatch(q.latest.content, -1) {
		seconds, _ := strconv.Atoi(string(match[1])) // It is a few digits.
		lease = max(lease, time.Duration(seconds)*time.Second)
	}
	return 0, lease
}

// exchange is a request and its reply. It is the Detail of both their units.
type exchange struct {
	request *http.Request
	asked   time.Time
	content []byte
	// answer is the content of a reply that delivers messages.
	answer []byte
	reply  *http.Response
	action string
	// headSent says that the head went ahead of the body, for a 100 Continue.
	headSent bool
	// withheld holds the ids of the batch entries that the broker never saw.
	withheld []string
}

func (e *exchange) speaksJSON() bool { return e.request.Header.Get("X-Amz-Target") != "" }

// Split implements [Session].
func (q *sqsSession) Split(way Way, data []byte) []Unit {
	if way == ToBroker {
		return q.split(way, data, q.readRequest)
	}
	return q.split(way, data, q.readReply)
}

func (q *sqsSession) readRequest(way Way, s *stream) (bool, error) {
	m, data := &q.messages[way], s.unread()
	if q.arriving == nil {
		if whole, err := m.scanHead(data); !whole {
			return false, err
		}
		request, err := http.ReadRequest(q.heads.of(data[:m.body]))
		if err != nil || len(q.waiting) == maxPipelined {
			return false, errUnreadable
		}
		q.arriving, m.length = &exchange{request: request, asked: time.Now()}, request.ContentLength
		q.waiting = append(q.waiting, q.arriving)
		if m.length != 0 && request.Header.Get("Expect") != "" {
			// The client waits for the broker's word, so the body alone is the unit.
			s.pass(m.body)
			*m, q.arriving.headSent = httpMessage{length: m.length}, true
			return true, nil
		}
	}
	end, whole, err := m.scanBody(data)
	if !whole {
		return false, err
	}
	e := q.arriving
	e.content = m.content(data[:end])
	e.action = e.readAction()
	s.emit(end, sqsPoints[e.action][way], e)
	*m, q.arriving, q.latest = httpMessage{}, nil, e
	return true, nil
}

func (e *exchange) readAction() string {
	if e.speaksJSON() {
		return strings.TrimPrefix(e.request.Header.Get("X-Amz-Target"), "AmazonSQS.")
	}
	form, _ := url.ParseQuery(e.request.URL.RawQuery + "&" + string(e.content)) // The broker judges a bad form.
	return form.Get("Action")
}

func (q *sqsSession) readReply(way Way, s *stream) (bool, error) {
	if len(q.waiting) == 0 {
		return false, errUnreadable
	}
	e, m, data := q.waiting[0], &q.messages[way], s.unread()
	if e.reply == nil {
		if whole, err := m.scanHead(data); !whole {
			return false, err
		}
		reply, err := http.ReadResponse(q.heads.of(data[:m.body]), e.request) //nolint:bodyclose // It has only the head.
		switch {
		case err != nil || reply.StatusCode == http.StatusSwitchingProtocols:
			return false, errUnreadable
		case reply.StatusCode < http.StatusOK:
			s.pass(m.body)
			*m = httpMessage{}
			return true, nil
		case e == q.arriving:
			// After so early an answer the client may or may not send the body.
			q.streams[ToBroker].opaque = true
			return false, errUnreadable
		case reply.Body == http.NoBody:
			m.length = 0
		case reply.ContentLength < 0 && len(reply.TransferEncoding) == 0:
			return false, errUnreadable // The body lasts as long as the connection.
		default:
			m.length = reply.ContentLength
		}
		e.reply = reply
	}
	end, whole, err := m.scanBody(data)
	if !whole {
		return false, err
	}
	point := sqsPoints[e.action][way]
	if point == Delivery {
		e.answer = m.content(data[:end])
	}
	switch redirected := e.withOwnURLs(m, data[:end]); {
	case e.reply.StatusCode != http.StatusOK,
		point == Delivery && !bytes.Contains(e.answer, []byte("ReceiptHandle")):
		s.pass(end)
	case redirected != nil:
		s.replace(end, Unit{Bytes: redirected})
	case len(e.withheld) > 0:
		s.replace(end, Unit{Bytes: e.failWithheld(m.content(data[:end])), Point: point, Detail: e})
	default:
		s.emit(end, point, e)
	}
	*m = httpMessage{}
	q.answered()
	return true, nil
}

// answered forgets the oldest exchange.
func (q *sqsSession) answered() {
	q.waiting[0] = nil
	q.waiting = q.waiting[1:]
}
