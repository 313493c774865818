package fence

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// socket is the one that a call is made on.
type socket struct {
	inode    uint64
	protocol Protocol
	ipv6     bool
}

func socketOf(c *call) (_ socket, ok bool) {
	link := c.descriptor(c.args[0])
	var stat unix.Stat_t
	buffer := make([]byte, 64)
	n, err := unix.Getxattr(link, "system.sockprotoname", buffer)
	if err != nil || unix.Stat(link, &stat) != nil {
		return socket{}, false
	}
	name, ipv6 := strings.CutSuffix(strings.TrimRight(string(buffer[:n]), "\x00"), "v6")
	s := socket{stat.Ino, Other, ipv6}
	switch {
	case name == "TCP" || name == "MPTCP":
		s.protocol = TCP
	case name == "UDP":
		s.protocol = UDP
	case strings.HasPrefix(name, "UNIX"):
		s.protocol = Unix
	}
	return s, true
}

// owner is who listens at an address.
type owner int

const (
	nobody owner = iota
	ours
	stranger
)

// ownSockets knows those of a case's processes, by inode.
type ownSockets struct {
	mu      sync.Mutex
	byInode map[uint64]ownSocket
}

type ownSocket struct {
	bound bool
	// path is a Unix socket's, resolved. The kernel's table has it as it was given.
	path string
}

func (o *ownSockets) update(inode uint64, change func(*ownSocket)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byInode == nil {
		o.byInode = map[uint64]ownSocket{}
	}
	s := o.byInode[inode]
	change(&s)
	o.byInode[inode] = s
}

func (o *ownSockets) add(inode uint64) { o.update(inode, func(*ownSocket) {}) }

func (o *ownSockets) bind(inode uint64, path string) {
	o.update(inode, func(s *ownSocket) {
		if s.bound = true; path != "" {
			s.path = path
		}
	})
}

func (o *ownSockets) get(inode uint64) (_ ownSocket, isOurs bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s, isOurs := o.byInode[inode]
	return s, isOurs
}

func (o *ownSockets) isBound(inode uint64) bool {
	s, _ := o.get(inode)
	return s.bound
}

func (o *ownSockets) ownerOf(protocol Protocol, to address) owner {
	switch {
	case protocol == Unix:
		return o.ownerOfPath(to.path)
	case protocol == Other || !isLocal(to.ip):
		return stranger
	}
	// The kernel prefers the exact address, then its family's wildcard, then IPv6's.
	preferred := []netip.Addr{to.ip, netip.IPv6Unspecified()}
	if to.ip.Is4() {
		preferred = slices.Insert(preferred, 1, netip.IPv4Unspecified())
	}
	owners := make([]owner, len(preferred))
	for at, inode := range listeners(protocol) {
		if i := slices.Index(preferred, at.Addr()); i >= 0 && at.Port() == to.port {
			owners[i] = max(owners[i], o.ownerOfInode(inode))
		}
	}
	for _, owner := range owners {
		if owner != nobody {
			return owner
		}
	}
	return nobody
}

func (o *ownSockets) ownerOfInode(inode uint64) owner {
	if _, isOurs := o.get(inode); isOurs {
		return ours
	}
	return stranger
}

func (o *ownSockets) ownerOfPath(path string) (found owner) {
	const flagsColumn, typeColumn, inodeColumn, pathColumn = 3, 4, 6, 7
	const accepting, datagrams = "00010000", "0002"
	for row := range table("unix") {
		// A socket whose bind failed has no path.
		if len(row) <= pathColumn || row[flagsColumn] != accepting && row[typeColumn] != datagrams {
			continue
		}
		inode, _ := strconv.ParseUint(row[inodeColumn], 10, 64)
		name := strings.TrimRight(strings.Join(row[pathColumn:], " "), "@")
		if s, _ := o.get(inode); s.path == path || name == path {
			found = max(found, o.ownerOfInode(inode))
		}
	}
	return found
}

func isLocal(ip netip.Addr) bool {
	if ip.IsLoopback() {
		return true
	}
	addresses, _ := net.InterfaceAddrs() // Without them, only loopback is.
	return slices.ContainsFunc(addresses, func(a net.Addr) bool {
		prefix, _ := netip.ParsePrefix(a.String())
		return prefix.Addr() == ip
	})
}

// listeners yields the address and the inode of each socket that takes calls.
func listeners(protocol Protocol) iter.Seq2[netip.AddrPort, uint64] {
	const addressColumn, stateColumn, inodeColumn, listening = 1, 3, 9, "0A"
	return func(yield func(netip.AddrPort, uint64) bool) {
		for _, version := range []string{"", "6"} {
			for row := range table(strings.ToLower(string(protocol)) + version) {
				if len(row) <= inodeColumn || protocol == TCP && row[stateColumn] != listening {
					break // Those that listen come first.
				}
				inode, _ := strconv.ParseUint(row[inodeColumn], 10, 64)
				if !yield(parseTableAddress(row[addressColumn]), inode) {
					return
				}
			}
		}
	}
}

// table yields the rows of a file in /proc/net, which a kernel without IPv6 lacks.
func table(name string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		file, err := os.Open("/proc/net/" + name)
		if err != nil {
			return
		}
		defer file.Close()
		lines := bufio.NewScanner(file)
		lines.Scan() // The heading.
		for lines.Scan() {
			if !yield(strings.Fields(lines.Text())) {
				return
			}
		}
	}
}

// parseTableAddress reads "0100007F:1F90", whose words are in the machine's byte order.
func parseTableAddress(text string) netip.AddrPort {
	host, port, _ := strings.Cut(text, ":")
	raw, _ := hex.DecodeString(host)
	for word := raw; len(word) >= 4; word = word[4:] {
		binary.NativeEndian.PutUint32(word, binary.BigEndian.Uint32(word))
	}
	ip, _ := netip.AddrFromSlice(raw)
	number, _ := strconv.ParseUint(port, 16, 16)
	return netip.AddrPortFrom(ip.Unmap(), uint16(number))
}
