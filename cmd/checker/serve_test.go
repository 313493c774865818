//go:build unix

package main

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

// serve starts a simulator and returns its variables. At the end of the test it
// must leave quietly when it is interrupted.
func serve(t *testing.T, args ...string) (variables map[string]string) {
	t.Helper()
	cmd := exec.Command("checker", append([]string{"serve", "--json"}, args...)...) // It outlives the test's context.
	var said strings.Builder
	cmd.Stderr = &said
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() {
		must(t, cmd.Process.Signal(syscall.SIGINT))
		if err := cmd.Wait(); err != nil || !strings.Contains(said.String(), "not the real service, is listening on 127.0.0.1:") {
			t.Errorf("it ended with %v, and said: %s", err, &said)
		}
	})
	printed, err := io.ReadAll(stdout)
	must(t, err)
	must(t, json.Unmarshal(printed, &variables))
	return variables
}

func TestServeSQS(t *testing.T) {
	t.Parallel()
	env := serve(t, "--broker", "sqs", "--queue", "a.fifo", "--queue", "b", "--no-cooldowns")
	client := sqs.New(sqs.Options{
		Region: env["AWS_REGION"], BaseEndpoint: new(env["AWS_ENDPOINT_URL_SQS"]),
		Credentials: credentials.NewStaticCredentialsProvider(env["AWS_ACCESS_KEY_ID"], env["AWS_SECRET_ACCESS_KEY"], ""),
	})
	listed, err := client.ListQueues(t.Context(), nil)
	must(t, err)
	if len(listed.QueueUrls) != 2 || listed.QueueUrls[0] != env["QUEUE_URL"] || env["QUEUE_NAME"] != "a.fifo" {
		t.Errorf("the queues are %q, and the variables %q", listed.QueueUrls, env)
	}
	for range 2 {
		_, err = client.SendMessage(t.Context(), &sqs.SendMessageInput{
			QueueUrl: new(env["QUEUE_URL"]), MessageBody: new("m"), MessageGroupId: new("g"), MessageDeduplicationId: new("d"),
		})
		must(t, err)
		_, err = client.PurgeQueue(t.Context(), &sqs.PurgeQueueInput{QueueUrl: new(env["QUEUE_URL"])})
		must(t, err)
	}
}

func TestServeServiceBus(t *testing.T) {
	t.Parallel()
	env := serve(t, "--broker", "servicebus", "--queue", "plain", "--session-queue", "Ordered")
	client, err := azservicebus.NewClientFromConnectionString(env["SERVICEBUS_CONNECTION_STRING"], nil)
	must(t, err)
	defer client.Close(t.Context())
	sender, err := client.NewSender("Ordered", nil)
	must(t, err)
	must(t, sender.SendMessage(t.Context(), &azservicebus.Message{SessionID: new("s")}, nil))
	session, err := client.AcceptNextSessionForQueue(t.Context(), "Ordered", nil)
	must(t, err)
	if session.SessionID() != "s" {
		t.Errorf("got the session %q", session.SessionID())
	}

	address, _, _ := strings.Cut(strings.TrimPrefix(env["SERVICEBUS_CONNECTION_STRING"], "Endpoint=sb://"), ";")
	reply, err := http.Get("http://" + address + "/" + env["QUEUE_NAME"])
	must(t, err)
	defer reply.Body.Close()
	if description, _ := io.ReadAll(reply.Body); !strings.Contains(string(description), "<RequiresSession>false") {
		t.Errorf("the first queue is described as %s", description)
	}
}

func TestServeInAShell(t *testing.T) {
	t.Parallel()
	shell := exec.CommandContext(t.Context(), "sh", "-c",
		`eval "$(checker serve --broker servicebus --queue q &)"; printenv SERVICEBUS_CONNECTION_STRING; kill $ONCECHECK_SERVE_PID`)
	shell.Env = os.Environ()
	// The server holds the pipe until it has ended.
	output, err := shell.CombinedOutput()
	if err != nil || !strings.HasSuffix(string(output), ";UseDevelopmentEmulator=true\n") {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestServeRefusals(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	port := strconv.Itoa(taken.Addr().(*net.TCPAddr).Port)
	for _, test := range []struct {
		args   string
		status status
		says   string
	}{
		{"", badUsage, "--broker sqs or --broker servicebus"},
		{"--broker rabbitmq", badUsage, "servicebus"},
		{"--broker sqs --port 65536", badUsage, "up to 65535"},
		{"--broker sqs --port " + port, inconclusive, "port " + port + " is in use"},
		{"--broker sqs --queue a'b", badUsage, `--queue "a'b": QueueName must be`},
		{"--broker sqs --session-queue a", badUsage, "SQS has no sessions"},
		{"--broker servicebus --queue a'b", badUsage, "not a valid queue name"},
		{"--broker servicebus --queue a --session-queue A", badUsage, "already exists"},
		{"--broker servicebus --no-cooldowns", badUsage, "is for SQS"},
	} {
		cmd, output := checker(t, append([]string{"serve"}, strings.Fields(test.args)...)...)
		if expectExit(t, cmd, test.status, output); !strings.Contains(output.String(), test.says) || strings.Contains(output.String(), "export") {
			t.Errorf("%s: got %q, want %q", test.args, output, test.says)
		}
	}
}
