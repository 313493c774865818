package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/internal/services/catalog"
)

func doctorCommand(out *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "doctor",
		Short:             "Show which servers this machine can run, and how to get the others",
		Example:           "  checker doctor",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			survey := catalog.Survey(cmd.Context())
			return out.result(survey, func() {
				out.table(func(w io.Writer) {
					fmt.Fprintln(w, "BROKER\tRUNTIME\tSERVER\tPRESENT\tDETAIL")
					for _, a := range survey {
						present := "no"
						if a.Present {
							present = "yes"
						}
						fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", a.Broker, a.Runtime, a.Name, present, a.Detail)
					}
				})
			})
		},
	}
	addJSON(cmd, out)
	return cmd
}
