package verify

import (
	"context"
	"sync"

	"github.com/shirou/gopsutil/v4/mem"
)

// spareMemory is what must be free for a case to start beside those that wait.
const spareMemory = 2 << 30

// slots limits the cases that run at once. A case that only waits does not count
// as working, so others can start meanwhile.
type slots struct {
	// mostWorking and mostAlive are equal if no more cases may run in any event.
	mostWorking, mostAlive int

	mu             sync.Mutex
	working, alive int
	// freed has a value when a case has ended or begun to wait.
	freed chan struct{}
}

// slot is one case's. Only its director uses it, and nil is one that has no limit.
type slot struct {
	*slots
	paused bool
}

// take waits until one more case may start. It returns nil when ctx ends.
func (s *slots) take(ctx context.Context) *slot {
	for ctx.Err() == nil {
		s.mu.Lock()
		free := s.alive < s.mostWorking || s.working < s.mostWorking && s.alive < s.mostAlive && hasSpareMemory()
		s.mu.Unlock()
		if free {
			s.add(1, 1)
			return &slot{slots: s}
		}
		select {
		case <-s.freed:
		case <-ctx.Done():
		}
	}
	return nil
}

func hasSpareMemory() bool {
	memory, err := mem.VirtualMemory()
	return err == nil && memory.Available > spareMemory
}

func (s *slots) add(working, alive int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.working, s.alive = s.working+working, s.alive+alive
	select {
	case s.freed <- struct{}{}:
	default:
	}
}

func (s *slot) pause() {
	if s != nil && !s.paused {
		s.paused = true
		s.add(-1, 0)
	}
}

// resume does not wait for room, since the consumer is running all the same.
func (s *slot) resume() {
	if s != nil && s.paused {
		s.paused = false
		s.add(1, 0)
	}
}

func (s *slot) release() {
	s.resume()
	s.add(-1, -1)
}
