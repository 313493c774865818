package rabbitmq

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/netip"
	"sync"

	"github.com/oncecheck/oncecheck/internal/servers"
)

// Messages of Erlang's port mapper protocol.
const (
	namesRequest    = 110
	registerReply   = 118
	lookupReply     = 119
	registerRequest = 120
	lookupRequest   = 122
)

// portMapper stands in for epmd, the daemon through which Erlang nodes find
// one another. A real one would detach, outlive the run and be shared with
// every other Erlang program on the machine.
type portMapper struct {
	mu sync.Mutex
	// nodes holds each node's registration as it was sent, which begins with
	// its port. That is also the body of the reply to a lookup.
	nodes     map[string][]byte
	creations uint32
}

func newPortMapper() *portMapper {
	return &portMapper{nodes: map[string][]byte{}, creations: 3} // Creations below 4 are reserved.
}

// detours gives, for the name of a node, a port to tell in place of its own.
type detours map[string]uint16

// listen serves at addr until the server stops. Each node asks at an address of
// its own, so each can be sent another way to the same peer.
func (m *portMapper) listen(l *servers.Launch, addr netip.AddrPort, via detours) error {
	sockets := servers.NewSockets()
	listener, err := sockets.Listen(addr)
	if err != nil {
		return err
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() {
				defer conn.Close()
				m.answer(conn, addr.Port(), via)
			})
		}
	})
	l.OnStop(func() error {
		sockets.CloseAll()
		serving.Wait()
		return nil
	})
	return nil
}

// answer serves a connection's one request. A malformed one gets no reply.
func (m *portMapper) answer(conn io.ReadWriter, ownPort uint16, via detours) {
	var size uint16
	if binary.Read(conn, binary.BigEndian, &size) != nil || size == 0 {
		return
	}
	request := make([]byte, size)
	if _, err := io.ReadFull(conn, request); err != nil {
		return
	}
	switch body := request[1:]; request[0] {
	case registerRequest:
		m.register(conn, body)
	case lookupRequest:
		_, _ = conn.Write(m.lookup(string(body), via))
	case namesRequest:
		_, _ = conn.Write(m.names(ownPort))
	}
}

// register holds a node's name for as long as its connection stays open.
func (m *portMapper) register(conn io.ReadWriter, registration []byte) {
	const nameAt = 10 // After the port, node type, protocol, two versions and the name's length.
	if len(registration) < nameAt {
		return
	}
	nameEnd := nameAt + int(binary.BigEndian.Uint16(registration[nameAt-2:]))
	if len(registration) < nameEnd {
		return
	}
	name := string(registration[nameAt:nameEnd])

	m.mu.Lock()
	_, taken := m.nodes[name]
	if !taken {
		m.nodes[name] = registration
		m.creations++
	}
	creation := m.creations
	m.mu.Unlock()
	if taken {
		_, _ = conn.Write([]byte{registerReply, 1, 0, 0, 0, 0})
		return
	}

	_, _ = conn.Write(binary.BigEndian.AppendUint32([]byte{registerReply, 0}, creation))
	_, _ = io.Copy(io.Discard, conn)
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.nodes, name)
}

func (m *portMapper) lookup(name string, via detours) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	registration, ok := m.nodes[name]
	if !ok {
		return []byte{lookupReply, 1}
	}
	reply := append([]byte{lookupReply, 0}, registration...)
	if port, ok := via[name]; ok {
		binary.BigEndian.PutUint16(reply[2:], port)
	}
	return reply
}

func (m *portMapper) names(ownPort uint16) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	reply := binary.BigEndian.AppendUint32(nil, uint32(ownPort))
	for name, registration := range m.nodes {
		reply = fmt.Appendf(reply, "name %s at port %d\n", name, binary.BigEndian.Uint16(registration))
	}
	return reply
}
