package subject

import (
	"slices"

	system "github.com/shirou/gopsutil/v4/process"

	"github.com/oncecheck/oncecheck/internal/process"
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

// signalMarked signals the processes that have a variable in their environment.
// That reaches those that have left their process group, on Linux.
func signalMarked(variable string, signal process.Signal) {
	pids, _ := system.Pids()
	for _, pid := range pids {
		if env, _ := (&system.Process{Pid: pid}).Environ(); slices.Contains(env, variable) {
			_ = signal.Send(int(pid))
		}
	}
}

// Leash kills every process of the [Environment]s with this mark, when the
// function that it returns is called or else when this process ends.
func Leash(mark string) (pull func(), _ error) { return process.Leash(markVariable + "=" + mark) }
