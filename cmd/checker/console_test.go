//go:build linux

package main

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestATerminalIsRedrawnUnlessTheEnvironmentSaysOtherwise(t *testing.T) {
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	defer terminal.Close()
	must(t, unix.IoctlSetWinsize(int(terminal.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	out := newConsole(terminal, terminal)

	plain := map[string]string{"NO_COLOR": "1", "TERM": "dumb", "CI": "true"}
	for name := range plain {
		t.Setenv(name, "")
	}
	if got := out.width(); got != 80 {
		t.Errorf("the width is %d, want 80", got)
	}
	for name, value := range plain {
		t.Setenv(name, value)
		if out.width() != 0 {
			t.Errorf("lines are redrawn although %s=%s", name, value)
		}
		t.Setenv(name, "")
	}
}
