package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/verify"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results"
)

func verifyCommand(out *console) *cobra.Command {
	var (
		changes     overrides
		options     verify.Options
		broker, dir string
		parallel    int
	)
	cmd := &cobra.Command{
		Use:   "verify [FILE] [-- COMMAND...]",
		Short: "Test whether your own consumer processes each message exactly once",
		Long: `Run your consumer, unmodified, learn its steps from a canary message, and try a
kill, SIGTERM, a cut, an error and a stall at each. Then judge its effects.

It finds the broker in its environment:
  sqs         AWS_ENDPOINT_URL_SQS and QUEUE_URL
  rabbitmq    AMQP_URL and QUEUE_NAME
  servicebus  SERVICEBUS_CONNECTION_STRING and QUEUE_NAME
Each message is JSON with an "id", and a POST to EFFECT_URL that holds the id is
one effect, unless it repeats an Idempotency-Key. A FILE describes your own
messages, variables and effects; checker init --verify writes one to begin from.`,
		Example: `  checker verify --broker sqs -- python3 consumer.py
  checker verify orders.yaml --fail-fast
  checker verify orders.yaml --case kill@before-ack`,
		Args: func(cmd *cobra.Command, args []string) error {
			if files, _ := splitAtDash(cmd, args); len(files) > 1 {
				return fmt.Errorf("put -- before the consumer's command, as in: checker verify --broker sqs -- %s", strings.Join(files, " "))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			spec := verify.Defaults()
			files, command := splitAtDash(cmd, args)
			if len(files) > 0 {
				if spec, err = verify.Load(files[0]); err != nil {
					return err
				}
			}
			if len(command) > 0 {
				spec.UseCommand(command)
			}
			if cmd.Flags().Changed("parallel") {
				if err := checkCount("parallel", parallel, verify.MaxParallel); err != nil {
					return err
				}
				spec.Sweep.Parallel = parallel
			}
			spec.Broker, spec.Seed, spec.Guarantee = cmp.Or(broker, spec.Broker), cmp.Or(changes.seed, spec.Seed), cmp.Or(changes.guarantee, spec.Guarantee)
			spec.Server.Name, spec.Server.Image = cmp.Or(changes.server, spec.Server.Name), cmp.Or(changes.image, spec.Server.Image)
			spec.Sweep.Chaos = cmp.Or(changes.duration, spec.Sweep.Chaos)
			return runVerification(cmd.Context(), out, spec, options, dir)
		},
	}
	addChoice(cmd, &broker, "broker", verify.Brokers(), "the consumer's broker: "+strings.Join(verify.Brokers(), ", "))
	changes.addTo(cmd, "fixes the faults of the chaos case (default: random)")
	cmd.Flags().Lookup("duration").Usage = "how long the chaos case lasts, such as 30s"
	cmd.Flags().IntVar(&parallel, "parallel", 0, "how many cases run at once (default: 8 for each processor, up to 32)")
	addSweepOptions(cmd, &options)
	addWhere(cmd, &options.Where)
	addOut(cmd, &dir)
	addJSON(cmd, out)
	return cmd
}

func splitAtDash(cmd *cobra.Command, args []string) (before, after []string) {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

func addSweepOptions(cmd *cobra.Command, options *verify.Options) {
	cmd.Flags().StringSliceVar(&options.Cases, "case", nil, "run only the cases with this `name`, fault or pattern")
	cmd.Flags().BoolVar(&options.FailFast, "fail-fast", false, "stop at the first case that fails")
	cmd.Flags().BoolVar(&options.Quick, "quick", false, "leave out the cases that need long waits")
	cmd.Flags().BoolVar(&options.Strict, "strict", false, "fail on advisories too")
	cmd.Flags().BoolVar(&options.NoFence, "no-fence", false, "let the consumer reach any server, real ones included")
	cmd.Flags().StringSliceVar(&options.ExistingStores, "existing-store", nil, "let the consumer double its effects in the store of this `name`, which holds your own data")
	cmd.Flags().StringVar(&options.ExistingDatabase, "existing-database", "",
		"let the consumer double its effects in your own `database`: a postgres:// URL or an SQLite file")
}

// runVerification tests a consumer in front of the user. Its error is the exit status.
func runVerification(ctx context.Context, out *console, spec verify.Spec, options verify.Options, dir string) error {
	run, err := verify.Prepare(ctx, spec, options)
	if err != nil {
		return err
	}
	folder, err := results.NewFolder(cmp.Or(dir, results.FreshDir(run.Name)))
	if err != nil {
		return err
	}
	out.printf("Verifying a consumer of %s on %s (%s runtime), seed %d\n", run.Broker, run.Host.Name, run.Host.Runtime, *run.Seed)
	told := slices.Clone(run.Notes)
	for _, note := range told {
		out.printf("Note: %s\n", note)
	}
	showCases(out, run)
	v, err := run.Execute(ctx, folder)
	out.redraw("")
	if err != nil {
		return fmt.Errorf("%w\nWhat the run left is in %s", cmp.Or(context.Cause(ctx), err), folder)
	}
	if !out.json {
		v.Notes = slices.DeleteFunc(v.Notes, func(note string) bool { return slices.Contains(told, note) })
	}
	return showVerification(out, v)
}

// showCases reports on the sweep: its first failures and long waits at once, and its progress on
// a live line or else every few seconds.
func showCases(out *console, run *verify.Run) {
	const plainEvery, firstFailures = 10 * time.Second, 3
	var total, done, failed int
	printed := time.Now()
	run.OnPlan = func(server history.Server, steps, cases, parallel int) {
		total, printed = cases, time.Now()
		out.printf("Server: %s\nThe canary passed and showed %s. Running %s, %d at a time.\n",
			server, words.Count(steps, "step"), words.Count(cases, "case"), parallel)
	}
	waits := 0
	run.OnWait = func(caseName, why string) {
		if waits++; waits <= firstFailures {
			out.printf("  %s: %s\n", caseName, why)
		}
	}
	run.OnCase = func(c sweep.Case) {
		if done++; c.Outcome == sweep.Failed {
			if failed++; failed <= firstFailures {
				out.printf("  %s: %s\n", c.Name, results.OutcomeInWords(c))
			}
		}
		line := fmt.Sprintf("  %d of %d cases done, %d failed", done, total, failed)
		if out.width() > 0 {
			out.redraw(line)
		} else if time.Since(printed) > plainEvery {
			out.printf("%s\n", line)
			printed = time.Now()
		}
	}
}

func showVerification(out *console, v results.Verification) error {
	if out.json && len(v.Sweep.Cases) == 0 { // Whoever watches must still learn which link is broken.
		out.printf("\n%s", v.Text())
	}
	if err := out.result(v, func() { out.printf("\n%s", v.Text()) }); err != nil {
		return err
	}
	if v.Folder != "" {
		out.printf("\nReport: %s\n", v.Folder.Path(results.ReportFile))
	}
	return statusOfVerdict(v.Verdict)
}

// openSweep opens a stored run or history if it is a consumer's test. Whatever is
// wrong with any other is for its own reader to say.
func openSweep(path string) (_ history.Reader, isSweep bool) {
	source, err := results.Open(path)
	return source, err == nil && source.Header().Sweep != nil
}

func checkVerification(out *console, v results.Verification, dir string) (err error) {
	out.printf("Checked %s: a consumer's test on %s\n", v.Path, v.Server)
	if dir != "" {
		if v.Folder, err = results.NewFolder(dir); err != nil {
			return err
		}
		if err := v.Folder.SaveVerification(v); err != nil {
			return err
		}
	}
	return showVerification(out, v)
}

func replayVerification(ctx context.Context, out *console, run results.Folder, command []string, stored history.Header, guarantee history.Guarantee, options verify.Options, dir string) error {
	spec, err := verify.Recall(run, command...)
	if err != nil {
		return err
	}
	spec.Guarantee = cmp.Or(guarantee, spec.Guarantee)
	if options.Where == (servers.Where{}) {
		options.Runtime = servers.Runtime(stored.Server.Runtime)
	}
	return runVerification(ctx, out, spec, options, dir)
}
