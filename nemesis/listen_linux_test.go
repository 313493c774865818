package nemesis

import (
	"errors"
	"io"
	"net"
	"syscall"
	"testing"
	"time"
)

// jam has the bench's server ignore dials, as Linux does once its backlog is full.
// The function that it returns ends that.
func (b *bench) jam() (free func()) {
	raw, err := b.listener.(*net.TCPListener).SyscallConn()
	must(b.t, err)
	setBacklog := func(n int) {
		must(b.t, raw.Control(func(fd uintptr) { must(b.t, syscall.Listen(int(fd), n)) }))
	}
	setBacklog(0)
	filler, err := net.Dial("tcp", b.listener.Addr().String())
	must(b.t, err)
	b.t.Cleanup(func() { filler.Close() })
	if _, err := net.DialTimeout("tcp", b.listener.Addr().String(), aWhile); err == nil {
		b.t.Fatal("the server still takes connections")
	}
	return func() { setBacklog(16) }
}

func (b *bench) dialOnly(name string) net.Conn {
	client, err := net.Dial("tcp", b.proxies[name])
	must(b.t, err)
	b.t.Cleanup(func() { client.Close() })
	must(b.t, client.SetDeadline(time.Now().Add(soon)))
	return client
}

func expectHangUp(t *testing.T, client net.Conn) {
	t.Helper()
	if _, err := client.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatalf("the client got %v", err)
	}
}

func TestDialsThatAreIgnoredEndSideBySide(t *testing.T) {
	b := newBench(t, nil)
	b.dialTimeout = time.Second
	var err error
	b.proxies["c"], err = b.Route("c", b.listener.Addr().String(), nil)
	must(t, err)
	free := b.jam()
	var clients []net.Conn
	for range 2 * soon / b.dialTimeout { // In turn, they would take too long.
		clients = append(clients, b.dialOnly("c"))
	}
	for _, client := range clients {
		expectHangUp(t, client)
	}
	free()
	filler, err := b.listener.Accept()
	must(t, err)
	filler.Close()
	b.connect("c")
}

func TestADialThatIsIgnoredHoldsUpNeitherHealNorClose(t *testing.T) {
	b := newBench(t, nil)
	b.dialTimeout = time.Hour
	var err error
	b.proxies["c"], err = b.Route("c", b.listener.Addr().String(), nil)
	must(t, err)
	b.jam()
	client := b.dialOnly("c")
	time.Sleep(aWhile)
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		b.impair(Fault{Kind: Cut}, nil)()
		b.Close()
	}()
	select {
	case <-closed:
	case <-time.After(soon):
		t.Fatal("Close waits for the dial")
	}
	expectHangUp(t, client)
}
