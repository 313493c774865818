package subject

import (
	"slices"

	system "github.com/shirou/gopsutil/v4/process"
)

// family maps each process to its children.
type family map[int][]int

func readFamily() family {
	pids, _ := system.Pids() // Without the list there are none to be found.
	f := family{}
	for _, pid := range pids {
		if parent, err := (&system.Process{Pid: pid}).Ppid(); err == nil {
			f[int(parent)] = append(f[int(parent)], int(pid))
		}
	}
	return f
}

// programs returns a process, or what it runs if it is only a shell.
func (f family) programs(pid int) (found []int) {
	name, _ := (&system.Process{Pid: int32(pid)}).Name()
	if len(f[pid]) == 0 || !slices.Contains([]string{"sh", "ash", "bash", "dash", "zsh"}, name) {
		return []int{pid}
	}
	for _, child := range f[pid] {
		found = append(found, f.programs(child)...)
	}
	return found
}

// leaves returns the descendants of a process that have none of their own.
func (f family) leaves(pid int) (found []int) {
	for _, child := range f[pid] {
		if len(f[child]) == 0 {
			found = append(found, child)
		}
		found = append(found, f.leaves(child)...)
	}
	return found
}
