package subject

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/oncecheck/oncecheck/internal/process"
)

// Program is a command and the world that it runs in.
type Program struct {
	Argv []string
	Env  []string
	Dir  string
}

// start starts the program. Call finish when it has ended, to have all its output.
func (p Program) start(stdout, stderr *Output) (_ *process.Group, finish func(), _ error) {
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
	group, err := process.Start(process.Command{Argv: p.Argv, Env: p.Env, Dir: p.Dir, Output: output, Errors: errors})
	if err != nil {
		finish()
		return nil, nil, err
	}
	return group, finish, nil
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
		case <-time.After(2 * time.Second): // A process that left the group has the pipe.
		}
		reader.Close()
	}, nil
}

// Run runs a program to its end. If that is a failure, the error says how.
func (p Program) Run(ctx context.Context, stdout, stderr *Output) error {
	group, finish, err := p.start(stdout, stderr)
	if err != nil {
		return err
	}
	defer finish()
	defer context.AfterFunc(ctx, func() { _ = group.Signal(process.Kill) })()
	if state := group.Wait(); !state.Success() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return fmt.Errorf("it ended with %s", state)
	}
	return nil
}
