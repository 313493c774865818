package process

import (
	"errors"
	"os"
	"syscall"
)

// ErrUnsupported says why [Start] cannot work.
var ErrUnsupported = errors.New("needs process groups and signals, which Windows lacks")

// Start fails with [ErrUnsupported].
func Start(Command) (*Group, error) { return nil, ErrUnsupported }

func start(c Command, _ <-chan struct{}) (*Group, error) { return Start(c) }

// Send fails with [ErrUnsupported].
func (Signal) Send(int) error { return ErrUnsupported }

func gone(pid int) bool {
	const noSuchProcess = syscall.Errno(87) // ERROR_INVALID_PARAMETER
	process, err := os.FindProcess(pid)
	if err == nil {
		_ = process.Release()
	}
	return errors.Is(err, noSuchProcess)
}
