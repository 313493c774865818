package fence

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/net/ipv4"
	"golang.org/x/sys/unix"
	_ "modernc.org/sqlite"

	"github.com/oncecheck/oncecheck/internal/process"
)

// obeyFlag makes the test binary a program that reads orders, and answers each with a line.
const obeyFlag = "obey"

func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != obeyFlag {
		os.Exit(m.Run())
	}
	orders, err := os.Open(os.Args[2])
	if err != nil {
		panic(err)
	}
	for lines := bufio.NewScanner(orders); lines.Scan(); {
		verb, object, _ := strings.Cut(lines.Text(), " ")
		result, err := obey(verb, object)
		if err != nil {
			result = "error: " + err.Error()
		}
		fmt.Println(result)
	}
}

var (
	// kept keeps servers from being collected.
	kept     []any
	database *sql.DB
)

func obey(verb, object string) (result string, err error) {
	hello := []byte("hello")
	switch verb {
	case "tcp", "udp", "unix", "unixgram", "route":
		conn, err := net.Dial(strings.Replace(verb, "route", "udp", 1), object)
		if err != nil {
			return "", err
		}
		defer conn.Close()
		if verb != "route" {
			_, err = conn.Write(hello)
		}
		return "ok", err
	case "sendto", "sendmsg", "sendmmsg", "bound-udp", "fastopen", "mapped":
		return "ok", sendRaw(verb, netip.MustParseAddrPort(object), hello)
	case "listen":
		network, address, _ := strings.Cut(object, " ")
		if network == "udp" {
			conn, err := net.ListenPacket(network, address)
			if kept = append(kept, conn); err != nil {
				return "", err
			}
			return conn.LocalAddr().String(), nil
		}
		listener, err := net.Listen(network, address)
		if kept = append(kept, listener); err != nil {
			return "", err
		}
		return listener.Addr().String(), nil
	case "lookup":
		name, server, _ := strings.Cut(object, " ")
		resolver := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return net.Dial("udp", server) }}
		_, err = resolver.LookupTXT(context.Background(), name)
	case "netlink":
		_, err = net.Interfaces()
	case "io_uring":
		var parameters [120]byte
		_, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&parameters)), 0)
		err = errno
	case "chdir":
		err = os.Chdir(object)
	case "open":
		database, err = sql.Open("sqlite", object)
	case "sql":
		_, err = database.Exec(object)
	case "rename":
		from, to, _ := strings.Cut(object, " ")
		err = os.Rename(from, to)
	case "repeat":
		call, count, _ := strings.Cut(object, " ")
		n, _ := strconv.Atoi(count)
		err = repeat(call, n)
	default:
		err = errors.ErrUnsupported
	}
	return "ok", err
}

func sendRaw(how string, to netip.AddrPort, data []byte) error {
	switch how {
	case "fastopen", "mapped":
		family := map[string]int{"fastopen": unix.AF_INET, "mapped": unix.AF_INET6}[how]
		fd, err := unix.Socket(family, unix.SOCK_STREAM, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		if how == "mapped" {
			return unix.Connect(fd, &unix.SockaddrInet6{Addr: to.Addr().As16(), Port: int(to.Port())})
		}
		return unix.Sendto(fd, data, unix.MSG_FASTOPEN, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())})
	case "bound-udp":
		conn, err := net.DialUDP("udp", &net.UDPAddr{IP: loopback4.AsSlice()}, net.UDPAddrFromAddrPort(to))
		if err == nil {
			defer conn.Close()
			_, err = conn.Write(data)
		}
		return err
	}
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: loopback4.AsSlice()})
	if err != nil {
		return err
	}
	defer conn.Close()
	switch how {
	case "sendto":
		_, err = conn.WriteToUDPAddrPort(data, to)
	case "sendmsg":
		_, _, err = conn.WriteMsgUDPAddrPort(data, nil, to)
	default: // Only the second message goes out.
		_, err = ipv4.NewPacketConn(conn).WriteBatch([]ipv4.Message{
			{Buffers: [][]byte{data}, Addr: conn.LocalAddr()}, {Buffers: [][]byte{data}, Addr: net.UDPAddrFromAddrPort(to)},
		}, 0)
	}
	return err
}

// repeat sends a byte over a connected socket n times, and reads it back.
func repeat(call string, n int) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	data := []byte{0}
	for ; n > 0 && err == nil; n-- {
		if call == "sendmsg" {
			err = unix.Sendmsg(pair[0], data, nil, nil, 0)
		} else {
			_, err = unix.Write(pair[0], data)
		}
		if err == nil {
			_, err = unix.Read(pair[1], data)
		}
	}
	return err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFence(t testing.TB) *Fence {
	f := New()
	t.Cleanup(f.Close)
	return f
}

// puppet is a running program that obeys orders.
type puppet struct {
	*process.Tree
	t       testing.TB
	orders  io.Writer
	output  *os.File
	answers *bufio.Reader
}

func goProgram() []string { return []string{os.Args[0], obeyFlag} }

// startPuppet starts a program, inside a fence unless that is nil, with the path of its orders.
func startPuppet(t testing.TB, f *Fence, argv []string, options process.TreeOptions) *puppet {
	t.Helper()
	pipe := t.TempDir() + "/orders"
	must(t, unix.Mkfifo(pipe, 0o600))
	orders, err := os.OpenFile(pipe, os.O_RDWR, 0)
	must(t, err)
	output, writer, err := os.Pipe()
	must(t, err)
	defer writer.Close()
	start := process.StartTree
	if f != nil {
		start = f.Start
	}
	tree, err := start(process.Command{Argv: append(argv, pipe), Env: os.Environ(), Output: writer, Errors: os.Stderr}, options)
	must(t, err)
	t.Cleanup(func() {
		tree.Kill()
		orders.Close()
		output.Close()
	})
	return &puppet{tree, t, orders, output, bufio.NewReader(output)}
}

func (p *puppet) order(words ...string) { fmt.Fprintln(p.orders, strings.Join(words, " ")) }

func (p *puppet) answer() string {
	p.t.Helper()
	must(p.t, p.output.SetReadDeadline(time.Now().Add(2*patience)))
	line, err := p.answers.ReadString('\n')
	must(p.t, err)
	return strings.TrimSpace(line)
}

func (p *puppet) try(words ...string) string {
	p.t.Helper()
	p.order(words...)
	return p.answer()
}

// do gives an order that has to succeed.
func (p *puppet) do(words ...string) string {
	p.t.Helper()
	answer := p.try(words...)
	if strings.HasPrefix(answer, "error") {
		p.t.Fatalf("%v: %s", words, answer)
	}
	return answer
}
