package subject

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/oncecheck/oncecheck/internal/process"
	"github.com/oncecheck/oncecheck/internal/subject/fence"
)

// Program is a command and the world that it runs in.
type Program struct {
	Argv []string
	Env  []string
	Dir  string
	// Fence, if set, holds the program and all that it starts.
	Fence *fence.Fence
}

// start starts the program. Call finish when it has ended, to have all its output.
func (p Program) start(stdout, stderr *Output, keepDaemons bool) (_ *process.Tree, finish func(), _ error) {
	output, finishOutput, err := capture(stdout)
	if err != nil {
		return nil, nil, err
	}
	errors, finish := output, finishOutput
	if stderr != stdout {
		var finishErrors func()
		if errors, finishErrors, err = capture(stderr); err != nil {
			finishOutput()
			return nil, nil, err
		}
		finish = func() { finishOutput(); finishErrors() }
	}
	command := process.Command{Argv: p.Argv, Env: p.Env, Dir: p.Dir, Output: output, Errors: errors}
	start := process.StartTree
	if p.Fence != nil {
		start = p.Fence.Start
	}
	tree, err := start(command, process.TreeOptions{KeepDaemons: keepDaemons})
	if err != nil {
		finish()
		return nil, nil, err
	}
	return tree, finish, nil
}

// capture returns a file whose content goes to an output, until finish.
func capture(into *Output) (_ *os.File, finish func(), _ error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		into.copyFrom(reader)
	}()
	return writer, func() {
		writer.Close()
		select {
		case <-copied:
		case <-time.After(2 * time.Second): // A process that we could not kill has the pipe.
		}
		reader.Close()
	}, nil
}

// Run runs a program to its end, and kills what it leaves behind. If that end
// is a failure, the error says how.
func (p Program) Run(ctx context.Context, stdout, stderr *Output) error {
	stop, err := p.run(ctx, stdout, stderr, false)
	stop()
	return err
}

// RunSetup is like Run, but what a program that succeeds leaves running, such as
// a cache, lives until stop is called. That is never nil.
func (p Program) RunSetup(ctx context.Context, output *Output) (stop func(), _ error) {
	stop, err := p.run(ctx, output, output, true)
	if err != nil {
		stop()
	}
	return stop, err
}

func (p Program) run(ctx context.Context, stdout, stderr *Output, keepDaemons bool) (stop func(), _ error) {
	tree, finish, err := p.start(stdout, stderr, keepDaemons)
	if err != nil {
		return func() {}, err
	}
	stop = sync.OnceFunc(func() {
		tree.Kill()
		finish()
	})
	defer context.AfterFunc(ctx, tree.Kill)()
	switch exit := tree.Wait(); {
	case exit.Success():
		return stop, nil
	case ctx.Err() != nil:
		return stop, context.Cause(ctx)
	default:
		return stop, fmt.Errorf("it ended with %s", exit)
	}
}
