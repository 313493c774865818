package main

import (
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/results"
)

func checkCommand(out *console) *cobra.Command {
	var (
		guarantee    history.Guarantee
		message, dir string
	)
	cmd := &cobra.Command{
		Use:   "check RUN|HISTORY",
		Short: "Judge a stored run or a history file",
		Long: `Judge a run folder, a history in Oncecheck's format (.jsonl or .jsonl.zst), or
a Jepsen queue history (.edn). What it reads is left as it is.`,
		Example: `  checker check results/runs/RUN --guarantee exactly-once
  checker check results/runs/RUN --message 42
  checker check history.edn --out judged`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("message") {
				if dir != "" {
					return usagef("--message prints a story and writes no report: leave out --out")
				}
				return tell(out, args[0], guarantee, message)
			}
			summary, err := results.Judge(args[0], guarantee)
			if err != nil {
				return usageError{err}
			}
			if summary.Sweep != nil {
				return checkVerification(out, results.Verification{Summary: summary}, dir)
			}
			out.printf("Checked %s: a history of %s\n", args[0], summary.Server)
			if dir != "" {
				if summary.Folder, err = results.NewFolder(dir); err != nil {
					return err
				}
				if err := summary.Folder.Save(summary); err != nil {
					return err
				}
			}
			if err := showSummary(out, summary); err != nil {
				return err
			}
			return statusOfVerdict(summary.Verdict)
		},
	}
	addGuarantee(cmd, &guarantee)
	cmd.Flags().StringVar(&message, "message", "", "print the story of the message with this `id`, and exit 0")
	cmd.Flags().StringVar(&dir, "out", "", "write the summary and the report to this new or empty `folder`")
	addJSON(cmd, out)
	return cmd
}

func tell(out *console, path string, guarantee history.Guarantee, message string) error {
	source, err := results.Open(path)
	if err != nil {
		return usageError{err}
	}
	story, findings, err := judge.Tell(source, guarantee, message)
	if errors.Is(err, checkers.ErrNoSuchMessage) {
		// An imported string keeps its quotes, which a shell strips.
		if quoted, with, again := judge.Tell(source, guarantee, strconv.Quote(message)); again == nil {
			story, findings, err = quoted, with, nil
		}
	}
	if err != nil {
		return usageError{err}
	}
	told := struct {
		checkers.Story
		Findings []checkers.Finding `json:"findings"`
	}{story, findings}
	return out.result(told, func() { out.printf("%s", results.StoryText(story, findings)) })
}
