package fence

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// mostMessages is the kernel's limit for one sendmmsg.
	mostMessages = 1024
	// longestQuestion bounds what is read of a datagram to a name server.
	longestQuestion = 512
)

var refused = answer{errno: unix.ECONNREFUSED}

func (s *supervisor) decideNetwork(c *call) answer {
	switch c.number {
	case unix.SYS_BIND, unix.SYS_LISTEN:
		s.noteServer(c)
		return answer{}
	case unix.SYS_CONNECT:
		return s.decideOn(c, c.args[1], c.args[2], nil)
	case unix.SYS_SENDTO:
		return s.decideOn(c, c.args[4], c.args[5], func() []byte { return datagram(c, c.args[1], c.args[2]) })
	}
	size := msghdrSize
	if c.number == unix.SYS_SENDMMSG {
		size = mmsghdrSize * int(min(uint32(c.args[2]), mostMessages))
	}
	raw, err := c.read(c.args[1], size)
	if err != nil {
		return s.unreadable(c, err)
	}
	// One refusal fails the whole batch, but each address is reported.
	var result answer
	for _, m := range parseMessages(raw) {
		if m.name == 0 {
			continue
		}
		a := s.decideOn(c, m.name, m.nameSize, func() []byte {
			vector, _ := c.read(m.vector, 16)
			if len(vector) < 16 {
				return nil
			}
			return datagram(c, binary.NativeEndian.Uint64(vector), binary.NativeEndian.Uint64(vector[8:]))
		})
		if a != (answer{}) {
			result = a
		}
	}
	return result
}

func datagram(c *call, at, size uint64) []byte {
	data, _ := c.read(at, int(min(size, longestQuestion))) // Without it the server is named.
	return data
}

func readSockaddr(c *call, at, size uint64) (family uint16, _ address, _ error) {
	raw, err := c.read(at, int(min(uint32(size), unix.SizeofSockaddrAny)))
	family, a := parseSockaddr(raw)
	if a.path != "" && a.path[0] != '@' {
		a.path = realPath(c.absolute(unix.AT_FDCWD, a.path))
	}
	return family, a, err
}

// unreadable refuses a call whose address is hidden from us.
func (s *supervisor) unreadable(c *call, err error) answer {
	if !errors.Is(err, os.ErrPermission) {
		return answer{errno: unix.EFAULT}
	}
	if name, _ := os.ReadFile(c.proc("comm")); s.listener.waits(c) {
		s.fence.refuse(Refusal{Protocol: Other, Address: "an unreadable address in " + strings.TrimSpace(string(name))}, place{})
	}
	return refused
}

// noteServer remembers that a socket is the case's own. Whether its bind succeeds
// is for the kernel's tables to say, when somebody calls.
func (s *supervisor) noteServer(c *call) {
	socket, ok := socketOf(c)
	if !ok {
		return
	}
	var at address
	if c.number == unix.SYS_BIND {
		_, at, _ = readSockaddr(c, c.args[1], c.args[2])
	}
	s.fence.mechanism.sockets.bind(socket.inode, at.path)
	if at.port != 0 || at.path != "" {
		s.fence.noteServed(placeOf(socket.protocol, at))
	}
}

func placeOf(protocol Protocol, a address) place { return place{protocol, a.port, a.path} }

func (f *Fence) noteServed(p place) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.served[p] = true
}

// decideOn decides on a connection, or on a send if that has a payload.
func (s *supervisor) decideOn(c *call, at, size uint64, payload func() []byte) answer {
	family, to, err := readSockaddr(c, at, size)
	switch {
	case err != nil:
		return s.unreadable(c, err)
	case family == unix.AF_UNSPEC, family == unix.AF_NETLINK, family == unix.AF_ALG:
		return answer{} // A disconnection, or a word with the kernel.
	case to == address{} && (family == unix.AF_INET || family == unix.AF_INET6 || family == unix.AF_UNIX):
		return answer{errno: unix.EINVAL}
	case to == address{}:
		s.fence.refuse(Refusal{Protocol: Other, Address: fmt.Sprint("a socket of family ", family)}, place{})
		return refused
	case s.fence.allows(to), isHarmlessService(to.path):
		return answer{}
	case isNameService(to.path):
		return answer{errno: unix.ENOENT}
	}
	socket, ok := socketOf(c)
	if !ok {
		return answer{errno: unix.EBADF}
	}
	sockets := &s.fence.mechanism.sockets
	if socket.protocol == UDP {
		sockets.add(socket.inode) // The case's own server may answer it.
	}
	if s.fence.isOwn(socket.protocol, to) {
		return answer{}
	}
	var data []byte
	if payload != nil {
		data = payload()
	} else if socket.protocol == UDP && !sockets.isBound(socket.inode) && s.fence.mechanism.trap.divert(s, c, socket, to) == nil {
		return answer{done: true}
	}
	if s.listener.waits(c) {
		s.fence.report(socket.protocol, to, data)
	}
	if _, err := os.Stat(to.path); strings.HasPrefix(to.path, "/") && err != nil {
		return answer{errno: unix.ENOENT}
	}
	return refused
}

// isOwn says whether a process of the case is the one that listens at an address.
func (f *Fence) isOwn(protocol Protocol, to address) bool {
	if f.mechanism.sockets.ownerOf(protocol, to) != ours {
		return false
	}
	f.noteServed(placeOf(protocol, to))
	return true
}

// report remembers a refusal, unless it is none of the user's business.
func (f *Fence) report(protocol Protocol, to address, data []byte) {
	if name, ok := questionIn(data); ok && protocol == UDP {
		if !isSystemName(name) {
			f.refuse(Refusal{Protocol: DNS, Address: name}, place{})
		}
		return
	}
	// A client of "localhost" tries both of its addresses.
	if twin, ok := to.twin(); ok && (f.allows(twin) || f.isOwn(protocol, twin)) {
		return
	}
	var vacant place
	if f.mechanism.sockets.ownerOf(protocol, to) == nobody {
		vacant = placeOf(protocol, to)
	}
	f.refuse(refusalOf(protocol, to), vacant)
}
