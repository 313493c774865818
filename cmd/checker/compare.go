package main

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/results"
)

func compareCommand(out *console) *cobra.Command {
	var (
		baselines []string
		guarantee history.Guarantee
		dir       string
	)
	cmd := &cobra.Command{
		Use:   "compare RUN RUN...",
		Short: "Lay stored runs side by side",
		Long: `Lay run folders or histories side by side: the guarantees that each kept, their
anomalies by cause, latency, recovery time, and the messages whose fates differ.
All are judged by one guarantee: the first run's, unless --guarantee names another.

Exit status: 0, unless there is a baseline. Then it is 1 if a run has a worse
verdict or a kind of anomaly that no baseline has, and 3 if a run is inconclusive.
Counts, causes and times differ from run to run, and never change the status.`,
		Example: `  checker compare results/runs/SQS results/runs/RABBITMQ
  checker compare --baseline results/runs/BEFORE results/runs/AFTER`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			paths := slices.Concat(baselines, args)
			if len(paths) < 2 || len(paths) > results.MostCompared {
				return usagef("compare takes 2 to %d runs, baselines included, not %d", results.MostCompared, len(paths))
			}
			runs := make([]results.ComparedRun, len(paths))
			for i, path := range paths {
				var err error
				if runs[i], err = runner.Examine(path, guarantee); err != nil {
					return usageError{err}
				}
				runs[i].Baseline, guarantee = i < len(baselines), runs[i].Guarantee
			}
			folder, err := results.NewFolder(cmp.Or(dir, results.FreshDir("comparison")))
			if err != nil {
				return err
			}
			comparison := results.Compare(runs)
			if err := folder.SaveComparison(comparison); err != nil {
				return err
			}
			if err := out.result(comparison, func() { out.printf("%s\n", comparison.Text()) }); err != nil {
				return err
			}
			out.printf("Report: %s\n", folder.Path(results.ComparisonPageFile))
			if comparison.Verdict == nil {
				return nil
			}
			return statusOfVerdict(*comparison.Verdict)
		},
	}
	cmd.Flags().StringArrayVar(&baselines, "baseline", nil, "a `run` to hold the others to; give several to cover what is rare")
	addGuarantee(cmd, &guarantee)
	addOut(cmd, &dir)
	addJSON(cmd, out)
	return cmd
}
