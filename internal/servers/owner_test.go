package servers

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
)

func TestOnlyOurOwnDeadRunsAreAbandoned(t *testing.T) {
	ended := exec.Command(os.Args[0], "-test.run=^$")
	if err := ended.Run(); err != nil {
		t.Fatal(err)
	}
	for tag, want := range map[string]bool{
		fmt.Sprintf("%s-%d-x", pidScope(), ended.Process.Pid): true,
		fmt.Sprintf("elsewhere-%d-x", ended.Process.Pid):      false,
		newOwnerTag():       false,
		pidScope() + "-x-x": false,
		"":                  false,
	} {
		if abandoned(tag) != want {
			t.Errorf("abandoned(%q) = %t", tag, !want)
		}
	}
}

func TestAPortInUseOrReservedCannotBeClaimed(t *testing.T) {
	l := new(launch)
	addrs, err := l.reservePorts(1)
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
	if err := l.cleanUp(); err != nil {
		t.Fatal(err)
	}
	if _, err := claimPort(addrs[0]); err == nil {
		t.Error("claimed a port that is in use")
	}
}
