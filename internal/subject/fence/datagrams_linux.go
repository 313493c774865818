package fence

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// datagramTrap tells a UDP connect that means something from one that does not.
//
// Libraries connect a UDP socket only to learn a route, and send nothing. Others
// connect and then write, which the filter does not see, and a resolver's write
// has the name that the user needs to know. So a connect to a forbidden address
// seems to succeed, but the program's socket is swapped for one that leads to the
// trap. What arrives there is the refusal.
//
// A socket that the program has bound is not swapped, since it may already wait on it.
type datagramTrap struct {
	mu     sync.Mutex
	closed bool
	// inlet takes the datagrams. The kernel refuses those to deadEnd, which listens only to the inlet.
	inlet, deadEnd *net.UDPConn
	raw            syscall.RawConn
	bySourcePort   map[int]*diversion
}

// diversion is a socket that a program takes to be connected to an address.
type diversion struct {
	fence *Fence
	to    address
	ipv6  bool
	// fd is our copy of it, or -1 once that is closed.
	fd int
}

// copyLifetime is how long we can still make a diverted socket fail.
const copyLifetime = 2 * time.Second

func (t *datagramTrap) open() error {
	if t.closed {
		return net.ErrClosed
	}
	if t.inlet != nil {
		return nil
	}
	inlet, err := net.ListenUDP("udp4", &net.UDPAddr{IP: loopback4.AsSlice()})
	if err != nil {
		return err
	}
	if t.deadEnd, err = net.DialUDP("udp4", nil, inlet.LocalAddr().(*net.UDPAddr)); err != nil {
		inlet.Close()
		return err
	}
	raw, _ := inlet.SyscallConn() // It is open.
	t.inlet, t.raw, t.bySourcePort = inlet, raw, map[int]*diversion{}
	go func() {
		_ = raw.Read(func(fd uintptr) bool { // It ends when the inlet is closed.
			t.receive(fd)
			return false
		})
	}()
	return nil
}

// divert swaps the socket of a connect.
func (t *datagramTrap) divert(s *supervisor, c *call, theirs socket, to address) error {
	flags, err := strconv.ParseUint(c.field("fdinfo/"+strconv.Itoa(int(int32(c.args[0]))), "flags"), 8, 32)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.open(); err != nil {
		return err
	}
	d, family := &diversion{fence: s.fence, to: to, ipv6: theirs.ipv6}, unix.AF_INET
	if d.ipv6 {
		family = unix.AF_INET6
	}
	if d.fd, err = unix.Socket(family, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|int(flags&unix.O_NONBLOCK), 0); err != nil {
		return err
	}
	time.AfterFunc(copyLifetime, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		unix.Close(d.fd)
		d.fd = -1
	})
	if err := d.connect(t.inlet); err != nil {
		return err
	}
	source, err := unix.Getsockname(d.fd)
	if err != nil {
		return err
	}
	t.bySourcePort[portOf(source)] = d
	return s.listener.replace(c, c.args[0], d.fd, uint32(flags&unix.O_CLOEXEC))
}

func (d *diversion) connect(to *net.UDPConn) error {
	port := to.LocalAddr().(*net.UDPAddr).Port
	if d.ipv6 {
		return unix.Connect(d.fd, &unix.SockaddrInet6{Addr: loopback4.As16(), Port: port})
	}
	return unix.Connect(d.fd, &unix.SockaddrInet4{Addr: loopback4.As4(), Port: port})
}

func portOf(a unix.Sockaddr) int {
	switch a := a.(type) {
	case *unix.SockaddrInet4:
		return a.Port
	case *unix.SockaddrInet6:
		return a.Port
	}
	return 0
}

// receive deals with the datagrams that have arrived.
func (t *datagramTrap) receive(inlet uintptr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for buffer := make([]byte, 64<<10); ; {
		n, from, err := unix.Recvfrom(int(inlet), buffer, unix.MSG_DONTWAIT)
		if err != nil {
			return
		}
		switch d := t.bySourcePort[portOf(from)]; {
		case d == nil:
		case d.fence.allows(d.to) || d.fence.isOwn(UDP, d.to):
			d.forward(buffer[:n])
		default:
			d.fence.report(UDP, d.to, buffer[:n])
			t.fail(d)
		}
	}
}

// forward passes a datagram on to an address that has been opened since the connect.
func (d *diversion) forward(data []byte) {
	if conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(d.to.ip, d.to.port))); err == nil {
		_, _ = conn.Write(data) // Datagrams may be lost.
		conn.Close()
	}
}

// fail gives a diverted socket the error "connection refused", so that a resolver
// does not wait for an answer.
func (t *datagramTrap) fail(d *diversion) {
	if d.fd < 0 || d.connect(t.deadEnd) != nil {
		return
	}
	// A send that finds the last error still there takes it away, and sends nothing.
	if _, err := unix.Write(d.fd, []byte{0}); errors.Is(err, unix.ECONNREFUSED) {
		_, _ = unix.Write(d.fd, []byte{0})
	}
	_ = d.connect(t.inlet)
}

// drain returns once all that was sent before the call is dealt with.
func (t *datagramTrap) drain() {
	t.mu.Lock()
	raw := t.raw
	t.mu.Unlock()
	if raw != nil {
		_ = raw.Control(t.receive) // A closed inlet has been drained.
	}
}

func (t *datagramTrap) close() {
	t.drain()
	t.mu.Lock()
	t.closed = true
	inlet, deadEnd := t.inlet, t.deadEnd
	t.mu.Unlock()
	if inlet != nil {
		inlet.Close()
		deadEnd.Close()
	}
}
