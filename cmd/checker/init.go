package main

import (
	"errors"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/verify"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results"
)

func initCommand(out *console) *cobra.Command {
	var forVerify bool
	cmd := &cobra.Command{
		Use:     "init [FILE]",
		Short:   "Write a commented scenario to begin from",
		Long:    "Write a commented scenario to FILE, or to scenario.yaml; with --verify, the test\nof a consumer, to verify.yaml. An existing file is never overwritten.",
		Example: "  checker init\n  checker init orders.yaml\n  checker init --verify",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			file, starter, next := "scenario.yaml", scenario.Starter, "run"
			if forVerify {
				file, starter, next = "verify.yaml", verify.Starter, "verify"
			}
			file = append(args, file)[0]
			switch err := results.Folder("").Put(file, starter); {
			case errors.Is(err, fs.ErrExist):
				return usagef("%s already exists: name another file", file)
			case err != nil:
				return usageError{err}
			}
			out.printf("Wrote %s. Edit it, then run: checker %s %s\n", file, next, words.ShellWord(file))
			return nil
		},
	}
	cmd.Flags().BoolVar(&forVerify, "verify", false, "write a file for checker verify")
	return cmd
}
