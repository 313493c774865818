//go:build !linux && !darwin

package fence

import (
	"errors"

	"github.com/oncecheck/oncecheck/internal/process"
)

// SeesFiles says whether [Fence.WatchFiles] works on this system.
const SeesFiles = false

type mechanism struct{}

func (*mechanism) flush() {}
func (*mechanism) close() {}

func (*Fence) start(process.Command, process.TreeOptions) (*process.Tree, error) {
	return nil, errors.New("only Linux and macOS can fence a program")
}
