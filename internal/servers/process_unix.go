//go:build unix

package servers

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"strconv"
	"syscall"
)

// errNoChildren says why the native runtime cannot work, on a system where it cannot.
var errNoChildren error

const (
	// gateScript becomes the server once it reads a line, and not if we die first.
	gateScript = `read -r _ && exec "$@" </dev/null`
	// watchdogScript kills a process group when its input ends, as it does when
	// we die, however we die. It lives outside that group, so a pause misses it.
	watchdogScript = `read -r _; kill -s KILL -- "-$1"`
)

func (c *child) boot(context.Context) (*life, error) {
	server, gate, err := c.shell(c.log, gateScript, c.argv...)
	if err != nil {
		return nil, err
	}
	defer gate.Close()
	group := server.Process.Pid
	watchdog, leash, err := c.shell(nil, watchdogScript, strconv.Itoa(group))
	if err != nil {
		_ = server.Process.Kill()
		_ = server.Wait()
		return nil, err
	}

	c.group = group
	life := newLife(c.log.Name())
	go func() {
		_ = server.Wait() // ProcessState tells the rest.
		leash.Close()     // The watchdog kills whatever the server left behind.
		_ = watchdog.Wait()
		life.end(server.ProcessState.String())
	}()
	_, _ = io.WriteString(gate, "\n") // If nobody reads, the life has ended.
	return life, nil
}

// shell starts a script in a session of its own, out of reach of the
// terminal's Ctrl-C, and returns its standard input.
func (c *child) shell(output io.Writer, script string, args ...string) (*exec.Cmd, io.WriteCloser, error) {
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "oncecheck"}, args...)...)
	cmd.Env, cmd.Dir = c.env, c.dir
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	return cmd, stdin, cmd.Start()
}

var unixSignals = map[signal]syscall.Signal{
	kill: syscall.SIGKILL, terminate: syscall.SIGTERM, freeze: syscall.SIGSTOP, thaw: syscall.SIGCONT,
}

func (c *child) signal(_ context.Context, s signal) error {
	if err := syscall.Kill(-c.group, unixSignals[s]); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}

func processGone(pid int) bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
