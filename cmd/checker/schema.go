package main

import (
	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/results"
)

func schemaCommand(out *console) *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of scenario files, for an editor",
		Long: `Print the JSON Schema of scenario files. An editor that uses the YAML language
server completes and checks a file that begins with this line:

  # yaml-language-server: $schema=scenario.schema.json`,
		Example:           "  checker schema > scenario.schema.json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(*cobra.Command, []string) error { return results.WriteJSON(out, scenario.Schema()) },
	}
}
