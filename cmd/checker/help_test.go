package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/scenario"
)

// printed runs a command that should succeed, and returns its standard output.
func printed(t *testing.T, args ...string) string {
	t.Helper()
	cmd, output := checker(t, args...)
	cmd.Stderr = nil
	expectExit(t, cmd, passed, output)
	return output.String()
}

// completions returns what a shell is offered for the last of the words.
func completions(t *testing.T, words ...string) (offers []string) {
	t.Helper()
	for line := range strings.Lines(printed(t, append([]string{"__completeNoDesc"}, words...)...)) {
		if !strings.HasPrefix(line, ":") {
			offers = append(offers, strings.TrimSpace(line))
		}
	}
	return offers
}

func TestEveryCommandsHelpHasAnExampleWithFlagsThatExist(t *testing.T) {
	t.Parallel()
	commands := completions(t, "")
	if !slices.Contains(commands, "run") {
		t.Fatalf("the commands are %q", commands)
	}
	for _, command := range commands {
		if command == "help" || command == "completion" {
			continue // Cobra's own.
		}
		_, rest, _ := strings.Cut(printed(t, command, "--help"), "\nExamples:\n")
		examples, flags, _ := strings.Cut(rest, "\nFlags:\n")
		calls := regexp.MustCompile(`checker `+command+`\b[^&|;#\n]*`).FindAllString(examples, -1)
		if len(calls) == 0 {
			t.Errorf("checker %s --help has no example", command)
		}
		for _, call := range calls {
			own, _, _ := strings.Cut(call, " -- ")
			for _, flag := range regexp.MustCompile(` --[a-z-]+`).FindAllString(own, -1) {
				if !strings.Contains(flags, flag+" ") {
					t.Errorf("%q uses%s, which the command lacks", call, flag)
				}
			}
		}
	}
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string][]string{
		"sh":                 {"shrink"},
		"run ":               scenario.Names(),
		"suite ":             scenario.Names(),
		"run --gu":           {"--guarantee"},
		"run --runtime ":     {"auto", "builtin", "docker", "external", "native"},
		"check --guarantee ": {"at-least-once", "at-most-once", "exactly-once"},
	} {
		if got := completions(t, strings.Split(typed, " ")...); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
			t.Errorf("after %q: %q, want %q", typed, got, want)
		}
	}
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		if !strings.Contains(printed(t, "completion", shell), "__complete") {
			t.Errorf("the script for %s does not ask the program", shell)
		}
	}
}
