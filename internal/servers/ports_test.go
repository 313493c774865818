package servers

import (
	"net"
	"testing"
)

func TestAPortInUseOrReservedCannotBeClaimed(t *testing.T) {
	l := new(Launch)
	addrs, err := l.ReservePorts(1)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := claimPort(addrs[0]); err == nil {
		t.Error("claimed a port that is reserved")
	}
	listener, err := net.Listen("tcp", addrs[0].String())
	if err != nil {
		t.Fatalf("the server cannot use its reserved port: %v", err)
	}
	defer listener.Close()
	if err := l.CleanUp(); err != nil {
		t.Fatal(err)
	}
	if _, err := claimPort(addrs[0]); err == nil {
		t.Error("claimed a port that is in use")
	}
}
