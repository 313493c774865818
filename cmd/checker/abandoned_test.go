package main

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/simulator/sqsapi"
)

// machine is where runs against one external server keep their claims.
type machine struct{ endpoint, home string }

func newMachine(t *testing.T, endpoint string) machine { return machine{endpoint, t.TempDir()} }

// command prepares a run or a verify of a file with this text.
func (m machine) command(t *testing.T, verb, text string) (cmd *exec.Cmd, output func() string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file.yaml")
	must(t, os.WriteFile(file, []byte(text), 0o600))
	cmd, printed := checker(t, verb, file, "--endpoint", m.endpoint)
	cmd.Env = append(cmd.Env, "HOME="+m.home, "XDG_CACHE_HOME="+m.home)
	return cmd, printed.String
}

// begin starts a command, and returns once it has come as far as ready says. kill
// ends it with SIGKILL.
func (m machine) begin(t *testing.T, verb, text string, ready func() bool) (kill func()) {
	t.Helper()
	cmd, output := m.command(t, verb, text)
	must(t, cmd.Start())
	kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	t.Cleanup(kill)
	for deadline := time.Now().Add(time.Minute); !ready(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			kill()
			t.Fatalf("it did not get far enough:\n%s", output())
		}
	}
	return kill
}

// removals makes a short run, and returns the commands that it gives.
func (m machine) removals(t *testing.T, broker string) string {
	t.Helper()
	cmd, output := m.command(t, "run", "duration: 300ms\nbroker: "+broker)
	if err := cmd.Run(); err != nil {
		t.Fatalf("%v\n%s", err, output())
	}
	return removalsIn(output())
}

func removalsIn(output string) string {
	_, commands, _ := strings.Cut(output, "run with your credentials: ")
	commands, _, _ = strings.Cut(commands, "\n")
	return commands
}

// runQueues lists a mock's queues, but for those of probes.
func runQueues(mock servicestest.Mock) (names []string) {
	for _, name := range mock.QueueNames() {
		if !strings.Contains(name, "probe") && !strings.Contains(name, "/") {
			names = append(names, name)
		}
	}
	return names
}

func TestTheQueuesOfAKilledRunOnSQSAreNamed(t *testing.T) {
	t.Parallel()
	const broker = "sqs\nqueue: {lease: 1s}"
	mock := servicestest.MockSQS(t, simulator.Options{}, sqsapi.WithoutCooldowns())
	here, elsewhere := newMachine(t, mock.Endpoint), newMachine(t, mock.Endpoint)
	kill := here.begin(t, "run", "broker: sqs\nduration: 5m\nproducers: {rate: 1}\nqueue: {dead_letters: true}", func() bool { return len(runQueues(mock)) == 2 })
	left := runQueues(mock)
	if named := here.removals(t, broker) + elsewhere.removals(t, broker); named != "" {
		t.Errorf("a live run's queues are named: %s", named)
	}
	kill()
	expectNamed := func(m machine) {
		t.Helper()
		named := m.removals(t, broker)
		for _, name := range left {
			if strings.Count(named, "aws sqs delete-queue") != 2 || !strings.Contains(named+";", "/"+name+";") || len(runQueues(mock)) != 2 {
				t.Errorf("%s is not in %q, or is not among %q", name, named, runQueues(mock))
			}
		}
	}
	expectNamed(here)

	// Another machine goes by the marks, which are made to have run out.
	for _, name := range left {
		request := `{"QueueUrl": "` + mock.Endpoint + "/000000000000/" + name + `"`
		if tags := callSQS(t, mock, "ListQueueTags", request+"}"); !strings.Contains(tags, adapters.MarkKey) {
			t.Fatalf("%s has the tags %s", name, tags)
		}
		callSQS(t, mock, "TagQueue", request+`, "Tags": {"`+adapters.MarkKey+`": "2001-01-01T00:00:00Z"}}`)
	}
	expectNamed(elsewhere)
}

func callSQS(t *testing.T, mock servicestest.Mock, action, body string) string {
	t.Helper()
	request, err := http.NewRequest(http.MethodPost, mock.Endpoint, strings.NewReader(body))
	must(t, err)
	request.Header = http.Header{"X-Amz-Target": {"AmazonSQS." + action}, "Content-Type": {"application/x-amz-json-1.0"}}
	reply, err := http.DefaultClient.Do(request)
	must(t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	must(t, err)
	return string(text)
}

func TestAKilledVerifyLeavesAFixedNameWithItsRemoval(t *testing.T) {
	t.Parallel()
	const secret, file = "key-4f9a1c77", "broker: servicebus\ncommand: [sleep, '600']\nqueue: {name: orders}"
	mock := servicestest.MockServiceBus(t, simulator.Options{})
	here := newMachine(t, strings.Replace(mock.Endpoint, "//", "//name:"+secret+"@", 1))
	here.begin(t, "verify", file, func() bool { return len(runQueues(mock)) == 1 })()

	cmd, output := here.command(t, "verify", file)
	_ = cmd.Run() // The name is taken.
	command := strings.Fields(removalsIn(output()))
	if len(command) != 4 || command[0] != "curl" || strings.Contains(output(), secret) {
		t.Fatal(output())
	}
	request, err := http.NewRequest(command[2], strings.Trim(command[3], "'"), nil)
	must(t, err)
	reply, err := http.DefaultClient.Do(request)
	must(t, err)
	reply.Body.Close()
	named := here.removals(t, "servicebus")
	if claims, _ := filepath.Glob(filepath.Join(here.home, "oncecheck", "claims", "*")); named != "" || len(claims) > 0 || len(runQueues(mock)) > 0 {
		t.Errorf("after the removal it names %q, and there are %q and %q", named, claims, runQueues(mock))
	}
}
