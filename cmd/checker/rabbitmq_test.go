//go:build integration && linux

package main

import (
	"syscall"
	"testing"

	"github.com/oncecheck/oncecheck/internal/servers"
)

func TestExternalRabbitMQOverTLS(t *testing.T) {
	t.Parallel()
	at, f := startServer(t, "rabbitmq", servers.Native), newTerminator(t)
	password, _ := at.URL.User.Password()
	f.expectRunOverTLS("rabbitmq", at, "amqps://"+at.URL.User.String()+"@HOST:"+f.front(at.Dial), password)
}

func TestInterruptStopsAPausedRabbitMQ(t *testing.T) {
	t.Parallel()
	cmd, output := checker(t, "run", "--runtime", "native")
	scratch := t.TempDir()
	cmd.Env = append(cmd.Env, "TMPDIR="+scratch)
	folder := startUnderFault(t, cmd, "rabbitmq")
	if processesUsing(scratch) < 2 {
		t.Fatal("the server's process cannot be told from others")
	}
	must(t, cmd.Process.Signal(syscall.SIGINT))
	expectExit(t, cmd, inconclusive, output)
	expectUndecided(t, folder)
	if left := processesUsing(scratch); left > 0 {
		t.Errorf("%d processes are left", left)
	}
}
