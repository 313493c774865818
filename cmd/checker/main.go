// Command checker runs message brokers under faults and judges what they deliver.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/internal/secret"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/version"
)

func main() { os.Exit(int(execute())) }

func rootCommand(out *console) *cobra.Command {
	root := &cobra.Command{
		Use:   "checker",
		Short: "Oncecheck: find lost and duplicated messages in a consumer or a broker under faults",
		Long: `Oncecheck sends uniquely tagged messages through a broker while it injects
faults, then judges what was delivered and explains each loss and duplicate.

Exit status: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive or could not run.`,
		Example:       "  checker verify --broker sqs -- python3 consumer.py\n  checker run\n  checker list\n  checker run rabbitmq-quorum --seed 7",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		interruptible(runCommand(out)), interruptible(replayCommand(out)), interruptible(shrinkCommand(out)), interruptible(suiteCommand(out)),
		interruptible(verifyCommand(out)), interruptible(mythCommand(out)), interruptible(serveCommand(out)),
		checkCommand(out), compareCommand(out), reportCommand(out),
		listCommand(out), initCommand(out), schemaCommand(out), doctorCommand(out), versionCommand(out),
	)
	return root
}

func execute() status {
	// A closed output pipe must not end the program before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	out := newConsole(os.Stdout, os.Stderr)

	root := rootCommand(out)
	// Whatever goes wrong before a command begins is a mistake in its usage.
	begun := false
	root.PersistentPreRun = func(*cobra.Command, []string) { begun = true }
	command, err := root.ExecuteContextC(servers.WithProgress(context.Background(), func(line string) { out.printf("%s\n", line) }))
	if err != nil && !begun {
		err = usagef("%w\nSee '%s --help'.", err, command.CommandPath())
	}
	if out.err != nil {
		err = fmt.Errorf("write the output: %w", out.err)
	}
	if err == nil {
		return passed
	}
	if verdict, ok := errors.AsType[status](err); ok {
		return verdict
	}
	fmt.Fprintln(os.Stderr, "checker:", secret.Hide(err.Error()))
	return statusOfError(err)
}

var errInterrupted = errors.New("interrupted")

// interruptible makes a signal end the command's context instead of the program,
// so that it can clean up. Only a second Ctrl-C ends the program at once: tools
// that stop a job often send their signal twice.
func interruptible(cmd *cobra.Command) *cobra.Command {
	cmd.PreRun = func(*cobra.Command, []string) {
		ctx, cancel := context.WithCancelCause(cmd.Context())
		cmd.SetContext(ctx)
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		go func() {
			<-signals
			signal.Reset(os.Interrupt)
			cancel(errInterrupted)
		}()
	}
	return cmd
}
