package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/version"
)

func versionCommand(out *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Print the version, and those of the file formats",
		Example:           "  checker version",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			info := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				History  int    `json:"history_format"`
				Scenario int    `json:"scenario_format"`
			}{version.String(), runtime.Version(), history.Version, scenario.Version}
			return out.result(info, func() {
				out.printf("Oncecheck %s (%s), history format %d, scenario format %d\n", info.Version, info.Go, info.History, info.Scenario)
			})
		},
	}
	addJSON(cmd, out)
	return cmd
}
