package process

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A keeper is this same binary, started again as the parent of one program. It
// is a child subreaper, so every orphan of the program becomes its child, however
// that has detached or renamed itself. When its socket to us ends, as it does
// however we die, it kills them all.
//
// Over that socket it reads a keeperOrder, and then writes one byte (with the
// filter's listener, if there is one), a startReport and the program's wait status.
const (
	keeperName    = "oncecheck-keeper"
	keeperControl = 3
)

type keeperOrder struct {
	Argv, Env []string
	Dir       string
	Options   TreeOptions
}

type startReport struct {
	Leader  int
	Problem string
}

// Taking over here works in any binary, a test's too, and comes before the
// costly start-up of the SDKs.
func init() {
	if len(os.Args) == 1 && os.Args[0] == keeperName {
		keep()
		syscall.Exit(0) // Unlike os.Exit, it does not wait for the race detector.
	}
}

func keep() {
	syscall.CloseOnExec(keeperControl)
	_ = syscall.SetNonblock(keeperControl, true)
	control := os.NewFile(keeperControl, "control")
	var order keeperOrder
	if gob.NewDecoder(control).Decode(&order) != nil {
		return
	}
	stop, childEnded := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	signal.Notify(childEnded, syscall.SIGCHLD)

	// A write fails only if we are gone, which the read below notices.
	leader, err := order.launch()
	reports := gob.NewEncoder(control)
	if err != nil {
		_ = reports.Encode(startReport{Problem: err.Error()})
		return
	}
	_ = reports.Encode(startReport{Leader: leader})
	go func() {
		_, _ = io.Copy(io.Discard, control)
		stop <- syscall.SIGHUP
	}()
	order.watch(leader, reports, stop, childEnded)
}

// watch reaps children until there are none, and kills them once that is due.
func (o keeperOrder) watch(leader int, reports *gob.Encoder, stop, childEnded <-chan os.Signal) {
	// A process that we may not signal, or one stuck in the kernel, must not hold up the run.
	const searchEvery, giveUpAfter = 20 * time.Millisecond, 30 * time.Second
	var search, giveUp <-chan time.Time
	killAll := func() {
		for _, pid := range descendantsOf(os.Getpid()) {
			_ = Kill.Send(pid)
		}
	}
	beginKilling := func() {
		if search == nil {
			_ = Kill.Send(-leader)
			search, giveUp = time.Tick(searchEvery), time.After(giveUpAfter)
			killAll()
		}
	}
	for leaderEnded := false; ; {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, nil)
		switch {
		case errors.Is(err, syscall.ECHILD):
			return
		case pid == leader && !leaderEnded:
			leaderEnded = true
			_ = reports.Encode(status)
		case pid == 0:
			if leaderEnded && !o.Options.KeepDaemons {
				beginKilling()
			}
			select {
			case <-childEnded:
			case <-stop:
				beginKilling()
			case <-search:
				killAll()
			case <-giveUp:
				return
			}
		}
	}
}

// launch hands over the listener, if any, and starts the program.
func (o keeperOrder) launch() (leader int, err error) {
	// A filter binds one thread and its children. This thread ends with its
	// goroutine, so the keeper itself stays free.
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		listener := -1
		if err = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
			err = fmt.Errorf("become a subreaper: %w", err)
		} else if o.Options.Filter != nil {
			listener, err = installFilter(o.Options)
		}
		if handOver(listener); err != nil {
			return
		}
		// The shell finds the program by the program's own PATH, and says so if it cannot.
		leader, err = syscall.ForkExec("/bin/sh", append([]string{"sh", "-c", `exec "$@"`, "oncecheck"}, o.Argv...),
			&syscall.ProcAttr{Dir: o.Dir, Env: o.Env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setsid: true}})
		if err != nil {
			err = fmt.Errorf("start /bin/sh in %q: %w", o.Dir, err)
		}
	}()
	<-done
	return leader, err
}

// handOver sends one byte, with the listener unless that is -1. Its system calls
// are raw, since the scheduler's own could be trapped before anyone listens.
func handOver(listener int) {
	message := unix.Msghdr{Iov: &unix.Iovec{Base: new(byte), Len: 1}, Iovlen: 1}
	if listener >= 0 {
		defer unix.Close(listener)
		rights := unix.UnixRights(listener)
		message.Control = &rights[0]
		message.SetControllen(len(rights))
	}
	_, _, _ = unix.RawSyscall6(unix.SYS_SENDMSG, keeperControl, uintptr(unsafe.Pointer(&message)), unix.MSG_NOSIGNAL, HandOverMark, 0, 0)
}

func installFilter(options TreeOptions) (listener int, _ error) {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return -1, fmt.Errorf("set no_new_privs: %w", err)
	}
	program := unix.SockFprog{Len: uint16(len(options.Filter) / unix.SizeofSockFilter), Filter: (*unix.SockFilter)(unsafe.Pointer(&options.Filter[0]))}
	install := func(flags uintptr) (uintptr, syscall.Errno) {
		// SPEC_ALLOW keeps older kernels from slowing the program down as they do a sandbox.
		flags |= unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
		fd, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
		return fd, errno
	}
	fd, errno := uintptr(0), unix.EINVAL
	if !options.Interruptible {
		fd, errno = install(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	}
	if errno == unix.EINVAL {
		fd, errno = install(0)
	}
	switch errno {
	case 0:
		return int(fd), nil
	case unix.EBUSY:
		return -1, errors.New("install a seccomp filter: another program already watches this one's system calls")
	default:
		return -1, fmt.Errorf("install a seccomp filter with a listener: %w", errno)
	}
}
