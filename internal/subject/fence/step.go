package fence

import "syscall"

// Files says whose changes are steps. Those made through a memory mapping are not seen.
type Files struct {
	// Paths holds the absolute paths of folders and files, and Except those within
	// them to leave out.
	Paths, Except []string
	// OnStep is called with the program's call held, for as long as it likes. The call
	// is then made, or fails with the error number if that is not 0. Calls of several
	// threads overlap. A held thread can be killed at once, but a stop or a handled
	// signal may reach it only after its call.
	OnStep func(Step) syscall.Errno
}

// Step is an instant in a program's work on a file.
type Step struct {
	// Name is the same for each message, as in "rename of marks.tmp": what looks
	// like an id or a number in a file's name is "*".
	Name string
	Kind StepKind
	// Path is the file's, or for a rename the new one.
	Path string
	// After says that the thing has happened, and can no longer fail. Only a
	// commit has such a step, besides the one before it.
	After bool
}

// StepKind is what a step does.
type StepKind string

// Kinds of step. Each is worded to stand before a file's name.
const (
	// Transaction is the start of an SQLite transaction that may write. One that
	// changes nothing has no Commit.
	Transaction StepKind = "write transaction on"
	Commit      StepKind = "commit on"

	Create   StepKind = "creation of"
	Truncate StepKind = "truncation of"
	// Write is also the redirection of standard output or error to the file, whose
	// own writes are not seen.
	Write  StepKind = "write to"
	Sync   StepKind = "sync of"
	Rename StepKind = "rename of"
	Remove StepKind = "removal of"
)
