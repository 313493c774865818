package fence

import (
	"errors"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// supervisor answers the calls of one program and its descendants. One goroutine
// decides on each in turn; only a step waits, on a goroutine of its own.
type supervisor struct {
	fence    *Fence
	listener listener
	// files is nil if none are watched.
	files *fileWatch

	mu   sync.Mutex
	held map[heldKey]*heldCall
}

// heldKey tells a call again when it is restarted. Before Linux 5.19 any signal
// takes a held call away, and the same thread then brings it back under a new id.
type heldKey struct {
	thread, number uint32
	firstArg       uint64
}

type heldCall struct {
	id uint64
	// answer is set once the step is over.
	answer *answer
}

// serve answers calls until the processes are gone.
func (s *supervisor) serve(calls *os.File, ended <-chan struct{}) {
	s.listener = listener{calls}
	defer s.listener.Close()
	fd := int(s.listener.Fd())
	// From Linux 6.6 this hands the processor straight over, which makes a call cheaper.
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		const recheckMilliseconds = 1000
		ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		_, _ = unix.Poll(ready, recheckMilliseconds) // After a signal, nothing is ready.
		if ready[0].Revents&unix.POLLIN == 0 {
			select {
			case <-ended:
				return
			default:
			}
			if ready[0].Revents&unix.POLLHUP != 0 {
				return
			}
			continue
		}
		c, err := s.listener.receive()
		switch {
		case err == nil:
			s.decide(&c)
		case !errors.Is(err, unix.ENOENT): // That is a caller that has just been killed.
			return // Without a listener, every watched call fails.
		}
	}
}

func (s *supervisor) decide(c *call) {
	if _, isNetwork := networkRules[c.number]; isNetwork {
		_ = s.listener.send(c.id, s.decideNetwork(c))
		return
	}
	key := heldKey{c.thread, c.number, c.args[0]}
	if s.resume(key, c.id) {
		return
	}
	step, failed := s.files.stepOf(c)
	if step == nil {
		_ = s.listener.send(c.id, answer{})
		return
	}
	held := &heldCall{id: c.id}
	s.mu.Lock()
	s.held[key] = held
	s.mu.Unlock()
	go func() {
		var a answer
		if errno := s.files.OnStep(*step); errno != 0 && !step.After {
			a.errno = errno
			failed()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		held.answer = &a
		s.release(key, held)
	}()
}

// resume takes a call for the restart of a held one, if it is.
func (s *supervisor) resume(key heldKey, id uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.held[key]
	if held == nil {
		return false
	}
	if held.id = id; held.answer != nil {
		s.release(key, held)
	}
	return true
}

// release answers a held call, or keeps the answer for its restart. Call it with the lock.
func (s *supervisor) release(key heldKey, held *heldCall) {
	if s.listener.send(held.id, *held.answer) == nil {
		delete(s.held, key)
	}
}
