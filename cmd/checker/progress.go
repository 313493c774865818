package main

import (
	"fmt"
	"time"

	"github.com/oncecheck/oncecheck/internal/runner"
)

// showProgress reports on a run until stop is called: on one live line on a
// terminal, and elsewhere in a plain line for each stage and every few seconds.
func showProgress(out *console, run *runner.Run) (stop func()) {
	const (
		tick       = 100 * time.Millisecond
		plainEvery = 5 * time.Second
	)
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(tick)
		defer ticker.Stop()
		stage, printed := runner.Starting, time.Now()
		for {
			select {
			case <-done:
				out.redraw("")
				return
			case <-ticker.C:
			}
			now := run.Status()
			line := progressLine(now, run.Duration)
			switch {
			case out.width() > 0:
				out.redraw(line)
			case now.Stage != stage && now.Stage != runner.Loading, time.Since(printed) >= plainEvery:
				out.printf("%s\n", line)
				stage, printed = now.Stage, time.Now()
			}
		}
	}()
	return func() {
		close(done)
		<-stopped
	}
}

func progressLine(now runner.Status, duration time.Duration) string {
	elapsed := time.Since(now.Began).Truncate(time.Second)
	line := fmt.Sprintf("  %s %v", now.Stage, elapsed)
	// Waiting for a server to restart makes the load outlast its duration.
	if now.Stage == runner.Loading && elapsed <= duration {
		line += fmt.Sprintf(" of %v", duration)
	}
	if now.Stage != runner.Starting {
		line += fmt.Sprintf(": %d sent, %d delivered, %d errors", now.Sent, now.Delivered, now.Errors)
	}
	return line
}
