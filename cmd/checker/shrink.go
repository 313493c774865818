package main

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/queue"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/shrink"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results"
)

func shrinkCommand(out *console) *cobra.Command {
	var (
		shrinker  shrink.Shrinker
		guarantee history.Guarantee
		cause     checkers.Cause
		dir       string
	)
	cmd := &cobra.Command{
		Use:   "shrink RUN",
		Short: "Reduce a stored run to the smallest scenario that shows the same anomaly",
		Long: `Cut a stored run's faults, clients and messages down for as long as one of its
anomalies still shows, and write the result as a scenario with its measured
reproduction rate. The anomaly is the run's first finding unless --cause names another.

Exit status: 0 if the result reproduces the anomaly, 3 if it never did.`,
		Example: "  checker shrink results/runs/RUN\n  checker shrink results/runs/RUN --cause producer-resend --budget 5m",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			original, err := recall(args[0], &shrinker.Where)
			if err != nil {
				return err
			}
			original.Guarantee = cmp.Or(guarantee, original.Guarantee)
			finding, err := findingToShrink(args[0], original.Guarantee, cause)
			if err != nil {
				return err
			}
			shrinker = shrinker.WithDefaults()
			if err := cmp.Or(checkCount("trials", shrinker.Trials, maxSeeds), checkCount("parallel", shrinker.Parallel, maxParallel)); err != nil {
				return err
			}
			folder, err := results.NewFolder(cmp.Or(dir, results.FreshDir(original.Name+"-shrunk")))
			if err != nil {
				return err
			}

			out.printf("Shrinking %s (%s) in the %s runtime, for at most %v\n  from %s\n",
				finding.Kind, finding.Cause, cmp.Or(shrinker.Where.Runtime, servers.External), shrinker.Budget, shrink.Size(original))
			shrinker.OnStep = func(s scenario.Scenario) { out.printf("  to   %s\n", shrink.Size(s)) }
			result, err := shrinker.Shrink(cmd.Context(), original, finding)
			if err != nil {
				return err
			}
			return concludeShrink(out, folder, finding, result)
		},
	}
	addChoice(cmd, &cause, "cause", queue.Causes(), "the cause of the finding to keep")
	addDuration(cmd, &shrinker.Budget, "budget", "how long to take at most (default 2m on the simulator, else 10m)")
	cmd.Flags().IntVar(&shrinker.Trials, "trials", 0, "how many runs confirm each step and measure the result (default 10 on the simulator, else 4)")
	cmd.Flags().IntVar(&shrinker.Parallel, "parallel", 0, "how many runs to make at a time (default 10 on the simulator, else 2)")
	addGuarantee(cmd, &guarantee)
	addWhere(cmd, &shrinker.Where)
	addOut(cmd, &dir)
	addJSON(cmd, out)
	return cmd
}

func findingToShrink(run string, guarantee history.Guarantee, cause checkers.Cause) (checkers.Finding, error) {
	summary, err := results.Judge(run, guarantee)
	if err != nil {
		return checkers.Finding{}, usageError{err}
	}
	i := slices.IndexFunc(summary.Findings, func(f checkers.Finding) bool {
		return f.Kind != checkers.Undecided && cmp.Or(cause, f.Cause) == f.Cause
	})
	switch {
	case i >= 0:
		return summary.Findings[i], nil
	case cause != "":
		return checkers.Finding{}, usagef("%s shows no anomaly with the cause %s", run, cause)
	default:
		return checkers.Finding{}, usagef("%s shows no anomaly, so there is nothing to shrink", run)
	}
}

func concludeShrink(out *console, folder results.Folder, finding checkers.Finding, result shrink.Result) error {
	if err := result.Save(folder, results.ScenarioFile); err != nil {
		return err
	}
	report := struct {
		Scenario   string         `json:"scenario"`
		Kind       checkers.Kind  `json:"kind"`
		Cause      checkers.Cause `json:"cause"`
		Faults     int            `json:"faults"`
		Reproduced int            `json:"reproduced"`
		Trials     int            `json:"trials"`
		OutOfTime  bool           `json:"out_of_time"`
	}{
		folder.Path(results.ScenarioFile), finding.Kind, finding.Cause, len(result.Scenario.Nemesis.Faults),
		result.Reproduced, result.Trials, result.OutOfTime,
	}
	if result.OutOfTime {
		out.printf("The search was cut short; with more time, the result may be smaller.\n")
	}
	out.printf("\nThe smallest scenario found has %s. %s Run it with:\n  checker run %s\n",
		words.Count(report.Faults, "fault"), result.Rate(), words.ShellWord(report.Scenario))
	if err := out.result(report, func() {}); err != nil || result.Reproduced > 0 {
		return err
	}
	return inconclusive
}
