package fence

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"
)

// SQLite's transactions show in its locks, whatever the driver.
//
// With a rollback journal, a writer locks the "reserved" byte of the database. Its
// commit begins with its first write to the database, and it ends by unlocking the
// "pending" and the reserved byte together. With a write-ahead log, a writer locks
// one byte of the -shm file, commits by writing to the -wal file, and unlocks that byte.
// See https://sqlite.org/lockingv3.html and https://sqlite.org/walformat.html.
//
// A connection in exclusive locking mode never unlocks, and shows no transactions
// after its first.
const (
	pendingByte  = 0x40000000
	reservedByte = pendingByte + 1
	walWriteByte = 120
)

// flock is the start of the kernel's struct, with its padding spelled out.
type flock struct {
	Type       int16
	_          [6]byte
	Start, Len int64
}

type sqliteWatch struct {
	// databases holds the files that have been locked as SQLite locks one.
	databases map[string]bool
	open      map[writer]*transaction
}

// writer is a process at a database. SQLite locks once for all its threads.
type writer struct{ process, database string }

type transaction struct{ committing, failed bool }

func newSQLiteWatch() sqliteWatch {
	return sqliteWatch{map[string]bool{}, map[writer]*transaction{}}
}

func (w sqliteWatch) knows(database string) bool { return w.databases[database] }

// splitSQLitePath returns the database that a file would belong to.
func splitSQLitePath(path string) (database, suffix string) {
	for _, suffix := range []string{"-journal", "-wal", "-shm"} {
		if database, ok := strings.CutSuffix(path, suffix); ok {
			return database, suffix
		}
	}
	return path, ""
}

// stepOf returns the step, with no name yet, that a call on a database's files
// is, if any. Call undo if it is made to fail.
func (w sqliteWatch) stepOf(c *call, kind StepKind, database, suffix string) (_ *Step, undo func()) {
	var begins, ends bool
	switch kind {
	case Transaction:
		var lock flock
		raw, _ := c.read(c.args[2], binary.Size(lock))
		if _, err := binary.Decode(raw, binary.NativeEndian, &lock); err != nil {
			return nil, nil
		}
		if suffix == "" && lock.Start == pendingByte {
			w.databases[database] = true
		}
		inLog := suffix == "-shm" && lock.Start == walWriteByte && lock.Len == 1
		begins = lock.Type == unix.F_WRLCK && (inLog || suffix == "" && lock.Start == reservedByte && lock.Len == 1)
		ends = lock.Type == unix.F_UNLCK && (inLog || suffix == "" && lock.Start == pendingByte && lock.Len == 2)
		if !begins && !ends {
			return nil, nil
		}
	case Write:
		if suffix != "" && suffix != "-wal" {
			return nil, nil
		}
	default:
		return nil, nil
	}
	who := writer{c.field("status", "Tgid"), database}
	switch t := w.open[who]; {
	case begins && t == nil: // Otherwise it tries again, having found the database busy.
		w.open[who] = new(transaction)
		return &Step{Kind: Transaction, Path: database}, func() { delete(w.open, who) }
	case t == nil:
	case ends:
		if delete(w.open, who); t.committing && !t.failed {
			return &Step{Kind: Commit, Path: database, After: true}, nil
		}
	case kind == Write && !t.committing:
		t.committing = true
		return &Step{Kind: Commit, Path: database}, func() { t.failed = true }
	}
	return nil, nil
}
