//go:build unix

package process

import (
	"cmp"
	"errors"
	"io"
	"os/exec"
	"strconv"
	"syscall"
)

// ErrUnsupported says why [Start] cannot work, on a system where it cannot.
var ErrUnsupported error

const (
	// gateScript becomes the program once it reads a line, and not if we die first.
	gateScript = `read -r _ && exec "$@" </dev/null`
	// watchdogScript kills a process group when its input ends, as it does when
	// we die, however we die. It lives outside that group, so a pause misses it.
	watchdogScript = `read -r _; kill -s KILL -- "-$1"`
)

// Start starts a program as the leader of a new group.
func Start(c Command) (*Group, error) { return start(c, nil) }

// start lets the rest of the group outlive the program until linger, if any, is closed.
func start(c Command, linger <-chan struct{}) (*Group, error) {
	program, gate, err := c.shell(gateScript, c.Argv...)
	if err != nil {
		return nil, err
	}
	defer gate.Close()
	g := &Group{Leader: program.Process.Pid, exited: make(chan struct{}), ended: make(chan struct{})}
	watchdog, lifeline, err := Command{Env: []string{}}.shell(watchdogScript, strconv.Itoa(g.Leader))
	if err != nil {
		_ = program.Process.Kill()
		_ = program.Wait()
		return nil, err
	}
	go func() {
		_ = program.Wait() // ProcessState tells the rest.
		g.state = program.ProcessState
		close(g.exited)
		if linger != nil {
			<-linger
		}
		lifeline.Close() // The watchdog kills whatever the program left behind.
		_ = watchdog.Wait()
		close(g.ended)
	}()
	_, _ = io.WriteString(gate, "\n") // If nobody reads, the group has ended.
	return g, nil
}

// shell starts a script in a session of its own, out of reach of the
// terminal's Ctrl-C, and returns its standard input.
func (c Command) shell(script string, args ...string) (*exec.Cmd, io.WriteCloser, error) {
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "oncecheck"}, args...)...)
	cmd.Env, cmd.Dir = c.Env, c.Dir
	if c.Output != nil {
		cmd.Stdout, cmd.Stderr = c.Output, cmp.Or(c.Errors, c.Output)
	}
	cmd.SysProcAttr = c.attributes()
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	return cmd, stdin, cmd.Start()
}

func (c Command) attributes() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if c.User != nil {
		attributes.Credential = &syscall.Credential{Uid: c.User.UID, Gid: c.User.GID}
	}
	return attributes
}

var signals = map[Signal]syscall.Signal{
	Kill: syscall.SIGKILL, Terminate: syscall.SIGTERM, Freeze: syscall.SIGSTOP, Thaw: syscall.SIGCONT,
}

// Send signals one process. One that is gone is no error.
func (s Signal) Send(pid int) error {
	if err := syscall.Kill(pid, signals[s]); !errors.Is(err, syscall.ESRCH) {
		return err
	}
	return nil
}

func gone(pid int) bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }
