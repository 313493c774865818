package nemesis_test

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

func TestSeveralHoldsWaitAtOnceAndEachDelaysOnlyItsOwn(t *testing.T) {
	t.Parallel()
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer echo.Close()
	go func() {
		for conn, err := echo.Accept(); err == nil; conn, err = echo.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	network := nemesis.NewNetwork(1)
	defer network.Close()
	proxy, err := network.RouteTapped("c1", echo.Addr().String(), wire.Opaque("echo").NewSession, func(c *nemesis.Crossing) { network.Pass(c) })
	if err != nil {
		t.Fatal(err)
	}

	holdOf := func(text string, at wire.Point) *nemesis.Hold {
		return network.Hold(func(c *nemesis.Crossing) bool { return string(c.Bytes) == text && c.Point == at })
	}
	echoed := make(chan string, 4)
	say := func(text string) {
		conn, err := net.Dial("tcp", proxy)
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			defer conn.Close()
			_, _ = io.WriteString(conn, text)
			reply, _ := io.ReadAll(io.LimitReader(conn, 1))
			echoed <- string(reply)
		}()
	}
	expect := func(want string) {
		t.Helper()
		if got := <-echoed; got != want {
			t.Fatalf("%q came back, want %q", got, want)
		}
	}

	holds := []*nemesis.Hold{holdOf("a", wire.Request), holdOf("b", wire.Reply), holdOf("c", wire.Request), holdOf("never", wire.Request)}
	var caught []*nemesis.Crossing
	for i, text := range []string{"a", "b", "c"} {
		say(text)
		if caught = append(caught, holds[i].Await(t.Context(), time.Minute)); caught[i] == nil {
			t.Fatalf("%s was not caught", text)
		}
	}
	say("a") // Its hold has had its one catch.
	expect("a")
	caught[1].Release()
	expect("b")
	caught[2].Cut()
	caught[2].Release()
	expect("")
	caught[0].Release()
	expect("a")
	if holds[3].Withdraw() != nil || network.Waiting() {
		t.Error("a hold is left")
	}
}
