package fence

import (
	"encoding/binary"
	"maps"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/oncecheck/oncecheck/internal/process"
)

// Offsets in the kernel's seccomp_data, whose arguments are little-endian here.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
	// x32Bit is set in the numbers of amd64's second calling convention.
	x32Bit = 0x40000000
)

var (
	allow  = bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	notify = bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}
	absent = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}
)

// rule is the part of a filter that decides on one system call. The nil rule always notifies.
type rule []bpf.Instruction

func load(arg int) bpf.Instruction { return bpf.LoadAbsolute{Off: uint32(argsOffset + 8*arg), Size: 4} }

// anyBit notifies if an argument has one of some bits.
func anyBit(arg int, bits uint32) rule {
	return rule{load(arg), bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: bits, SkipTrue: 1}, allow, notify}
}

// choose does one thing if an argument has one of some values, and else another.
func choose(arg int, values []uint32, then, otherwise bpf.Instruction) rule {
	r := rule{load(arg)}
	for i, value := range values {
		r = append(r, bpf.JumpIf{Val: value, SkipTrue: uint8(len(values) - i)})
	}
	return append(r, otherwise, then)
}

// notNull notifies if a pointer is set.
func notNull(arg int) rule {
	return rule{
		load(arg), bpf.JumpIf{Val: 0, SkipFalse: 3},
		bpf.LoadAbsolute{Off: uint32(argsOffset + 8*arg + 4), Size: 4}, bpf.JumpIf{Val: 0, SkipFalse: 1},
		allow, notify,
	}
}

// networkRules leave write and send alone: those need a connection, which we have seen made.
var networkRules = map[uint32]rule{
	unix.SYS_CONNECT: nil, unix.SYS_BIND: nil, unix.SYS_LISTEN: nil,
	unix.SYS_SENDTO: notNull(4), unix.SYS_SENDMMSG: nil,
	unix.SYS_SENDMSG: choose(3, []uint32{process.HandOverMark}, allow, notify),
	// A ring does its work unseen. Programs fall back when the kernel seems to have none.
	unix.SYS_IO_URING_SETUP: {absent}, unix.SYS_IO_URING_ENTER: {absent}, unix.SYS_IO_URING_REGISTER: {absent},
}

// filter returns the seccomp program, as the kernel takes it.
func filter(watchFiles bool) []byte {
	rules := maps.Clone(networkRules)
	if watchFiles {
		for number, call := range fileCalls {
			rules[number] = call.when
		}
	}
	program := rule{
		// Another architecture's calls have other numbers. Its programs end with "bad system call".
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		bpf.JumpIf{Val: auditArch, SkipTrue: 1}, bpf.RetConstant{Val: unix.SECCOMP_RET_KILL_PROCESS},
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: x32Bit, SkipFalse: 1}, absent,
	}
	for _, number := range slices.Sorted(maps.Keys(rules)) {
		r := rules[number]
		if r == nil {
			r = rule{notify}
		}
		program = append(append(program, bpf.JumpIf{Val: number, SkipFalse: uint8(len(r))}), r...)
	}
	raw, _ := bpf.Assemble(append(program, allow)) // The instructions are constants.
	code, _ := binary.Append(nil, binary.NativeEndian, raw)
	return code
}
