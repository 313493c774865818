package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/results"
)

func replayCommand(out *console) *cobra.Command {
	var (
		guarantee history.Guarantee
		where     runner.Where
		dir       string
	)
	cmd := &cobra.Command{
		Use:   "replay RUN",
		Short: "Run a stored run's workload and fault schedule again",
		Long: `Run a stored run's workload and fault schedule again, in the same runtime, into a
new folder. The broker's own timing differs each time, so the outcome may too.`,
		Example: "  checker replay results/runs/RUN",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := recall(args[0], &where)
			if err != nil {
				return err
			}
			s.Guarantee = cmp.Or(guarantee, s.Guarantee)
			return runScenario(cmd.Context(), out, s, where, dir)
		},
	}
	addGuarantee(cmd, &guarantee)
	addWhere(cmd, &where)
	addOut(cmd, &dir)
	addJSON(cmd, out)
	return cmd
}

// recall reads a stored run, and takes its runtime unless the user chose one.
func recall(dir string, where *runner.Where) (scenario.Scenario, error) {
	s, runtime, err := runner.Recall(results.Folder(dir))
	if err != nil {
		return s, usageError{err}
	}
	if *where == (runner.Where{}) {
		where.Runtime = runtime
	}
	return s, nil
}
