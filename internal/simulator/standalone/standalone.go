// Package standalone runs one front end of the simulator on a loopback port, for
// clients that are no part of a run.
package standalone

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/simulator/servicebusapi"
	"github.com/oncecheck/oncecheck/internal/simulator/sqsapi"
)

// capacity bounds the memory of a server whose queues nobody empties.
const capacity = 512 << 20

// Broker names a front end.
type Broker string

// The front ends.
const (
	SQS        Broker = "sqs"
	ServiceBus Broker = "servicebus"
)

// Options describes a server.
type Options struct {
	Broker Broker
	// Port is any free one if it is zero.
	Port uint16
	// Queues and SessionQueues are made at the start, with the service's default
	// settings. Only Service Bus has sessions.
	Queues, SessionQueues []string
	// NoCooldowns lifts the minute for which SQS refuses a second purge, and the
	// name of a deleted queue.
	NoCooldowns bool
}

// OptionError is a mistake in the [Options].
type OptionError struct{ error }

func badOption(format string, args ...any) error { return OptionError{fmt.Errorf(format, args...)} }

// Variable is an environment variable. No value holds a quotation mark.
type Variable struct{ Name, Value string }

type frontEnd interface {
	Serve(net.Listener) error
	Close() error
}

// Server is a simulator that is listening.
type Server struct {
	// Title names the simulated service.
	Title string
	// Address is a host and a port.
	Address string
	// Variables lead a client to the server, and to its first queue if it has one.
	Variables []Variable

	listener net.Listener
	frontEnd frontEnd
}

// Listen takes the port and makes the queues. Clients can connect from then on,
// and are answered once [Server.Serve] is called.
func Listen(o Options) (*Server, error) {
	prepare := map[Broker]func(*Server, *simulator.Broker, Options) error{SQS: (*Server).prepareSQS, ServiceBus: (*Server).prepareServiceBus}[o.Broker]
	if prepare == nil {
		return nil, badOption("there is no simulator of %q, only of %s and %s", o.Broker, SQS, ServiceBus)
	}
	model, err := simulator.New(simulator.Options{Capacity: capacity})
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), o.Port).String())
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("port %d is in use: choose another with --port, or leave the flag out to get a free one", o.Port)
	} else if err != nil {
		return nil, err
	}
	s := &Server{Address: listener.Addr().String(), listener: listener}
	if err := prepare(s, model, o); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if names := slices.Concat(o.Queues, o.SessionQueues); len(names) > 0 {
		s.Variables = append(s.Variables, Variable{"QUEUE_NAME", names[0]})
	}
	return s, nil
}

func (s *Server) prepareSQS(model *simulator.Broker, o Options) error {
	if len(o.SessionQueues) > 0 {
		return badOption("--session-queue: SQS has no sessions; for a FIFO queue, give --queue a name that ends in .fifo")
	}
	var options []sqsapi.Option
	if o.NoCooldowns {
		options = append(options, sqsapi.WithoutCooldowns())
	}
	api, endpoint := sqsapi.New(model, options...), "http://"+s.Address
	s.Title, s.frontEnd = "SQS", api
	s.Variables = []Variable{
		{"AWS_ENDPOINT_URL_SQS", endpoint},
		// So that a client's calls to other services do not go to AWS.
		{"AWS_ENDPOINT_URL", endpoint},
		{"AWS_REGION", sqsapi.Region},
		{"AWS_DEFAULT_REGION", sqsapi.Region},
		{"AWS_ACCESS_KEY_ID", "oncecheck-dummy-id"},
		{"AWS_SECRET_ACCESS_KEY", "oncecheck-dummy-key"},
	}
	for i, name := range o.Queues {
		url, err := api.CreateQueue(s.Address, name)
		if err != nil {
			return badOption("--queue %.100q: %w", name, err)
		}
		if i == 0 {
			s.Variables = append(s.Variables, Variable{"QUEUE_URL", url})
		}
	}
	return nil
}

func (s *Server) prepareServiceBus(model *simulator.Broker, o Options) error {
	if o.NoCooldowns {
		return badOption("--no-cooldowns is for SQS: Service Bus has none")
	}
	s.Title, s.frontEnd = "Service Bus", servicebusapi.New(model, servicebusapi.WithManagement())
	s.Variables = []Variable{{
		"SERVICEBUS_CONNECTION_STRING",
		"Endpoint=sb://" + s.Address + ";SharedAccessKeyName=RootManageSharedAccessKey;SharedAccessKey=SAS_KEY_VALUE;UseDevelopmentEmulator=true",
	}}
	for i, name := range slices.Concat(o.Queues, o.SessionQueues) {
		if err := servicebusapi.CreateQueue(model, name, servicebusapi.Settings{RequiresSession: i >= len(o.Queues)}); err != nil {
			return badOption("make the queue %.100q: %w", name, err)
		}
	}
	return nil
}

// Serve answers clients, and returns nil after [Server.Close].
func (s *Server) Serve() error { return s.frontEnd.Serve(s.listener) }

// Close drops every connection. The queues are gone with the server.
func (s *Server) Close() error {
	defer s.listener.Close() // in case it was never served
	return s.frontEnd.Close()
}
