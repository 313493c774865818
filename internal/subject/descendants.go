package subject

import (
	"slices"

	system "github.com/shirou/gopsutil/v4/process"

	"github.com/oncecheck/oncecheck/internal/process"
)

// leaves returns the descendants of a process that have none of their own.
func leaves(root int) []int {
	pids, _ := system.Pids() // Without the list there are none to be found.
	children := map[int][]int{}
	for _, pid := range pids {
		if parent, err := (&system.Process{Pid: pid}).Ppid(); err == nil {
			children[int(parent)] = append(children[int(parent)], int(pid))
		}
	}
	var found []int
	for next := children[root]; len(next) > 0; next = next[1:] {
		if below := children[next[0]]; len(below) > 0 {
			next = append(next, below...)
		} else {
			found = append(found, next[0])
		}
	}
	return found
}

// KillStrays kills the processes that were started in an [Environment] with this
// mark and have left their process group, as daemons do. It finds them on Linux.
func KillStrays(mark string) {
	pids, _ := system.Pids()
	for _, pid := range pids {
		if env, _ := (&system.Process{Pid: pid}).Environ(); slices.Contains(env, markVariable+"="+mark) {
			_ = process.Kill.Send(int(pid))
		}
	}
}
