package main

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/servers"
)

// parsedFlag is a flag whose text is read by a function.
type parsedFlag[T any] struct {
	into  *T
	kind  string
	parse func(string) (T, error)
}

func (f parsedFlag[T]) String() string { return "" }
func (f parsedFlag[T]) Type() string   { return f.kind }
func (f parsedFlag[T]) Set(text string) (err error) {
	*f.into, err = f.parse(text)
	return err
}

func addChoice[S ~string](cmd *cobra.Command, into *S, name string, valid []S, usage string) {
	parse := func(text string) (S, error) { return scenario.Choose(name, text, valid) }
	cmd.Flags().Var(parsedFlag[S]{into, "name", parse}, name, usage)
	words := make([]string, len(valid))
	for i, word := range valid {
		words[i] = string(word)
	}
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
}

func addDuration(cmd *cobra.Command, into *time.Duration, name, usage string) {
	parse := func(text string) (time.Duration, error) {
		d, err := scenario.ParseDuration(text)
		if err == nil && d == 0 {
			err = fmt.Errorf("the %s must be more than zero", name)
		}
		return d, err
	}
	cmd.Flags().Var(parsedFlag[time.Duration]{into, "time", parse}, name, usage)
}

func addNight(cmd *cobra.Command, into *string, usage string) {
	parse := func(text string) (string, error) {
		if _, err := time.Parse(time.DateOnly, text); err != nil {
			return "", fmt.Errorf("%q is not a date such as 2027-01-31", text)
		}
		return text, nil
	}
	cmd.Flags().Var(parsedFlag[string]{into, "date", parse}, "night", usage)
}

func addJSON(cmd *cobra.Command, out *console) {
	cmd.Flags().BoolVar(&out.json, "json", false, "print the result as JSON, alone on standard output")
}

func addOut(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVar(into, "out", "", "a new or empty `folder` for the results (default: one under results/runs)")
}

func addGuarantee(cmd *cobra.Command, into *history.Guarantee) {
	addChoice(cmd, into, "guarantee", history.Guarantees(), "judge by at-least-once, at-most-once or exactly-once")
}

func addWhere(cmd *cobra.Command, where *servers.Where) {
	addChoice(cmd, &where.Runtime, "runtime", append([]servers.Runtime{servers.Auto}, servers.Runtimes()...),
		"where the server comes from: auto, docker, native, builtin or external")
	cmd.Flags().StringVar(&where.Endpoint, "endpoint", "", "the `URL` of an external server")
}

// overrides are the flags that replace a scenario's own settings.
type overrides struct {
	seed      *uint64
	duration  time.Duration
	guarantee history.Guarantee
	server    string
	image     string
}

func (o *overrides) addTo(cmd *cobra.Command, seedUsage string) {
	parseSeed := func(text string) (*uint64, error) {
		seed, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%q is not a whole number from 0 up", text)
		}
		return &seed, nil
	}
	cmd.Flags().Var(parsedFlag[*uint64]{&o.seed, "number", parseSeed}, "seed", seedUsage)
	addDuration(cmd, &o.duration, "duration", "how long the load lasts, such as 30s")
	addGuarantee(cmd, &o.guarantee)
	cmd.Flags().StringVar(&o.server, "server", "", "the `name` of a server, where a broker has several (see checker doctor)")
	cmd.Flags().StringVar(&o.image, "image", "", "a container `image` to use in place of the pinned one")
}

func (o overrides) applyTo(s *scenario.Scenario) {
	s.Seed = cmp.Or(o.seed, s.Seed)
	s.Duration = cmp.Or(o.duration, s.Duration)
	s.Guarantee = cmp.Or(o.guarantee, s.Guarantee)
	s.Server.Name = cmp.Or(o.server, s.Server.Name)
	s.Server.Image = cmp.Or(o.image, s.Server.Image)
}

const (
	maxSeeds        = 100_000
	maxParallel     = 256
	defaultParallel = 2
)

func checkCount(flag string, value, most int) error {
	if value < 1 || value > most {
		return usagef("--%s takes 1 to %d, not %d", flag, most, value)
	}
	return nil
}
