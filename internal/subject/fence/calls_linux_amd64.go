package fence

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// olderFileCalls are those that not every architecture has.
var olderFileCalls = map[uint32]fileCall{
	unix.SYS_OPEN:     {kind: Create, file: pathIn(0), opens: true, when: anyBit(1, changingFlags)},
	unix.SYS_CREAT:    {kind: Truncate, file: pathIn(0), creates: true},
	unix.SYS_MKDIR:    {kind: Create, file: pathIn(0)},
	unix.SYS_LINK:     {kind: Create, file: pathIn(1)},
	unix.SYS_SYMLINK:  {kind: Create, file: pathIn(1)},
	unix.SYS_RENAME:   {kind: Rename, file: pathIn(0), target: pathIn(1)},
	unix.SYS_RENAMEAT: {kind: Rename, file: pathAt(0), target: pathAt(2)},
	unix.SYS_UNLINK:   {kind: Remove, file: pathIn(0)},
	unix.SYS_RMDIR:    {kind: Remove, file: pathIn(0)},
	unix.SYS_DUP2:     redirection,
}
