// Package process runs programs, and keeps their folders, in such a way that
// neither outlives this process for long, however it ends.
package process

import (
	"os"
)

// Command describes a program to start.
type Command struct {
	Argv []string
	// Env is the program's whole environment.
	Env []string
	Dir string
	// Output takes standard output, and standard error unless Errors is set. With
	// other writers, Wait would last as long as any descendant keeps them open.
	Output, Errors *os.File
	// User, if set, is who the program runs as. Only root can set it.
	User *User
}

// User is an account of the operating system.
type User struct{ UID, GID uint32 }

// Signal is something that can be done to a process.
type Signal int

// Signals.
const (
	Kill Signal = iota
	Terminate
	Freeze
	Thaw
)

// Group is a program and all that it starts. The rest of the group is killed
// when the program ends, and all of it when this process does.
type Group struct {
	// Leader is the process id of the program, and the id of the group.
	Leader int

	exited, ended chan struct{}
	state         *os.ProcessState
}

// Ended is closed once the whole group is gone.
func (g *Group) Ended() <-chan struct{} { return g.ended }

// Wait waits until the group is gone, and returns how the program ended.
func (g *Group) Wait() *os.ProcessState {
	<-g.ended
	return g.state
}

// Signal signals the whole group, unless it has ended.
func (g *Group) Signal(s Signal) error {
	select {
	case <-g.ended:
		return nil
	default:
		return s.Send(-g.Leader)
	}
}
