package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	gopsutil "github.com/shirou/gopsutil/v4/process"

	"github.com/oncecheck/oncecheck/internal/process"
	"github.com/oncecheck/oncecheck/internal/servers"
)

// postmaster is the machine of a native PostgreSQL server. Each process that it
// forks starts a session of its own, so a signal to the group misses them all.
type postmaster struct {
	*servers.Child
	data string
	user *process.User
	// thaw, while the server is frozen, wakes the processes that it forked.
	thaw func() error
}

func (m *postmaster) Boot(context.Context) (*servers.Life, error) {
	// Every process inherits the pipe, so it ends only when the last one does.
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	group, err := process.Start(process.Command{Argv: m.Argv, Env: m.Env, Dir: m.Dir, Output: input, User: m.user})
	if err != nil {
		return nil, errors.Join(err, output.Close())
	}
	m.Group = group
	life := servers.NewLife(m.Log.Name())
	go func() {
		defer output.Close()
		_, _ = io.Copy(m.Log, output)
		how := group.Wait().String()
		m.sweep()
		life.End(how)
	}()
	return life, nil
}

// sweep removes what a killed server leaves: its lock file, and the System V
// memory segment that the file names, of which a machine has only so many.
func (m *postmaster) sweep() {
	const segmentLine = 6
	lockFile := filepath.Join(m.data, "postmaster.pid")
	text, _ := os.ReadFile(lockFile)
	if lines := strings.Split(string(text), "\n"); len(lines) > segmentLine {
		var key, id int
		if _, err := fmt.Sscan(lines[segmentLine], &key, &id); err == nil {
			if ipcrm, err := process.Start(process.Command{Argv: []string{"ipcrm", "-m", strconv.Itoa(id)}, Env: m.Env, User: m.user}); err == nil {
				ipcrm.Wait()
			}
		}
	}
	_ = os.Remove(lockFile)
}

func (m *postmaster) Signal(ctx context.Context, s servers.Signal) error {
	switch s {
	case servers.Terminate: // TERM would wait for every client to leave.
		leader, err := os.FindProcess(m.Group.Leader)
		if err == nil {
			err = errors.Join(leader.Signal(os.Interrupt), leader.Release())
		}
		if errors.Is(err, os.ErrProcessDone) {
			return nil
		}
		return err
	case servers.Freeze:
		return m.freeze(ctx)
	case servers.Thaw:
		return errors.Join(m.wake(), m.Group.Signal(process.Thaw))
	default:
		forked, err := m.halt(ctx)
		return errors.Join(err, sendAll(process.Kill, forked), m.Group.Signal(process.Kill), m.wake())
	}
}

// halt freezes the postmaster, so that it forks no more, and returns its children.
func (m *postmaster) halt(ctx context.Context) ([]int, error) {
	if err := m.Group.Signal(process.Freeze); err != nil {
		return nil, err
	}
	leader := gopsutil.Process{Pid: int32(m.Group.Leader)}
	children, err := leader.ChildrenWithContext(ctx)
	var pids []int
	for _, child := range children {
		pids = append(pids, int(child.Pid))
	}
	return pids, err
}

// thawScript wakes processes when its input ends, as it does when we die. They
// then miss their postmaster and end, where otherwise they would stay for good.
const thawScript = `trap '' INT TERM; read -r _; kill -s CONT "$@" || :`

func (m *postmaster) freeze(ctx context.Context) error {
	forked, err := m.halt(ctx)
	if err != nil {
		return err
	}
	waker := exec.Command("/bin/sh", "-c", thawScript, "oncecheck")
	for _, pid := range forked {
		waker.Args = append(waker.Args, strconv.Itoa(pid))
	}
	lifeline, err := waker.StdinPipe()
	if err == nil {
		err = waker.Start()
	}
	if err != nil {
		return err
	}
	m.thaw = func() error { return errors.Join(lifeline.Close(), waker.Wait()) }
	return sendAll(process.Freeze, forked)
}

func (m *postmaster) wake() error {
	thaw := m.thaw
	if m.thaw = nil; thaw == nil {
		return nil
	}
	return thaw()
}

func sendAll(s process.Signal, pids []int) error {
	var errs []error
	for _, pid := range pids {
		errs = append(errs, s.Send(pid))
	}
	return errors.Join(errs...)
}
