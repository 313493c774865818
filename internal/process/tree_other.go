//go:build !linux

package process

import (
	"errors"
	"sync"
	"syscall"
)

// StartTree starts a program. Without a subreaper, its tree is its process group.
func StartTree(c Command, options TreeOptions) (*Tree, error) {
	if options.Filter != nil {
		return nil, errors.New("only Linux has seccomp filters")
	}
	released := make(chan struct{})
	var linger <-chan struct{}
	if options.KeepDaemons {
		linger = released
	}
	g, err := start(c, linger)
	if err != nil {
		return nil, err
	}
	t := &Tree{Leader: g.Leader, descendants: func() []int { return nil }, exited: make(chan struct{}), ended: g.ended}
	t.release = sync.OnceFunc(func() {
		_ = g.Signal(Kill)
		close(released)
	})
	go func() {
		<-g.exited
		t.exit = Exit{g.state.Sys().(syscall.WaitStatus)}
		close(t.exited)
	}()
	return t, nil
}
