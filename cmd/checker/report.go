package main

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/results"
)

func reportCommand(out *console) *cobra.Command {
	var night, dir string
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Merge shards, and write an index with trends over stored runs",
		Long: `Search folders for suites and runs, merge the shards of the latest night, name any
that is missing, and write an index: a grid of brokers and guarantees, trends over
the nights, and every run. It reads only summaries, and changes nothing it reads.

Exit status: 0 if every expectation of that night's suites held, 1 after a surprise,
3 if a shard or a verdict of theirs is missing, or any run has no summary that can be read.`,
		Example: "  checker report results/runs\n  checker report shard-1 shard-2 shard-3 shard-4 --out merged",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			stored, err := results.Collect(args)
			if err != nil {
				return usageError{err}
			}
			folder, err := results.NewFolder(cmp.Or(dir, results.FreshDir("index")))
			if err != nil {
				return err
			}
			index := stored.Index(night)
			asJSON := func(w io.Writer) error { return results.WriteJSON(w, index) }
			if err := cmp.Or(folder.Create(results.IndexFile, asJSON), folder.SaveIndex(index)); err != nil {
				return err
			}
			for _, c := range index.Troubles() {
				out.printf("%s", c.Text())
			}
			out.printf("%s", index.Text())
			return concludeIndex(out, folder, index, index)
		},
	}
	addNight(cmd, &night, "the date whose suites to merge and judge (default: the latest found)")
	addOut(cmd, &dir)
	addJSON(cmd, out)
	return cmd
}
