//go:build linux && !amd64 && !arm64

package fence

// auditArch is 0 where there is no fence.
const auditArch = 0

var olderFileCalls map[uint32]fileCall
