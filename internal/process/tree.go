package process

import (
	"fmt"
	"os"
	"syscall"
)

// HandOverMark marks the call that brings us a filter's listener, which nobody could answer yet.
const HandOverMark = 0x6f6e6365

// TreeOptions are the choices for [StartTree].
type TreeOptions struct {
	// KeepDaemons lets what the program started live on after it, until [Tree.Kill].
	KeepDaemons bool
	// Filter is a seccomp program, as the kernel takes it, for the whole tree. Linux only.
	// It must allow a sendmsg whose unused fourth argument is [HandOverMark].
	Filter []byte
	// Supervise answers the calls that the filter traps, and closes the listener. It
	// begins before the program does, on a goroutine of its own.
	Supervise func(listener *os.File, ended <-chan struct{})
	// Interruptible lets a signal interrupt a call that the filter's listener has
	// received, as it always may before Linux 5.19.
	Interruptible bool
}

// Tree is a program and all its descendants. None outlives this process, however
// that ends. On Linux this holds for daemons too; elsewhere a process escapes by
// leaving its group.
type Tree struct {
	// Leader is the process id of the program.
	Leader int

	// descendants lists the processes, those that left the leader's group included.
	descendants func() []int
	// release has all of them killed. It may be called again.
	release       func()
	exit          Exit
	exited, ended chan struct{}
}

// Ended is closed once every process is gone.
func (t *Tree) Ended() <-chan struct{} { return t.ended }

// Wait waits until the program itself has ended, and returns how.
func (t *Tree) Wait() Exit {
	<-t.exited
	return t.exit
}

// Kill kills every process, and returns once they are gone.
func (t *Tree) Kill() {
	t.release()
	<-t.ended
}

// Freeze stops every process.
func (t *Tree) Freeze() { t.signal(Freeze) }

// Thaw lets every process go on.
func (t *Tree) Thaw() { t.signal(Thaw) }

func (t *Tree) signal(s Signal) {
	select {
	case <-t.ended:
		return
	default:
	}
	_ = s.Send(-t.Leader) // Our own children cannot refuse it.
	// A process may start another before the signal reaches it.
	const mostRounds = 10
	signalled := map[int]bool{}
	for range mostRounds {
		before := len(signalled)
		for _, pid := range t.descendants() {
			if !signalled[pid] {
				signalled[pid] = true
				_ = s.Send(pid)
			}
		}
		if len(signalled) == before {
			return
		}
	}
}

// Exit is how a program ended.
type Exit struct{ status syscall.WaitStatus }

// Success says whether it ended with status 0.
func (e Exit) Success() bool { return e.status.Exited() && e.status.ExitStatus() == 0 }

func (e Exit) String() string {
	if e.status.Signaled() {
		return "signal: " + e.status.Signal().String()
	}
	return fmt.Sprint("exit status ", e.status.ExitStatus())
}
