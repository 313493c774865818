package main

import (
	"errors"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/results"
)

func initCommand(out *console) *cobra.Command {
	return &cobra.Command{
		Use:     "init [FILE]",
		Short:   "Write a commented scenario to begin from",
		Long:    "Write a commented scenario to FILE, or to scenario.yaml. An existing file is never overwritten.",
		Example: "  checker init\n  checker init orders.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			file := append(args, "scenario.yaml")[0]
			switch err := results.Folder("").Put(file, scenario.Starter); {
			case errors.Is(err, fs.ErrExist):
				return usagef("%s already exists: name another file", file)
			case err != nil:
				return usageError{err}
			}
			out.printf("Wrote %s. Edit it, then run: checker run %s\n", file, results.ShellWord(file))
			return nil
		},
	}
}
