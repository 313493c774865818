package servers

import (
	"context"
	"errors"
	"os"
	"syscall"
)

var errNoChildren = errors.New("the native runtime needs process groups and signals, which Windows lacks; use another runtime, or WSL")

func (c *child) boot(context.Context) (*life, error)  { return nil, errNoChildren }
func (c *child) signal(context.Context, signal) error { return errNoChildren }

func processGone(pid int) bool {
	const noSuchProcess = syscall.Errno(87) // ERROR_INVALID_PARAMETER
	process, err := os.FindProcess(pid)
	if err == nil {
		_ = process.Release()
	}
	return errors.Is(err, noSuchProcess)
}
