package fence

import (
	"errors"

	"github.com/oncecheck/oncecheck/internal/process"
)

// SeesFiles says whether [Fence.WatchFiles] works on this system.
const SeesFiles = true

// mechanism has the kernel stop each call that could reach out, by a seccomp
// filter, and ask a [supervisor] of ours what to do with it.
type mechanism struct {
	sockets ownSockets
	trap    datagramTrap
}

func (m *mechanism) flush() { m.trap.drain() }
func (m *mechanism) close() { m.trap.close() }

func (f *Fence) start(c process.Command, options process.TreeOptions) (*process.Tree, error) {
	if auditArch == 0 {
		return nil, errors.New("only amd64 and arm64 can fence a program")
	}
	s := &supervisor{fence: f, held: map[heldKey]*heldCall{}}
	f.mu.Lock()
	if f.files != nil {
		s.files = newFileWatch(*f.files)
	}
	f.mu.Unlock()
	options.Filter = filter(s.files != nil)
	options.Supervise = s.serve
	return process.StartTree(c, options)
}
