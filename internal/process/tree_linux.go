package process

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// StartTree starts a program under a keeper, which keeper_linux.go describes.
func StartTree(c Command, options TreeOptions) (*Tree, error) {
	keeper, control, err := startKeeper(c)
	if err != nil {
		return nil, fmt.Errorf("start the program's keeper: %w", err)
	}
	t := &Tree{exited: make(chan struct{}), ended: make(chan struct{})}
	t.descendants = func() []int { return descendantsOf(keeper.Process.Pid) }
	t.release = sync.OnceFunc(func() {
		_ = withDescriptor(control, func(fd int) error { return unix.Shutdown(fd, unix.SHUT_WR) }) // The keeper may be gone.
	})
	var started startReport
	reports := gob.NewDecoder(control)
	if err = gob.NewEncoder(control).Encode(keeperOrder{c.Argv, c.Env, c.Dir, options}); err == nil {
		var listener *os.File
		if listener, err = receiveFile(control); listener != nil {
			go options.Supervise(listener, t.ended)
		}
	}
	if err == nil {
		err = reports.Decode(&started)
	}
	if err == nil && started.Problem != "" {
		err = errors.New(started.Problem)
	}
	if err != nil {
		control.Close()
		_ = keeper.Wait()
		close(t.ended)
		return nil, err
	}
	t.Leader = started.Leader
	go func() {
		if reports.Decode(&t.exit.status) != nil { // Someone has killed the keeper.
			_ = Kill.Send(-t.Leader)
			t.exit.status = syscall.WaitStatus(syscall.SIGKILL)
		}
		close(t.exited)
		_ = keeper.Wait()
		control.Close()
		close(t.ended)
	}()
	return t, nil
}

// startKeeper returns a keeper that awaits its order, and the socket to it.
func startKeeper(c Command) (*exec.Cmd, *os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "keeper"), os.NewFile(uintptr(pair[1]), "keeper")
	defer theirs.Close()
	keeper := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{keeperName}, Env: []string{"GOMAXPROCS=1"},
		ExtraFiles: []*os.File{theirs}, SysProcAttr: c.attributes(),
	}
	if c.Output != nil {
		keeper.Stdout, keeper.Stderr = c.Output, cmp.Or(c.Errors, c.Output)
	}
	if err := keeper.Start(); err != nil {
		ours.Close()
		return nil, nil, err
	}
	return keeper, ours, nil
}

func withDescriptor(f *os.File, use func(fd int) error) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var used error
	err = raw.Control(func(fd uintptr) { used = use(int(fd)) })
	return cmp.Or(err, used)
}

// receiveFile reads one byte from a socket, and returns the file that came with it, if any.
func receiveFile(socket *os.File) (*os.File, error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	var size int
	var failed error
	rights := make([]byte, unix.CmsgSpace(4))
	err = raw.Read(func(fd uintptr) bool {
		_, size, _, _, failed = unix.Recvmsg(int(fd), []byte{0}, rights, unix.MSG_CMSG_CLOEXEC)
		return !errors.Is(failed, unix.EAGAIN)
	})
	if err = cmp.Or(err, failed); err != nil || size == 0 {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:size])
	if err != nil {
		return nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fds[0]), "seccomp"), nil
}

// descendantsOf lists a process's descendants, parents first. It reads /proc
// itself, since a library's start-up would be paid by every keeper.
func descendantsOf(root int) []int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc") // We were started through it.
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The line is "pid (name) state parent ...", and a name may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
			parent, _ := strconv.Atoi(string(fields[1]))
			children[parent] = append(children[parent], pid)
		}
	}
	found := children[root]
	delete(children, root)
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
		delete(children, found[i])
	}
	return found
}
