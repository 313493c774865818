package fence

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/internal/process"
	"github.com/oncecheck/oncecheck/internal/process/processtest"
)

var plain process.TreeOptions

// mock starts a server outside the fence.
func mock(t *testing.T, network, address string) decoy {
	t.Helper()
	protocol := map[string]Protocol{"tcp": TCP, "udp": UDP, "unix": Unix, "unixgram": UDP}[network]
	d, err := newDecoy(protocol, network, address)
	must(t, err)
	t.Cleanup(func() { d.Close() })
	return d
}

func (d decoy) at(host string) string {
	_, port, err := net.SplitHostPort(d.address.String())
	if err != nil {
		return d.address.String()
	}
	return net.JoinHostPort(host, port)
}

func socketPath(t *testing.T) string {
	dir, err := os.MkdirTemp("", "s") // t.TempDir may be too long.
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return filepath.Join(realPath(dir), "mock.sock")
}

func expectRefusals(t *testing.T, f *Fence, want ...string) {
	t.Helper()
	if got := fmt.Sprint(f.Refusals()); got != fmt.Sprint(want) {
		t.Errorf("refused %s, want %v", got, want)
	}
}

// route is a way to a mock: an order's verb, the mock's network and the host to name.
type route struct{ verb, network, host string }

var (
	commonRoutes = []route{
		{"tcp", "tcp", "127.0.0.1"}, {"tcp", "tcp", "localhost"}, {"tcp", "tcp", "0.0.0.0"},
		{"udp", "udp", "127.0.0.1"}, {"sendto", "udp", "127.0.0.1"}, {"unix", "unix", ""},
	}
	rawRoutes = []route{
		{"tcp", "tcp", "::1"}, {"udp", "udp", "::1"}, {"mapped", "tcp", "127.0.0.1"}, {"fastopen", "tcp", "127.0.0.1"},
		{"sendmsg", "udp", "127.0.0.1"}, {"sendmmsg", "udp", "127.0.0.1"}, {"bound-udp", "udp", "127.0.0.1"},
		{"unix", "unix", "@"}, {"unixgram", "unixgram", ""},
	}
)

// holds shows that each route is refused and reported once, and that it does lead
// to its mock once that is allowed.
func holds(t *testing.T, argv []string, routes []route) {
	f := newFence(t)
	p := startPuppet(t, f, argv, plain)
	var want []string
	for _, r := range routes {
		address, protocol := "127.0.0.1:0", strings.ToUpper(r.network)
		switch r.host {
		case "::1":
			address = "[::1]:0"
		case "":
			address, protocol = socketPath(t), string(Unix)
		case "@":
			address, protocol = "@"+rand.Text(), string(Unix)
		}
		server := mock(t, r.network, address)
		p.try(r.verb, server.at(r.host))
		p.try(r.verb, server.at(r.host))
		if server.reached(time.Now().Add(20 * time.Millisecond)) {
			t.Errorf("%v got through", r)
		}
		want = append(want, server.at(localhost)+" ("+protocol+")")
		expectRefusals(t, f, want...)
		must(t, f.Allow(t.Context(), server.at(localhost)))
		if p.do(r.verb, server.at(r.host)); !server.reached(time.Now().Add(patience)) {
			t.Errorf("%v is allowed, but did not arrive", r)
		}
	}
	if os.Getenv(ownResolver) != "" {
		p.try("tcp db.invalid:5432")
		want = append(want, "db.invalid (a DNS look-up)")
	}
	expectRefusals(t, f, want...)
}

// ownResolver is set in a container of ours, whose name server is its own loopback.
// Only there may the system's resolver be tried.
const ownResolver = "ONCECHECK_TEST_OWN_RESOLVER"

func TestTheFenceHoldsForGo(t *testing.T) {
	processtest.AsOrdinaryUser(t, func(t *testing.T) {
		must(t, Prove(t.Context()))
		holds(t, goProgram(), append(commonRoutes, rawRoutes...))
	})
}

func TestAFenceThatDoesNothingIsNotProven(t *testing.T) {
	if err := prove(t.Context(), newFence(t), process.StartTree); err == nil || !strings.Contains(err.Error(), "reached a decoy") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyTheSameCaseReachesItsServers(t *testing.T) {
	f, other := newFence(t), newFence(t)
	server := startPuppet(t, f.Branch("setup"), goProgram(), plain)
	client, stranger := startPuppet(t, f.Branch("c1"), goProgram(), plain), startPuppet(t, other, goProgram(), plain)
	for i, listen := range []string{"tcp 127.0.0.1:0", "tcp [::1]:0", "udp 127.0.0.1:0", "unix " + socketPath(t), "unix @" + rand.Text()} {
		network, _, _ := strings.Cut(listen, " ")
		address := server.do("listen", listen)
		client.do(network, address)
		stranger.try(network, address)
		if refusals := other.Refusals(); len(refusals) != i+1 || !refusals[i].Matches(address) {
			t.Errorf("another case was refused %v, and not %s", refusals, address)
		}
	}
	relative := socketPath(t)
	server.do("chdir", filepath.Dir(relative))
	server.do("listen unix", filepath.Base(relative))
	client.do("unix", relative)
	expectRefusals(t, f)
}

func TestWaitingForOnesOwnServerIsNoRefusal(t *testing.T) {
	f := newFence(t)
	p, path := startPuppet(t, f, goProgram(), plain), socketPath(t)
	p.try("unix", path)
	expectRefusals(t, f, path+" (Unix socket)")
	p.do("listen unix", path)
	p.do("unix", path)
	expectRefusals(t, f)
}

func TestAFailedBindDoesNotMakeAServerOnesOwn(t *testing.T) {
	f := newFence(t)
	p := startPuppet(t, f, goProgram(), plain)
	var want []string
	for _, server := range []decoy{mock(t, "tcp", "127.0.0.1:0"), mock(t, "unix", socketPath(t))} {
		p.try("listen", server.address.Network(), server.address.String())
		if answer := p.try(server.address.Network(), server.address.String()); !strings.Contains(answer, "refused") {
			t.Errorf("%s: %s", server.address, answer)
		}
		want = append(want, fmt.Sprintf("%s (%s)", server.at(localhost), server.protocol))
	}
	expectRefusals(t, f, want...)
}

func TestABranchKeepsItsAddressesToItself(t *testing.T) {
	f, server := newFence(t), mock(t, "tcp", "127.0.0.1:0")
	helper := f.Branch("setup")
	must(t, helper.Allow(t.Context(), server.address.String()))
	startPuppet(t, helper, goProgram(), plain).do("tcp", server.address.String())
	startPuppet(t, f.Branch("c1"), goProgram(), plain).try("tcp", server.address.String())
	if refusals := f.Refusals(); len(refusals) != 1 || refusals[0].By != "c1" {
		t.Errorf("got %+v", refusals)
	}
}

func TestALookUpIsNamed(t *testing.T) {
	f, server := newFence(t), mock(t, "udp", "127.0.0.1:0")
	answer := startPuppet(t, f, goProgram(), plain).try("lookup DB.invalid", server.address.String())
	if !strings.Contains(answer, "refused") || server.reached(time.Now().Add(20*time.Millisecond)) {
		t.Errorf("the look-up got through, or waited: %s", answer)
	}
	expectRefusals(t, f, "db.invalid (a DNS look-up)")
}

func TestTheSystemsOwnCallsAreNotReported(t *testing.T) {
	f, server, proxy := newFence(t), mock(t, "udp", "127.0.0.1:0"), mock(t, "tcp", "127.0.0.1:0")
	must(t, f.Allow(t.Context(), proxy.address.String()))
	p := startPuppet(t, f, goProgram(), plain)
	host, err := os.Hostname()
	must(t, err)
	for _, name := range []string{host, localhost, "1.0.0.127.in-addr.arpa"} {
		p.try("lookup", name, server.address.String())
	}
	p.do("route", server.address.String())
	p.do("netlink")
	p.try("tcp", proxy.at("::1"))
	if answer := p.try("io_uring"); !strings.Contains(answer, "not implemented") {
		t.Errorf("io_uring: %s", answer)
	}
	expectRefusals(t, f)
	if !isNameService("/var/run/nscd/socket") || !isHarmlessService("/run/systemd/userdb/io.systemd.DynamicUser") || isNameService("/run/postgresql/.s.PGSQL.5432") {
		t.Error("the system's sockets are not told from others")
	}
}

func FuzzCallData(f *testing.F) {
	f.Add([]byte{2, 0, 0, 80, 127, 0, 0, 1})
	f.Add([]byte("\x01\x00\x00name"))
	f.Add([]byte("\x00\x01\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x02db\x00\x00\x01\x00\x01"))
	f.Add([]byte("0100007F:1F90"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if _, a := parseSockaddr(raw); a.ip.Is4In6() || a.ip.IsUnspecified() || strings.Contains(a.path, "\x00") {
			t.Errorf("%q is not in its one spelling", a)
		}
		if name, ok := questionIn(raw); ok && CheckAddress(name) != nil {
			t.Errorf("a user could not write %q", name)
		}
		parseMessages(raw)
		parseTableAddress(string(raw))
	})
}

// BenchmarkCall gives the cost of a send on a connected socket, with its read.
func BenchmarkCall(b *testing.B) {
	for _, call := range []string{"write", "sendmsg"} {
		watching := newFence(b)
		watching.WatchFiles(Files{Paths: []string{b.TempDir()}})
		for name, f := range map[string]*Fence{"free": nil, "fenced": newFence(b), "files-watched": watching} {
			b.Run(call+"/"+name, func(b *testing.B) {
				p := startPuppet(b, f, goProgram(), plain)
				p.do("repeat write 1")
				b.ResetTimer()
				p.do("repeat", call, fmt.Sprint(b.N))
			})
		}
	}
}

func BenchmarkStart(b *testing.B) {
	f := newFence(b)
	for b.Loop() {
		tree, err := f.Start(process.Command{Argv: []string{"/bin/true"}}, plain)
		must(b, err)
		<-tree.Ended()
	}
}
