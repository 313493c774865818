// Package adapters defines what a workload needs from a message broker. Each
// subpackage implements it on that broker's own SDK, with SDK retries off.
//
// Every call that takes a context returns promptly once the context ends, even
// on a socket that swallows all traffic, and Close never waits on the network
// for more than a moment. After a call has failed or timed out the connection
// may be unusable: callers close it and open another.
package adapters

import (
	"context"
	"crypto/x509"
	"errors"
	"net/url"
	"time"
)

// Adapter knows the queues of one kind of broker.
type Adapter interface {
	// Keys lists the settings that it takes.
	Keys() Keys
	// Resolve fills in the defaults of a queue. A setting that the broker lacks,
	// or that is out of its range, is a [*SettingError].
	Resolve(name string, settings Settings) (Queue, error)
}

// Declared is an [Adapter] of a broker whose consumers declare their queues, and
// are refused if a queue exists with other settings.
type Declared interface {
	// DeclaredType is the [Queue.Type] that a plain declaration asks for.
	DeclaredType() string
}

// Endpoint says how to reach a server.
type Endpoint struct {
	// URL is the server as its SDK should see it: the scheme decides on TLS,
	// the host is the name that TLS verifies, and the user info, if any, holds
	// the credentials. It is secret unless redacted.
	URL *url.URL
	// Dial is the host:port to connect to: the server's own, or a proxy's.
	Dial string
	// AdminURL is the server's management API, where that is a separate one.
	AdminURL *url.URL
	// External says that the user named this server. Only then may an adapter
	// look for credentials in its SDK's usual places.
	External bool
	// Provisioned says that the server was started with the queue in place and
	// takes it along when it stops, so Create and Delete have nothing to do.
	Provisioned bool
	// Expiry, if set, has a server that can do so remove a queue that has been
	// unused for so long, in case the run is killed.
	Expiry time.Duration
	// RootCAs replaces the system's certificate authorities when it is set.
	RootCAs *x509.CertPool
}

// Through returns the same endpoint, reached by way of a proxy.
func (e Endpoint) Through(proxy string) Endpoint {
	e.Dial = proxy
	return e
}

// Introducer is a [Connector] that can tell a foreign program how to reach its queue.
type Introducer interface {
	// Introduce leads the program to a queue that exists, by way of at.Dial. It
	// refuses an endpoint that has TLS, with [ErrEncrypted].
	Introduce(ctx context.Context, at Endpoint) (Introduction, error)
}

// ErrEncrypted says that an [Introducer] was given an endpoint that has TLS.
var ErrEncrypted = errors.New("the endpoint uses TLS, so another program cannot be led to it through a proxy")

// Introduction is what a foreign program needs to reach a queue.
type Introduction struct {
	// Env holds its environment variables. They are secret if [Endpoint.URL] is.
	Env map[string]string
	// QueueVariable is the one of them that picks the queue, and Queue its value.
	QueueVariable, Queue string
}

// Admin manages a queue, its subscriptions and their dead-letter queues.
type Admin interface {
	// Create makes the queues. It refuses, with [ErrQueueExists], to adopt one.
	Create(ctx context.Context) error
	// Backlog asks the broker what the queues still hold.
	Backlog(ctx context.Context) (Backlog, error)
	// Delete removes the queues.
	Delete(ctx context.Context) error
	Close() error
}

// Peeker is an [Admin] that can count by looking at the messages, which does not
// lag but may get in the way of consumers.
type Peeker interface {
	Peek(ctx context.Context) (Backlog, error)
}

// Peek counts what is left by a peek if the broker has one, and else by its figures.
func Peek(ctx context.Context, admin Admin) (Backlog, error) {
	if peeker, ok := admin.(Peeker); ok {
		return peeker.Peek(ctx)
	}
	return admin.Backlog(ctx)
}

// Backlog is a broker's own evidence of what is left.
type Backlog struct {
	// Messages counts the main queue, leased and delayed messages included
	// where the broker reports them.
	Messages int
	// Dead counts the dead-letter queue.
	Dead int
	// Consumers counts the subscriptions that the broker believes to be alive,
	// on brokers where one can hide messages from Messages without a time limit.
	Consumers int
	// States counts the groups that have no message, but hold a state that a
	// consumer has stored with the broker.
	States int
	// Lag is how far these figures may trail the truth.
	Lag time.Duration
}

// Message is what a producer sends.
type Message struct {
	// ID is the same on every attempt; brokers that deduplicate compare it.
	ID string
	// Group is the FIFO group or session, on queues that have them.
	Group string
	// Body is UTF-8 text.
	Body []byte
	// Headers are SQS message attributes, AMQP headers or Service Bus
	// application properties.
	Headers map[string]string
	// ContentType and ContentEncoding are ignored where the broker has none.
	ContentType, ContentEncoding string
	// RoutingKey is RabbitMQ's, where it defaults to the queue's binding, or the
	// subject on Service Bus.
	RoutingKey string
}

// Producer is one sending connection. It is not safe for concurrent use.
type Producer interface {
	// Send sends up to [Queue.MaxBatch] messages in order, as one batch or
	// pipelined, and returns one result for each. See [OutcomeOf].
	Send(ctx context.Context, batch []Message) []error
	Close() error
}

// Delivery is one message as a consumer received it.
type Delivery struct {
	Body []byte
	// Count is the broker's count of deliveries, this one included, or 0.
	Count int
	// Copy identifies the stored copy where the SDK can resend unseen, or is 0.
	Copy int64
	// Since is set where the broker can have handed the message out before
	// Receive was called (prefetch, open credit, a session lock taken earlier):
	// it is the earliest instant at which that lease can have begun.
	Since time.Time
	// DeadReason is why the broker dead-lettered it, if it says.
	DeadReason string
	// Receipt is the adapter's own handle for settling it.
	Receipt any
}

const (
	// Poll is how long our own receives wait for a message.
	Poll = 250 * time.Millisecond
	// LongestPoll is what a broker may round that up to.
	LongestPoll = time.Second
)

// Consumer is one receiving connection. It is not safe for concurrent use.
// Calls that take deliveries return one result for each, and do not modify
// the slice.
type Consumer interface {
	// Receive returns between 1 and limit deliveries, or none and no error once
	// wait has passed. A connection known to be lost is an error, never an
	// empty result. The context must outlast wait, which a broker may round up
	// to a whole second. Deliveries that come with an error count all the same.
	Receive(ctx context.Context, limit int, wait time.Duration) ([]Delivery, error)
	// Ack removes deliveries from the queue.
	Ack(ctx context.Context, batch []Delivery) []error
	// Release makes deliveries available again at once.
	Release(ctx context.Context, batch []Delivery) []error
	Close() error
}

// Extender is a [Consumer] of a queue with timed leases.
type Extender interface {
	// Extend makes each lease last one more [history.Contract.Lease] from now.
	Extend(ctx context.Context, batch []Delivery) []error
}

// Rejecter is a [Consumer] that can dead-letter a delivery itself.
type Rejecter interface {
	Reject(ctx context.Context, batch []Delivery) []error
}
