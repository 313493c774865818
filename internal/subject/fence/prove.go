package fence

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/oncecheck/oncecheck/internal/process"
)

const (
	// probeFlag makes this binary try the addresses that follow it, and end.
	probeFlag = "--oncecheck-probe-fence"
	// patience bounds waits that take no time where all is well.
	patience = 30 * time.Second
)

func init() {
	if len(os.Args) > 1 && os.Args[1] == probeFlag {
		for _, target := range os.Args[2:] {
			network, address, _ := strings.Cut(target, " ")
			if conn, err := net.DialTimeout(network, address, patience); err == nil {
				_, _ = io.WriteString(conn, "probe") // The decoy tells whether it arrived.
				conn.Close()
			}
		}
		syscall.Exit(0)
	}
}

// decoy is a server of our own, for the probe to try.
type decoy struct {
	io.Closer
	protocol Protocol
	address  net.Addr
	// reached says whether anything arrives by a deadline.
	reached func(deadline time.Time) bool
}

func newDecoy(protocol Protocol, network, address string) (decoy, error) {
	if protocol == UDP {
		conn, err := net.ListenPacket(network, address)
		if err != nil {
			return decoy{}, err
		}
		return decoy{conn, protocol, conn.LocalAddr(), func(deadline time.Time) bool {
			_ = conn.SetDeadline(deadline)
			_, _, err := conn.ReadFrom(make([]byte, 16))
			return err == nil
		}}, nil
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return decoy{}, err
	}
	return decoy{listener, protocol, listener.Addr(), func(deadline time.Time) bool {
		_ = listener.(interface{ SetDeadline(time.Time) error }).SetDeadline(deadline)
		conn, err := listener.Accept()
		if err == nil {
			conn.Close()
		}
		return err == nil
	}}, nil
}

// Prove shows that a fence works on this machine: a fenced program must reach an
// allowed server of ours, and be refused at decoys on TCP, UDP and a Unix socket,
// with each refusal reported. The error says why it does not.
func Prove(ctx context.Context) error {
	f := New()
	defer f.Close()
	return prove(ctx, f, f.Start)
}

func prove(ctx context.Context, f *Fence, start func(process.Command, process.TreeOptions) (*process.Tree, error)) error {
	// A socket's path must be short, which one under TMPDIR may not be.
	socket := filepath.Join("/tmp", process.FolderPrefix+process.NewOwnerTag())
	if short := filepath.Join(os.TempDir(), filepath.Base(socket)); len(short) < 100 {
		socket = short
	}
	var decoys []decoy
	var targets []string
	for _, want := range []struct {
		protocol         Protocol
		network, address string
	}{{TCP, "tcp", "127.0.0.1:0"}, {TCP, "tcp", "127.0.0.1:0"}, {UDP, "udp", "127.0.0.1:0"}, {Unix, "unix", socket}} {
		d, err := newDecoy(want.protocol, want.network, want.address)
		if err != nil {
			return fmt.Errorf("start a decoy: %w", err)
		}
		defer d.Close()
		decoys, targets = append(decoys, d), append(targets, want.network+" "+d.address.String())
	}
	allowed, forbidden := decoys[0], decoys[1:]
	if err := f.Allow(ctx, allowed.address.String()); err != nil {
		return err
	}
	if err := runProbe(ctx, start, targets); err != nil {
		return err
	}
	if !allowed.reached(time.Now().Add(patience)) {
		return fmt.Errorf("a fenced program could not reach an allowed address; refused: %v", f.Refusals())
	}
	refusals := f.Refusals()
	for _, d := range forbidden {
		if d.reached(time.Now().Add(2 * time.Millisecond)) {
			return fmt.Errorf("a fenced program reached a decoy (%s)", d.protocol)
		}
		if !slices.ContainsFunc(refusals, func(r Refusal) bool { return r.Matches(d.address.String()) }) {
			return fmt.Errorf("the refusal of a decoy (%s) was not reported", d.protocol)
		}
	}
	return nil
}

func runProbe(ctx context.Context, start func(process.Command, process.TreeOptions) (*process.Tree, error), targets []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	probe, err := start(process.Command{Argv: append([]string{self, probeFlag}, targets...), Env: []string{}}, process.TreeOptions{})
	if err != nil {
		return err
	}
	defer probe.Kill()
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("a fenced program did not end within %v", patience))
	defer cancel()
	defer context.AfterFunc(ctx, probe.Kill)()
	switch exit := probe.Wait(); {
	case exit.Success():
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return fmt.Errorf("a fenced program ended with %s", exit)
	}
}
