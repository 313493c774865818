package main

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/suite"
	"github.com/oncecheck/oncecheck/internal/verify"
	"github.com/oncecheck/oncecheck/results"
)

func replayCommand(out *console) *cobra.Command {
	var (
		guarantee history.Guarantee
		where     servers.Where
		dir       string
		times     int
		options   verify.Options
	)
	cmd := &cobra.Command{
		Use:   "replay RUN [-- COMMAND...]",
		Short: "Run a stored run's workload and fault schedule again",
		Long: `Run a stored run's workload and fault schedule again, in the same runtime, into a
new folder, and say whether it reproduced the stored verdict and the causes of
its failure. The broker's own timing differs each time, so it may not.

With --times, it counts the replays that do, and exits as a suite does.

A run of checker verify starts its stored command again, for a whole sweep and a
verdict of its own; --case picks cases.
Values that may be secret were not stored. They are read from your own file, and
a command that had some and came after -- has to be given there again.`,
		Example: "  checker replay results/runs/RUN\n  checker replay results/runs/RUN --times 10\n  checker replay results/runs/RUN --case kill@before-ack",
		Args: func(cmd *cobra.Command, args []string) error {
			runs, _ := splitAtDash(cmd, args)
			if len(runs) == 0 { // A folder whose name begins with a dash.
				runs = args
			}
			return cobra.ExactArgs(1)(cmd, runs)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			command := args[1:]
			if source, isSweep := openSweep(args[0]); isSweep {
				if times != 1 {
					return usagef("--times is for scenarios; a consumer's test is replayed once")
				}
				options.Where = where
				return replayVerification(cmd.Context(), out, results.Folder(args[0]), command, source.Header(), guarantee, options, dir)
			}
			if !reflect.ValueOf(options).IsZero() {
				return usagef("--case, --fail-fast, --quick, --strict, --no-fence and --existing-* are for the runs of checker verify, and %s is none", args[0])
			}
			if len(command) > 0 {
				return usagef("a command after -- is for the runs of checker verify, and %s is none", args[0])
			}
			s, err := recall(args[0], &where)
			if err != nil {
				return err
			}
			s.Guarantee = cmp.Or(guarantee, s.Guarantee)
			stored, err := results.Judge(args[0], s.Guarantee)
			if err != nil {
				return usageError{err}
			}
			s.Expect = scenario.Expect{Outcome: scenario.OutcomeOf(stored.Result), DeadLetters: s.Expect.DeadLetters}
			if err := checkCount("times", times, maxSeeds); err != nil {
				return err
			}
			if times > 1 {
				repeats := suite.Suite{Scenarios: slices.Repeat([]scenario.Scenario{s}, times), Where: where, Seeds: 1, Parallel: defaultParallel}
				return runSuite(cmd.Context(), out, repeats, dir)
			}

			summary, err := runScenario(cmd.Context(), out, s, where, dir)
			if summary.Expected != nil && len(summary.Expected.Surprises) > 0 {
				out.printf("This did not reproduce the stored run: %s.\n", strings.Join(summary.Expected.Surprises, "; "))
			} else if summary.Expected != nil {
				out.printf("This reproduced the stored run.\n")
			}
			return err
		},
	}
	cmd.Flags().IntVar(&times, "times", 1, "how many replays to make")
	addSweepOptions(cmd, &options)
	addGuarantee(cmd, &guarantee)
	addWhere(cmd, &where)
	addOut(cmd, &dir)
	addJSON(cmd, out)
	return cmd
}

// recall reads a stored run, and takes its runtime unless the user chose one.
func recall(dir string, where *servers.Where) (scenario.Scenario, error) {
	if _, isSweep := openSweep(dir); isSweep {
		return scenario.Scenario{}, usagef("%s is a run of checker verify, whose cases have one fault each: repeat one with checker replay --case", dir)
	}
	s, runtime, err := runner.Recall(results.Folder(dir))
	if err != nil {
		return s, usageError{err}
	}
	if *where == (servers.Where{}) {
		where.Runtime = runtime
	}
	return s, nil
}
