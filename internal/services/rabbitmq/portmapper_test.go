package rabbitmq

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/internal/servers"
)

// registration is that of the node n1 on port 258.
const registration = "\x01\x02M\x00\x00\x06\x00\x05\x00\x02n1\x00\x00"

func mapperRequest(kind byte, body string) []byte {
	return append(append(binary.BigEndian.AppendUint16(nil, uint16(1+len(body))), kind), body...)
}

// ask returns the mapper's reply to a client that hangs up after its request.
func ask(m *portMapper, request []byte) string {
	var reply bytes.Buffer
	m.answer(struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(request), &reply}, 9, nil)
	return reply.String()
}

func TestPortMapperHoldsANameWhileItsNodeLives(t *testing.T) {
	l, mapper := new(servers.Launch), newPortMapper()
	defer l.CleanUp() //nolint:errcheck // Only sockets.
	addrs, err := l.ReservePorts(1)
	if err != nil {
		t.Fatal(err)
	}
	if err := mapper.listen(l, addrs[0], nil); err != nil {
		t.Fatal(err)
	}
	node, err := net.Dial("tcp", addrs[0].String())
	if err != nil {
		t.Fatal(err)
	}
	_, _ = node.Write(mapperRequest(registerRequest, registration))
	reply := make([]byte, 6)
	if _, err := io.ReadFull(node, reply); err != nil || string(reply) != "v\x00\x00\x00\x00\x04" {
		t.Fatalf("registering: %q, %v", reply, err)
	}

	for _, c := range []struct {
		kind       byte
		body, want string
	}{
		{lookupRequest, "n1", "w\x00" + registration},
		{lookupRequest, "n2", "w\x01"},
		{namesRequest, "", "\x00\x00\x00\x09name n1 at port 258\n"},
		{registerRequest, registration, "v\x01\x00\x00\x00\x00"},
	} {
		if got := ask(mapper, mapperRequest(c.kind, c.body)); got != c.want {
			t.Errorf("request %d %q: got %q, want %q", c.kind, c.body, got, c.want)
		}
	}

	if got, want := string(mapper.lookup("n1", detours{"n1": 0x0708})), "w\x00\x07\x08"+registration[2:]; got != want {
		t.Errorf("with a detour: got %q, want %q", got, want)
	}

	node.Close()
	for deadline := time.Now().Add(time.Minute); ask(mapper, mapperRequest(lookupRequest, "n1")) != "w\x01"; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the name outlived its node")
		}
	}
}

func FuzzPortMapper(f *testing.F) {
	f.Add(mapperRequest(registerRequest, registration))
	f.Add(mapperRequest(lookupRequest, "n1"))
	f.Fuzz(func(t *testing.T, request []byte) {
		mapper := newPortMapper()
		ask(mapper, request)
		if len(mapper.nodes) > 0 {
			t.Errorf("names outlived their connection: %q", mapper.nodes)
		}
	})
}
