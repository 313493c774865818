package fence

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// call is a system call that waits for our answer: the kernel's seccomp_notif.
type call struct {
	id     uint64
	thread uint32
	_      uint32
	number uint32
	_      uint32
	_      uint64
	args   [6]uint64
}

// answer is what becomes of a call. The zero answer lets it be made.
type answer struct {
	// errno makes it fail, and done succeed without being made.
	errno syscall.Errno
	done  bool
}

// listener is the descriptor on which calls arrive. See seccomp_unotify(2).
type listener struct{ *os.File }

func (l listener) ioctl(request uintptr, arg unsafe.Pointer) error {
	raw, err := l.SyscallConn()
	if err != nil {
		return err
	}
	errno := unix.EINTR
	for errno == unix.EINTR && err == nil {
		err = raw.Control(func(fd uintptr) { _, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(arg)) })
	}
	if err == nil && errno != 0 {
		return errno
	}
	return err
}

func (l listener) receive() (c call, err error) {
	err = l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c))
	return c, err
}

// send fails if the caller has been killed or interrupted.
func (l listener) send(id uint64, a answer) error {
	response := struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: id, errno: -int32(a.errno)}
	if a == (answer{}) {
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	}
	return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response))
}

// waits says whether the caller still does, and so whether what we read of it was its own.
func (l listener) waits(c *call) bool {
	return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)) == nil
}

// replace puts a file of ours in the place of one of the caller's descriptors.
func (l listener) replace(c *call, theirs uint64, ours int, flags uint32) error {
	request := struct {
		id                          uint64
		flags, ours, theirs, fdFlag uint32
	}{c.id, unix.SECCOMP_ADDFD_FLAG_SETFD, uint32(ours), uint32(theirs), flags}
	return l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}

// The rest reads the caller through /proc, which a default container allows too.

func (c *call) proc(name string) string { return "/proc/" + strconv.Itoa(int(c.thread)) + "/" + name }

func (c *call) descriptor(fd uint64) string { return c.proc("fd/" + strconv.Itoa(int(int32(fd)))) }

// read returns up to size bytes of the caller's memory.
func (c *call) read(at uint64, size int) ([]byte, error) {
	memory, err := unix.Open(c.proc("mem"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(memory)
	data := make([]byte, size)
	n, err := unix.Pread(memory, data, int64(at&^(0xff<<56))) // arm64 keeps a tag in the top byte.
	return data[:max(n, 0)], err
}

// absolute resolves a path that is relative to a folder's descriptor, but for its last name.
func (c *call) absolute(folder int32, path string) string {
	if !filepath.IsAbs(path) {
		link := c.proc("cwd")
		if folder != unix.AT_FDCWD {
			link = c.descriptor(uint64(folder))
		}
		base, _ := os.Readlink(link) // With a bad descriptor the call fails.
		path = base + "/" + path
	}
	dir, name := filepath.Split(strings.TrimRight(path, "/"))
	return filepath.Join(realPath(dir), name)
}

// field returns a value from a file of "name: value" lines in /proc.
func (c *call) field(file, name string) string {
	text, _ := os.ReadFile(c.proc(file)) // The caller may have been killed.
	_, rest, _ := bytes.Cut(text, fmt.Appendf(nil, "\n%s:", name))
	value, _, _ := bytes.Cut(rest, []byte("\n"))
	return string(bytes.TrimSpace(value))
}
