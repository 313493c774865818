package amqp10

// Open starts a connection.
type Open struct {
	isComposite
	ContainerID  string
	Hostname     string
	MaxFrameSize *uint32
	ChannelMax   *uint16
	// IdleTimeout is in milliseconds; 0 means none.
	IdleTimeout uint32
}

// Begin starts a session.
type Begin struct {
	isComposite
	RemoteChannel  *uint16
	NextOutgoingID uint32
	IncomingWindow uint32
	OutgoingWindow uint32
	HandleMax      *uint32
}

// Settlement modes of an [Attach].
const (
	// SendSettled is the sender's mode in which a transfer is final.
	SendSettled uint8 = 1
	// ReceiveSecond is the receiver's mode in which the sender confirms each outcome.
	ReceiveSecond uint8 = 1
)

// Attach starts a link.
type Attach struct {
	isComposite
	Name   string
	Handle uint32
	// Receiver is the role of the peer that sends this frame.
	Receiver           bool
	SenderSettleMode   *uint8
	ReceiverSettleMode uint8
	Source             *Source
	// Target is a [*Target], unless the link leads to a transaction coordinator.
	Target               any
	Unsettled            Map
	IncompleteUnsettled  bool
	InitialDeliveryCount uint32
	MaxMessageSize       uint64
	OfferedCapabilities  any
	DesiredCapabilities  any
	Properties           Map
}

// Source is where the messages of a link come from.
type Source struct {
	isComposite
	Address          string
	Durable          uint32
	ExpiryPolicy     Symbol
	Timeout          uint32
	Dynamic          bool
	NodeProperties   Map
	DistributionMode Symbol
	Filter           Map
}

// Target is where the messages of a link go.
type Target struct {
	isComposite
	Address string
}

// Flow updates the windows of a session and, with a Handle, a link's credit.
type Flow struct {
	isComposite
	NextIncomingID *uint32
	IncomingWindow uint32
	NextOutgoingID uint32
	OutgoingWindow uint32
	Handle         *uint32
	DeliveryCount  *uint32
	LinkCredit     *uint32
	Available      *uint32
	Drain          bool
	Echo           bool
}

// Transfer carries a message, or with More a part of one, as its frame's payload.
type Transfer struct {
	isComposite
	Handle             uint32
	DeliveryID         *uint32
	DeliveryTag        []byte
	MessageFormat      *uint32
	Settled            bool
	More               bool
	ReceiverSettleMode *uint8
	State              any
	Resume             bool
	Aborted            bool
}

// Disposition gives the state of the deliveries from First to Last.
type Disposition struct {
	isComposite
	// Receiver is the role of the peer that sends this frame.
	Receiver bool
	First    uint32
	Last     *uint32
	Settled  bool
	// State is as a rule [*Accepted], [*Rejected], [*Released] or [*Modified].
	State any
}

// Accepted is the outcome of a message that was processed.
type Accepted struct{ isComposite }

// Rejected is the outcome of a message that cannot be processed.
type Rejected struct {
	isComposite
	Error *Error
}

// Released is the outcome of a message that was not looked at.
type Released struct{ isComposite }

// Modified is the outcome of a message that is given back.
type Modified struct {
	isComposite
	DeliveryFailed    bool
	UndeliverableHere bool
	Annotations       Map
}

// Detach ends a link.
type Detach struct {
	isComposite
	Handle uint32
	Closed bool
	Error  *Error
}

// End ends a session.
type End struct {
	isComposite
	Error *Error
}

// Close ends a connection.
type Close struct {
	isComposite
	Error *Error
}

// Error is a peer's reason for refusing or ending something.
type Error struct {
	isComposite
	Condition   Symbol
	Description string
	Info        Map
}

func (e *Error) Error() string { return string(e.Condition) + ": " + e.Description }

// SASLMechanisms is the server's offer: a [Symbol] or an [Array] of them.
type SASLMechanisms struct {
	isComposite
	Mechanisms any
}

// SASLInit is the client's choice of mechanism.
type SASLInit struct {
	isComposite
	Mechanism Symbol
}

// SASLOutcome ends authentication; a Code of 0 is success.
type SASLOutcome struct {
	isComposite
	Code uint8
}
