package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/suite"
	"github.com/oncecheck/oncecheck/results"
)

func suiteCommand(out *console) *cobra.Command {
	var (
		changes overrides
		s       suite.Suite
		dir     string
	)
	cmd := &cobra.Command{
		Use:   "suite [PATTERN...]",
		Short: "Run many scenarios and seeds against their expected outcomes",
		Long: `Run scenarios under several seeds, and hold each run to the outcome that its
scenario expects. A pattern is a file, a bundled scenario, or a wildcard over the
bundled ones; with none, all that can use the runtime are run.

Exit status: 0 if every expectation held, 1 after a surprise, 3 if a run could
not be made or was inconclusive.`,
		Example:           "  checker suite 'sqs-*' --runtime builtin\n  checker suite rabbitmq-quorum my-scenario.yaml --seeds 10",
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
			return runSuite(cmd.Context(), out, s, dir)
		},
	}
	changes.addTo(cmd, "the first seed (default: the scenario's own, or else 1)")
	cmd.Flags().IntVar(&s.Seeds, "seeds", 1, "how many seeds to run each scenario with")
	cmd.Flags().IntVar(&s.Parallel, "parallel", defaultParallel, "how many runs to make at a time")
	addWhere(cmd, &s.Where)
	addOut(cmd, &dir)
	addJSON(cmd, out)
	return cmd
}

// runSuite runs a suite in front of the user. Its error is the exit status.
func runSuite(ctx context.Context, out *console, s suite.Suite, dir string) (err error) {
	if err := s.Validate(ctx); err != nil {
		return err
	}
	if s.Folder, err = results.NewFolder(cmp.Or(dir, results.FreshDir("suite"))); err != nil {
		return err
	}
	s.OnCase = func(c suite.Case) { showCase(out, c) }
	out.printf("Making %s, %d at a time\n", results.Plural(len(s.Scenarios)*s.Seeds, "run"), s.Parallel)
	return concludeSuite(out, s.Folder, s.Run(ctx))
}

func showCase(out *console, c suite.Case) {
	line := fmt.Sprintf("%-9s %s, seed %d", c.Status, c.Scenario, c.Seed)
	if c.Folder != "" {
		line += fmt.Sprintf(", on %s: %s", results.ServerText(c.Server), c.Verdict)
	}
	for _, kind := range slices.Sorted(maps.Keys(c.Anomalies)) {
		line += fmt.Sprintf(", %d %s", c.Anomalies[kind], kind)
	}
	out.printf("%s\n", results.Printable(line))
	details := slices.Clone(c.Problems)
	if c.Status != suite.Held && c.Folder != "" {
		details = append(details, c.Folder.Path(results.ReportFile))
	}
	for detail := range strings.Lines(strings.Join(details, "\n")) {
		out.printf("          %s\n", strings.TrimSpace(results.Printable(detail)))
	}
}

func concludeSuite(out *console, folder results.Folder, cases []suite.Case) error {
	tally := map[suite.Status]int{}
	for _, c := range cases {
		tally[c.Status]++
	}
	report := struct {
		Held      int          `json:"held"`
		Surprises int          `json:"surprises"`
		Undecided int          `json:"undecided"`
		Cases     []suite.Case `json:"cases"`
	}{tally[suite.Held], tally[suite.Surprise], tally[suite.Undecided], cases}
	if err := folder.Create("suite.json", func(w io.Writer) error { return results.WriteJSON(w, report) }); err != nil {
		return err
	}
	out.printf("\n%d of %s came out as expected; %s, %d undecided.\nResults: %s\n",
		report.Held, results.Plural(len(cases), "run"), results.Plural(report.Surprises, "surprise"), report.Undecided, folder)
	if err := out.result(report, func() {}); err != nil {
		return err
	}
	switch {
	case report.Surprises > 0:
		return failed
	case report.Undecided > 0:
		return inconclusive
	default:
		return passed
	}
}
