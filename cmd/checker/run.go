package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results"
)

const defaultScenario = "sqs-standard"

func runCommand(out *console) *cobra.Command {
	var (
		changes overrides
		where   servers.Where
		dir     string
	)
	cmd := &cobra.Command{
		Use:   "run [SCENARIO]",
		Short: "Run a scenario, judge it and write the report",
		Long: `Run a bundled scenario (see checker list) or a YAML file, judge it and write
the report. With no argument, it runs ` + defaultScenario + `.`,
		Example: `  checker run
  checker run sqs-standard --guarantee exactly-once
  checker run my-scenario.yaml --seed 7 --duration 1m
  checker run rabbitmq-quorum --endpoint amqp://guest:guest@localhost:5672`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(scenario.Names(), cobra.ShellCompDirectiveDefault),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := scenario.Load(append(args, defaultScenario)[0])
			if err != nil {
				return err
			}
			changes.applyTo(&s)
			_, err = runScenario(cmd.Context(), out, s, where, dir)
			return err
		},
	}
	changes.addTo(cmd, "fixes the workload and the fault schedule, but not the broker's timing (default: random)")
	addWhere(cmd, &where)
	addOut(cmd, &dir)
	addJSON(cmd, out)
	return cmd
}

// runScenario makes one run in front of the user. Its error is the exit status.
func runScenario(ctx context.Context, out *console, s scenario.Scenario, where servers.Where, dir string) (summary results.Summary, err error) {
	run, err := runner.New(ctx, s, where, cmp.Or(dir, results.FreshDir(s.Name)))
	if err != nil {
		return summary, err
	}
	plan := run.Plan
	out.printf("Running %s on %s (%s runtime), seed %d\n", words.Printable(plan.Name), plan.Host.Name, plan.Host.Runtime, *plan.Seed)
	for _, note := range plan.Notes {
		out.printf("Note: %s\n", note)
	}
	run.OnReady = func(server history.Server) { out.printf("Server: %s\n", server) }
	stop := showProgress(out, run)
	summary, err = run.Execute(ctx)
	stop()
	if err != nil {
		return summary, fmt.Errorf("%w\nWhat the run left is in %s", cmp.Or(context.Cause(ctx), err), run.Folder)
	}
	if !out.json {
		summary.Notes = slices.DeleteFunc(summary.Notes, func(note string) bool { return slices.Contains(plan.Notes, note) })
	}
	if err := showSummary(out, summary); err != nil {
		return summary, err
	}
	if ctx.Err() != nil {
		return summary, inconclusive
	}
	return summary, statusOfVerdict(summary.Verdict)
}

func showSummary(out *console, summary results.Summary) error {
	err := out.result(summary, func() { out.printf("\n%s", summary.Text()) })
	if summary.Folder != "" {
		out.printf("\nReport: %s\n", summary.Folder.Path(results.ReportFile))
	}
	return err
}
