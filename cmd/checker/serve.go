package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/oncecheck/oncecheck/internal/simulator/standalone"
)

func serveCommand(out *console) *cobra.Command {
	var options standalone.Options
	cmd := &cobra.Command{
		Use:   "serve --broker sqs|servicebus",
		Short: "Keep the SQS or Service Bus simulator up for your own tests",
		Long: `Run a simulator of SQS or Service Bus on 127.0.0.1 until it is interrupted. It
is not the real service: it checks no credentials, and keeps its queues in memory.

Once clients can connect, it prints their variables as shell commands and closes
its standard output, so a script can wait for it and read them in one step.

Exit status: 0 when interrupted, 2 bad usage, 3 could not listen.`,
		Example: `  checker serve --broker sqs --port 4566 --queue orders --queue payments.fifo
  eval "$(checker serve --broker servicebus --queue orders &)"; npm test; kill $ONCECHECK_SERVE_PID`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Broker == "" {
				return usagef("say what to simulate: --broker sqs or --broker servicebus")
			}
			server, err := standalone.Listen(options)
			if errors.As(err, new(standalone.OptionError)) {
				return usageError{err}
			} else if err != nil {
				return err
			}
			defer server.Close()
			fmt.Fprintf(out.stderr, "A simulator of %s, not the real service, is listening on %s until it is interrupted.\n", server.Title, server.Address)
			if err := printVariables(out, server.Variables); err != nil {
				return err
			}
			defer context.AfterFunc(cmd.Context(), func() { server.Close() })()
			return server.Serve()
		},
	}
	addChoice(cmd, &options.Broker, "broker", []standalone.Broker{standalone.SQS, standalone.ServiceBus}, "what to simulate: sqs or servicebus")
	cmd.Flags().Var(parsedFlag[uint16]{&options.Port, "number", parsePort}, "port", "the port to listen on (default: any free one)")
	cmd.Flags().StringArrayVar(&options.Queues, "queue", nil, "make a queue of this `name` at the start; repeatable. On SQS, NAME.fifo is a FIFO queue")
	cmd.Flags().StringArrayVar(&options.SessionQueues, "session-queue", nil, "make a Service Bus queue of this `name` with sessions; repeatable")
	cmd.Flags().BoolVar(&options.NoCooldowns, "no-cooldowns", false, "allow a second purge, and reuse of a deleted name, without the minute's wait of SQS")
	addJSON(cmd, out)
	return cmd
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0, errors.New("a port is a number up to 65535")
	}
	return uint16(port), nil
}

// printVariables ends the standard output, which tells its reader that the server is ready.
func printVariables(out *console, variables []standalone.Variable) error {
	variables = append(variables, standalone.Variable{Name: "ONCECHECK_SERVE_PID", Value: strconv.Itoa(os.Getpid())})
	byName := map[string]string{}
	for _, v := range variables {
		byName[v.Name] = v.Value
	}
	err := out.result(byName, func() {
		for _, v := range variables {
			out.printf("export %s='%s'\n", v.Name, v.Value)
		}
	})
	return errors.Join(err, out.err, out.stdout.Close())
}
