package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/oncecheck/oncecheck/internal/process"
)

// installed offers a server that runs as a child process. locate finds it, or
// says how to get it, and start is given what locate found.
func installed(name string, locate func(context.Context) (string, error), start func(ctx context.Context, l *launch, path string) (identity, error)) offer {
	return offer{
		runtime: Native,
		name:    name,
		find: func(ctx context.Context) (string, error) {
			if process.ErrUnsupported != nil {
				return "", fmt.Errorf("the native runtime %w; use another runtime, or WSL", process.ErrUnsupported)
			}
			return locate(ctx)
		},
		start: func(ctx context.Context, l *launch) (identity, error) {
			path, err := locate(ctx)
			if err != nil {
				return identity{}, err
			}
			return start(ctx, l, path)
		},
	}
}

// onPath returns the file that a program on PATH leads to, past any links.
func onPath(program, howToGet string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("%s is not on PATH; %s", program, howToGet)
	}
	return filepath.EvalSymlinks(path)
}

// child is the machine of a native server.
type child struct {
	argv []string
	env  []string
	dir  string
	log  *os.File
	// group is the latest life.
	group *process.Group
}

func (c *child) boot(context.Context) (*life, error) {
	group, err := process.Start(process.Command{Argv: c.argv, Env: c.env, Dir: c.dir, Output: c.log})
	if err != nil {
		return nil, err
	}
	c.group = group
	life := newLife(c.log.Name())
	go func() { life.end(group.Wait().String()) }()
	return life, nil
}

var processSignals = map[signal]process.Signal{
	kill: process.Kill, terminate: process.Terminate, freeze: process.Freeze, thaw: process.Thaw,
}

func (c *child) signal(_ context.Context, s signal) error { return c.group.Signal(processSignals[s]) }

// newChild prepares a node's command, with a private folder as its home. Of
// our own environment it gets PATH alone, so that no credentials reach it.
func (l *launch) newChild(node string, argv ...string) (*child, error) {
	dir, err := l.dataDir()
	if err != nil {
		return nil, err
	}
	log, err := l.openLog(node)
	if err != nil {
		return nil, err
	}
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "LANG=C.UTF-8"}
	return &child{argv: argv, env: env, dir: dir, log: log}, nil
}
