package fence

import (
	"bytes"
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"
)

// parseSockaddr reads a sockaddr. The address is zero if it has none that we know,
// and a Unix socket's path may be relative.
func parseSockaddr(raw []byte) (family uint16, _ address) {
	if len(raw) < 2 {
		return unix.AF_UNSPEC, address{}
	}
	family = binary.NativeEndian.Uint16(raw)
	switch rest := raw[2:]; {
	case family == unix.AF_INET && len(rest) >= 6:
		return family, address{ip: canonical(netip.AddrFrom4([4]byte(rest[2:6]))), port: binary.BigEndian.Uint16(rest)}
	case family == unix.AF_INET6 && len(rest) >= 22:
		return family, address{ip: canonical(netip.AddrFrom16([16]byte(rest[6:22]))), port: binary.BigEndian.Uint16(rest)}
	case family == unix.AF_UNIX && len(rest) > 0 && rest[0] == 0:
		// As /proc writes it. Some runtimes pad the name with zeros.
		return family, address{path: "@" + string(bytes.ReplaceAll(bytes.TrimRight(rest[1:], "\x00"), []byte{0}, []byte("@")))}
	case family == unix.AF_UNIX && len(rest) > 0:
		path, _, _ := bytes.Cut(rest, []byte{0})
		if path[0] == '@' {
			return family, address{path: "./" + string(path)}
		}
		return family, address{path: string(path)}
	}
	return family, address{}
}

// message is the part of a msghdr that says where it goes and where its data is.
type message struct{ name, nameSize, vector uint64 }

// mmsghdrSize is that of an element of sendmmsg's array, which begins with a msghdr.
const mmsghdrSize, msghdrSize = 64, 56

func parseMessages(raw []byte) (messages []message) {
	for ; len(raw) >= msghdrSize; raw = raw[min(mmsghdrSize, len(raw)):] {
		messages = append(messages, message{
			binary.NativeEndian.Uint64(raw), uint64(binary.NativeEndian.Uint32(raw[8:])), binary.NativeEndian.Uint64(raw[16:]),
		})
	}
	return messages
}
