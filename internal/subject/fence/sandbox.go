package fence

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The texts that macOS's sandbox reads and writes. They are built on every system
// so that they can be tested there; no test has yet run them on a Mac.

// sandboxProfile denies all outbound connections but the allowed ones, and has
// each denial logged with a tag. A profile knows only two hosts, "localhost" and
// "*", so a remote address opens its port on every host.
func sandboxProfile(allowed []address, tag string) string {
	quote := func(text string) string { return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"` }
	var profile strings.Builder
	fmt.Fprintf(&profile, "(version 1)\n(allow default)\n(deny network-outbound (with message %s))\n", quote(tag))
	// Even "localhost" is looked up by mDNSResponder, so other names resolve too,
	// and are refused when they are connected to.
	for _, a := range append([]address{{path: "/private/var/run/mDNSResponder"}, {path: "/private/var/run/syslog"}}, allowed...) {
		switch {
		case a.path != "":
			fmt.Fprintf(&profile, "(allow network-outbound (remote unix-socket (path-literal %s)))\n", quote(a.path))
		case a.ip.IsLoopback():
			fmt.Fprintf(&profile, "(allow network-outbound (remote ip \"localhost:%d\"))\n", a.port)
		default:
			fmt.Fprintf(&profile, "(allow network-outbound (remote ip \"*:%d\"))\n", a.port)
		}
	}
	return profile.String()
}

// denial matches a line such as "Sandbox: node(71) deny(1) network-outbound remote:*:443".
var denial = regexp.MustCompile(`deny(?:\(\d+\))? network-outbound (?:(/[^\n]*)|(?:remote:)?(\S*):(\d+))`)

// parseDenial reads a message of the system's log. That names no protocol, and
// often no host, which is then reported as localhost.
func parseDenial(message string) (_ Refusal, ok bool) {
	match := denial.FindStringSubmatch(message)
	if match == nil {
		return Refusal{}, false
	}
	if match[1] != "" {
		return Refusal{Protocol: Unix, Address: match[1]}, true
	}
	port, err := strconv.ParseUint(match[3], 10, 16)
	to, unnamed := parseAddress(match[2])
	r := Refusal{Protocol: "TCP or UDP"}
	if unnamed != nil {
		to, r.Host = address{host: localhost}, "or that port of another host"
	}
	to.port = uint16(port)
	r.Address = to.String()
	return r, err == nil
}
