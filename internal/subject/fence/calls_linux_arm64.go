package fence

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

// olderFileCalls are those that not every architecture has.
var olderFileCalls = map[uint32]fileCall{
	unix.SYS_RENAMEAT: {kind: Rename, file: pathAt(0), target: pathAt(2)},
}
