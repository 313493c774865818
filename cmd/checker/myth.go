package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/internal/myth"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/results"
)

func mythCommand(out *console) *cobra.Command {
	var (
		argument myth.Argument
		dir      string
	)
	cmd := &cobra.Command{
		Use:   "myth",
		Short: "Measure why exactly-once delivery does not scale, and why exactly-once processing does",
		Long: `Put each step of the argument to the test with bundled scenarios, and write one
report with charts. A step whose server is missing is left out, and says how to
get it.

Exit status: 0 if every run kept its scenario's invariants, whether or not the
figures agree with the claims; 1 if one did not; 3 if a step could not be measured.`,
		Example: "  checker myth\n  checker myth --out myth",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if argument.Folder, err = results.NewFolder(cmp.Or(dir, results.FreshDir("myth"))); err != nil {
				return err
			}
			argument.OnStep = func(step results.MythStep) {
				kind := ""
				if step.Model {
					kind = " (a model in the simulator, not a measurement of AWS or Azure)"
				}
				out.printf("Step %d. %s%s\n", step.Number, step.Title, kind)
			}
			argument.OnOutcome = func(step results.MythStep) { out.printf("%s\n", step.Text()) }
			measured, err := argument.Measure(cmd.Context())
			if err != nil {
				return err
			}
			out.printf("Report: %s\n", argument.Folder.Path(results.ReportFile))
			if err := out.result(measured, func() {}); err != nil {
				return err
			}
			return statusOfVerdict(measured.Verdict())
		},
	}
	cmd.Flags().Uint64Var(&argument.Seed, "seed", 1, "the `number` that seeds every run")
	addChoice(cmd, &argument.Runtime, "runtime", []servers.Runtime{servers.Auto, servers.Docker, servers.Native, servers.Builtin},
		"where the real servers come from: auto, docker or native; builtin leaves their steps out")
	addOut(cmd, &dir)
	addJSON(cmd, out)
	return cmd
}
