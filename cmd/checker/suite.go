package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/suite"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results"
)

func suiteCommand(out *console) *cobra.Command {
	var (
		changes  overrides
		s        suite.Suite
		noShrink bool
		dir      string
	)
	cmd := &cobra.Command{
		Use:   "suite [PATTERN...]",
		Short: "Run many scenarios, settings and seeds against their expected outcomes",
		Long: `Run scenarios under several settings and seeds, and hold each run to the outcome
that its scenario expects. A pattern is a file, a bundled scenario, or a wildcard
over the bundled ones; with none, all that can use the runtime are run.

A suite that was interrupted, killed or out of time goes on where it stopped if
it is given again with the same --out folder.

Exit status: 0 if every expectation held, 1 after a surprise, 3 if a run was
inconclusive, could not be made or was not run.`,
		Example: `  checker suite 'sqs-*' --runtime builtin
  checker suite rabbitmq-quorum my-scenario.yaml --seeds 10 --budget 30m
  checker suite sqs-standard --matrix queue.lease=1s,2s --matrix consumers.count=1,4
  checker suite --runtime docker --shard 2/4 --out shard-2`,
		ValidArgsFunction: cobra.FixedCompletions(scenario.Names(), cobra.ShellCompDirectiveDefault),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := cmp.Or(checkCount("seeds", s.Seeds, maxSeeds), checkCount("parallel", s.Parallel, maxParallel)); err != nil {
				return err
			}
			if s.Where.Endpoint != "" {
				s.Where.Runtime = cmp.Or(s.Where.Runtime, servers.External)
			}
			if s.Scenarios, err = suite.Select(args, cmp.Or(s.Where.Runtime, servers.Auto)); err != nil {
				return err
			}
			for i := range s.Scenarios {
				changes.applyTo(&s.Scenarios[i])
			}
			s.Shrink = !noShrink
			return runSuite(cmd.Context(), out, s, dir)
		},
	}
	changes.addTo(cmd, "the first seed (default: the scenario's own, or else 1)")
	addAxis := func(text string) ([][]scenario.Setting, error) {
		axis, err := scenario.ParseAxis(text)
		return append(s.Matrix, axis), err
	}
	flags := cmd.Flags()
	flags.Var(parsedFlag[[][]scenario.Setting]{&s.Matrix, "key=values", addAxis}, "matrix", "run with each of these values, as in queue.lease=1s,2s; several flags multiply")
	flags.IntVar(&s.Seeds, "seeds", 1, "how many seeds to run each scenario with")
	flags.IntVar(&s.Parallel, "parallel", defaultParallel, "how many runs to make at a time")
	flags.Var(parsedFlag[results.Shard]{&s.Shard, "i/n", parseShard}, "shard", "run only the i-th of n even parts, counted from 1")
	flags.BoolVar(&noShrink, "no-shrink", false, "do not shrink the surprises")
	flags.StringVar(&dir, "out", "", "a new or empty `folder`, or that of this suite to resume it (default: one under results/runs)")
	addDuration(cmd, &s.Budget, "budget", "how long to take at most, shrinking included (default: no limit)")
	addNight(cmd, &s.Night, "the date that the suite counts under in reports (default: today, in UTC)")
	addWhere(cmd, &s.Where)
	addJSON(cmd, out)
	return cmd
}

func parseShard(text string) (shard results.Shard, _ error) {
	index, count, _ := strings.Cut(text, "/")
	// What is not a number comes out as one that is not valid.
	shard.Index, _ = strconv.Atoi(index)
	shard.Count, _ = strconv.Atoi(count)
	if !shard.Valid() {
		return shard, fmt.Errorf("write it as i/n, such as 2/4, with i from 1 to n and n at most %d", results.MostShards)
	}
	return shard, nil
}

// runSuite runs a suite in front of the user. Its error is the exit status.
func runSuite(ctx context.Context, out *console, s suite.Suite, dir string) error {
	s.Folder = results.Folder(cmp.Or(dir, results.FreshDir("suite")))
	s.Report = func(text string) { out.printf("%s", text) }
	record, err := s.Run(ctx)
	if err != nil {
		return err
	}
	index := results.IndexOfShard(record)
	out.printf("\n%s", index.Text())
	if record.NotRun > 0 {
		out.printf("To go on, give the same command with --out %s\n", words.ShellWord(string(s.Folder)))
	}
	return concludeIndex(out, s.Folder, index, record)
}

// concludeIndex says where an index is, and prints the JSON if that was asked
// for. Its error is the exit status.
func concludeIndex(out *console, folder results.Folder, index results.Index, asJSON any) error {
	out.printf("Index: %s\n", folder.Path(results.IndexPageFile))
	if err := out.result(asJSON, func() {}); err != nil {
		return err
	}
	return statusOfVerdict(index.Verdict())
}
