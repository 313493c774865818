package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
)

func listCommand(out *console) *cobra.Command {
	type entry struct {
		Name        string            `json:"name"`
		Broker      string            `json:"broker"`
		Runtimes    []servers.Runtime `json:"runtimes"`
		Expect      checkers.Verdict  `json:"expect"`
		Why         string            `json:"why"`
		Description string            `json:"description"`
	}
	cmd := &cobra.Command{
		Use:               "list",
		Short:             "List the bundled scenarios",
		Example:           "  checker list\n  checker list --json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			var entries []entry
			for _, name := range scenario.Names() {
				s, err := scenario.Load(name)
				if err != nil {
					return err
				}
				entries = append(entries, entry{s.Name, s.Broker, s.Runtimes, s.Expect.Verdict, s.Expect.Why, s.Description})
			}
			return out.result(entries, func() {
				out.table(func(w io.Writer) {
					fmt.Fprintln(w, "SCENARIO\tEXPECTS\tRUNTIMES\tWHAT IT RUNS")
					for _, e := range entries {
						fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", e.Name, e.Expect, strings.Trim(fmt.Sprint(e.Runtimes), "[]"), e.Description)
					}
				})
			})
		},
	}
	addJSON(cmd, out)
	return cmd
}
