package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/oncecheck/oncecheck/internal/process"
)

// Installed offers a server that runs as a child process. locate finds it, or
// says how to get it, and start is given what locate found.
func Installed(name string, locate func(context.Context) (string, error), start func(ctx context.Context, l *Launch, path string) (Identity, error)) Offer {
	return Offer{
		Runtime: Native,
		Name:    name,
		Find: func(ctx context.Context) (string, error) {
			if process.ErrUnsupported != nil {
				return "", fmt.Errorf("the native runtime %w; use another runtime, or WSL", process.ErrUnsupported)
			}
			return locate(ctx)
		},
		start: func(ctx context.Context, l *Launch) (Identity, error) {
			path, err := locate(ctx)
			if err != nil {
				return Identity{}, err
			}
			return start(ctx, l, path)
		},
	}
}

// OnPath returns the file that a program on PATH leads to, past any links.
func OnPath(program, howToGet string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("%s is not on PATH; %s", program, howToGet)
	}
	return filepath.EvalSymlinks(path)
}

// Child is the machine of a native server.
type Child struct {
	Argv []string
	Env  []string
	Dir  string
	Log  *os.File
	// Group is the latest life.
	Group *process.Group
}

// Boot implements [Machine].
func (c *Child) Boot(context.Context) (*Life, error) {
	group, err := process.Start(process.Command{Argv: c.Argv, Env: c.Env, Dir: c.Dir, Output: c.Log})
	if err != nil {
		return nil, err
	}
	c.Group = group
	life := NewLife(c.Log.Name())
	go func() { life.End(group.Wait().String()) }()
	return life, nil
}

var processSignals = map[Signal]process.Signal{
	Kill: process.Kill, Terminate: process.Terminate, Freeze: process.Freeze, Thaw: process.Thaw,
}

// Signal implements [Machine].
func (c *Child) Signal(_ context.Context, s Signal) error { return c.Group.Signal(processSignals[s]) }

// NewChild prepares a node's command, with a private folder as its home. Of
// our own environment it gets PATH alone, so that no credentials reach it.
func (l *Launch) NewChild(node string, argv ...string) (*Child, error) {
	dir, err := l.dataDir()
	if err != nil {
		return nil, err
	}
	log, err := l.openLog(node)
	if err != nil {
		return nil, err
	}
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "LANG=C.UTF-8"}
	return &Child{Argv: argv, Env: env, Dir: dir, Log: log}, nil
}
