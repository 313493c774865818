package servicebusapi

import (
	"strings"

	"github.com/oncecheck/oncecheck/internal/amqp10"
	"github.com/oncecheck/oncecheck/internal/simulator"
)

const (
	// sendCredit is how many messages a client may send unanswered.
	sendCredit = 1000

	tokenNode        = "$cbs"
	managementSuffix = "/$management"
)

// A link carries one of four things: messages to a queue, messages from one,
// requests to a node, or that node's replies.
type link struct {
	session *session
	request *amqp10.Attach
	address string

	answered, closed      bool
	deliveryCount, credit uint32

	// From the client.
	accept  func(format uint32, payload []byte) error
	partial *incoming
	// replying is the link on which the reply to the latest request waits.
	replying *link

	// To the client.
	feed     *feed
	replies  [][]byte
	draining bool
}

// incoming is a delivery of which some frames have arrived.
type incoming struct {
	id, format uint32
	settled    bool
	size       int
	payload    []byte
}

// entityPath reduces an address, which some SDKs spell as a URL, to the name
// that the broker knows. Service Bus ignores case.
func entityPath(address string) string {
	if _, rest, isURL := strings.Cut(address, "://"); isURL {
		_, address, _ = strings.Cut(rest, "/")
	}
	return strings.ToLower(strings.Trim(address, "/"))
}

func (s *session) attach(request *amqp10.Attach) error {
	if s.handles[request.Handle] != nil {
		return refuse(illegalState, "handle %d is in use", request.Handle)
	}
	l := &link{session: s, request: request}
	s.handles[request.Handle] = l
	s.links++
	open := l.openFromClient
	if request.Receiver {
		open = l.openToClient
	}
	if err := open(); err != nil {
		l.fail(err)
	}
	return nil
}

func isNode(address string) bool {
	return address == tokenNode || strings.HasSuffix(address, managementSuffix)
}

func (l *link) openFromClient() error {
	target, ok := l.request.Target.(*amqp10.Target)
	if !ok {
		return unsupported("transactions")
	}
	l.address = entityPath(target.Address)
	switch {
	case isNode(l.address):
		l.accept = l.serveRequest
	case strings.HasSuffix(l.address, deadLetterSuffix):
		return refuse(notAllowed, "a dead-letter queue cannot be sent to")
	default:
		queue, err := l.session.broker.Queue(l.address)
		if err != nil {
			return err
		}
		l.accept = func(format uint32, payload []byte) error { return enqueue(queue, format, payload) }
	}
	l.answer(l.request.Source, target, nil)
	l.deliveryCount, l.credit = l.request.InitialDeliveryCount, sendCredit
	l.sendFlow()
	return nil
}

func (l *link) openToClient() error {
	if l.request.Source == nil {
		return refuse(notAllowed, "the link has no source")
	}
	if l.address = entityPath(l.request.Source.Address); !isNode(l.address) {
		return l.openFeed()
	}
	l.answer(l.request.Source, l.request.Target, nil)
	return nil
}

func (l *link) answer(source *amqp10.Source, target any, properties amqp10.Map) {
	l.answered = true
	l.session.send(&amqp10.Attach{
		Name:               l.request.Name,
		Handle:             l.request.Handle,
		Receiver:           !l.request.Receiver,
		SenderSettleMode:   l.request.SenderSettleMode,
		ReceiverSettleMode: l.request.ReceiverSettleMode,
		Source:             source,
		Target:             target,
		MaxMessageSize:     l.maxMessageSize(),
		Properties:         properties,
	})
}

// maxMessageSize is stated only for what the client sends: a delivery is larger
// than the message was, by the broker's annotations.
func (l *link) maxMessageSize() uint64 {
	if l.request.Receiver {
		return 0
	}
	return maxMessageSize
}

func (l *link) fail(err error) { l.detach(&amqp10.Detach{Closed: true, Error: wireError(err)}) }

func (l *link) detach(detach *amqp10.Detach) {
	if l.closed {
		return
	}
	if l.feed != nil {
		// Under receive-and-delete, what was just taken exists nowhere else.
		l.feed.stopWaiting()
	}
	if !l.answered {
		l.answer(nil, nil, nil)
	}
	l.close()
	detach.Handle = l.request.Handle
	l.session.send(detach)
}

// close ends the link.
func (l *link) close() {
	if l.closed {
		return
	}
	l.closed = true
	l.dropPartial()
	for _, reply := range l.replies {
		l.session.buffered -= len(reply)
	}
	l.replies = nil
	unseen := l.session.forget(l)
	if l.feed != nil {
		l.feed.close(unseen)
	}
}

func (l *link) sendFlow() {
	flow := l.session.flowState()
	flow.Handle, flow.DeliveryCount, flow.LinkCredit = &l.request.Handle, &l.deliveryCount, &l.credit
	flow.Drain = l.draining
	l.session.send(flow)
}

func (l *link) transfer(frame *amqp10.Transfer, payload []byte) error {
	if l.closed {
		return nil // sent before the client saw the detach
	}
	if l.accept == nil || l.partial == nil && frame.DeliveryID == nil {
		return refuse(illegalState, "handle %d cannot take this transfer", frame.Handle)
	}
	if l.partial == nil {
		l.partial = &incoming{id: *frame.DeliveryID, format: valueOr(frame.MessageFormat, 0)}
	}
	delivery := l.partial
	delivery.settled = delivery.settled || frame.Settled
	if delivery.size += len(payload); delivery.size <= maxMessageSize {
		delivery.payload = append(delivery.payload, payload...)
		l.session.buffered += len(payload)
	}
	if frame.More && !frame.Aborted {
		return nil
	}
	l.dropPartial()
	if !frame.Aborted {
		l.complete(delivery)
	}
	l.deliveryCount++
	if l.credit--; l.credit <= sendCredit/2 {
		l.credit = sendCredit
		l.sendFlow()
	}
	return nil
}

func (l *link) complete(delivery *incoming) {
	var err error
	if delivery.size > maxMessageSize {
		err = refuse(tooLarge, "a message of %d bytes is over the limit of %d", delivery.size, maxMessageSize)
	} else {
		err = l.accept(delivery.format, delivery.payload)
	}
	if !delivery.settled {
		l.session.send(&amqp10.Disposition{Receiver: true, First: delivery.id, Settled: true, State: outcome(err)})
	}
	// Microsoft's uAMQP client crashes on a reply to a request that is still unsettled.
	if back := l.replying; back != nil {
		l.replying = nil
		back.pump()
	}
}

func (l *link) dropPartial() {
	if l.partial != nil {
		l.session.buffered -= len(l.partial.payload)
		l.partial = nil
	}
}

func (l *link) flow(flow *amqp10.Flow) {
	if l.closed {
		return
	}
	if l.request.Receiver && flow.LinkCredit != nil {
		granted := func() uint32 { return remaining(*flow.LinkCredit, l.deliveryCount-valueOr(flow.DeliveryCount, 0)) }
		if l.feed != nil && (flow.Drain || granted() < l.credit) {
			l.feed.stopWaiting()
		}
		l.credit, l.draining = granted(), flow.Drain
		l.pump()
	}
	if flow.Echo && l.answered && !l.closed {
		l.sendFlow()
	}
}

// pump sends what the link's credit and the session's window allow.
func (l *link) pump() {
	if l.closed || !l.answered || !l.request.Receiver {
		return
	}
	if l.feed != nil {
		l.feed.pump()
	}
	for len(l.replies) > 0 && l.credit > 0 {
		reply := l.replies[0]
		l.replies = l.replies[1:]
		l.session.buffered -= len(reply)
		l.deliver(reply, nil)
	}
	if l.draining && !l.closed && len(l.session.unsent) == 0 {
		l.deliveryCount, l.credit = l.deliveryCount+l.credit, 0
		l.sendFlow()
		l.draining = false
	}
}

func (l *link) deliver(payload []byte, token *simulator.Token) {
	l.credit--
	l.deliveryCount++
	l.session.buffered += len(payload)
	l.session.unsent = append(l.session.unsent, &outgoing{link: l, payload: payload, token: token})
	l.session.transmit()
}
