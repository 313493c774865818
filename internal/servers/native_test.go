//go:build integration && linux

package servers_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
)

// privateTemp gives the test a temporary folder of its own. Every process that
// a native server starts has a HOME inside it, by which it can be found.
func privateTemp(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "données temporaires")
	must(t, os.Mkdir(dir, 0o755))
	t.Setenv("TMPDIR", dir)
	return dir
}

// processesIn returns the /proc folders of the processes whose HOME is in dir.
func processesIn(dir string) []string { return processesWith("HOME=" + dir) }

// processesWith returns those whose environment holds some text.
func processesWith(text string) []string {
	var found []string
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, proc := range all {
		if env, _ := os.ReadFile(proc + "/environ"); bytes.Contains(env, []byte(text)) {
			found = append(found, proc)
		}
	}
	return found
}

// listeningAddresses returns where a process listens, in the kernel's notation.
func listeningAddresses(proc string) []string {
	var sockets, addrs []string
	files, _ := filepath.Glob(proc + "/fd/*")
	for _, file := range files {
		target, _ := os.Readlink(file)
		sockets = append(sockets, target)
	}
	for _, table := range []string{"/net/tcp", "/net/tcp6"} {
		text, _ := os.ReadFile(proc + table)
		for line := range strings.Lines(string(text)) {
			const listening = "0A"
			if f := strings.Fields(line); f[3] == listening && slices.Contains(sockets, "socket:["+f[9]+"]") {
				addrs = append(addrs, f[1])
			}
		}
	}
	return addrs
}

func expectLoopbackListeners(t *testing.T, procs []string) {
	t.Helper()
	var addrs []string
	for _, proc := range procs {
		addrs = append(addrs, listeningAddresses(proc)...)
	}
	if len(addrs) == 0 || slices.ContainsFunc(addrs, func(a string) bool { return !strings.HasPrefix(a, "0100007F:") }) {
		t.Errorf("listens on %v, want 127.0.0.1 alone", addrs)
	}
}

func expectNothingLeft(t *testing.T, dir string) {
	t.Helper()
	eventually(t, "no process is left", func() bool { return len(processesIn(dir)) == 0 })
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("data left behind: %v, %v", left, err)
	}
}

func TestIntegrationNativeRabbitMQ(t *testing.T) {
	withNative(t, "rabbitmq", "RabbitMQ", "4.2.5", func(choice servers.Choice, server servers.Server) {
		expectUsableAsExternal(t, server)
		exercise(t, "rabbitmq", choice, server)
	})
}

func TestIntegrationNativeFauxqs(t *testing.T) {
	withNative(t, "sqs", "fauxqs", "2.8.0", func(choice servers.Choice, server servers.Server) { exercise(t, "sqs", choice, server) })
}

func TestIntegrationNativeMoto(t *testing.T) {
	withNative(t, "sqs", "moto", "5.1.22", func(_ servers.Choice, server servers.Server) { newQueue(t, "sqs", server.Nodes()[0].Endpoint()) })
}

func TestNightlyMotoLifecycle(t *testing.T) {
	withNative(t, "sqs", "moto", "5.1.22", func(choice servers.Choice, server servers.Server) { exercise(t, "sqs", choice, server) })
}

// withNative checks that an installed server starts in private, and that it
// leaves nothing behind after use.
func withNative(t *testing.T, broker, title, version string, use func(servers.Choice, servers.Server)) {
	const secret = "a-cloud-credential"
	t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
	logs, dir := t.TempDir(), privateTemp(t)
	choice, server := startChoice(t, servers.Spec{Service: broker, Runtime: servers.Native, Name: strings.ToLower(title)}, logs)
	if got, want := server.Info(), (history.Server{Name: title, Version: version, Runtime: "native"}); got != want {
		t.Errorf("Info() = %v, want %v", got, want)
	}

	expectLoopbackListeners(t, processesIn(dir))
	for _, proc := range processesIn(dir) {
		if env, _ := os.ReadFile(proc + "/environ"); bytes.Contains(env, []byte(secret)) {
			t.Errorf("%s was given our credentials", proc)
		}
		if name, _ := os.ReadFile(proc + "/comm"); string(name) == "epmd\n" {
			t.Error("an epmd was started")
		}
	}

	use(choice, server)
	must(t, server.Stop())
	expectNothingLeft(t, dir)
	expectCleanLog(t, filepath.Join(logs, choice.Name+"-n1.log"), server)
}

// expectCleanLog wants a log that has something in it, but not the password.
func expectCleanLog(t *testing.T, path string, server servers.Server) {
	t.Helper()
	log, err := os.ReadFile(path)
	must(t, err)
	password, has := server.Nodes()[0].Endpoint().URL.User.Password()
	if len(log) == 0 || has && bytes.Contains(log, []byte(password)) {
		t.Errorf("%s is empty or holds the password", path)
	}
}

func TestNightlyNativeServersStartSideBySide(t *testing.T) {
	choice, err := catalog.Choose(t.Context(), servers.Spec{Service: "rabbitmq", Runtime: servers.Native})
	must(t, err)
	started, errs := make([]servers.Server, 2), make([]error, 2)
	var group sync.WaitGroup
	for i := range started {
		group.Go(func() {
			if started[i], errs[i] = choice.Start(t.Context(), t.TempDir()); errs[i] == nil {
				t.Cleanup(func() { must(t, started[i].Stop()) })
			}
		})
	}
	group.Wait()
	must(t, errors.Join(errs...))
	for _, server := range started {
		newQueue(t, "rabbitmq", server.Nodes()[0].Endpoint()) // The same name twice fails on one server.
	}
}

func expectUsableAsExternal(t *testing.T, rabbit servers.Server) {
	at := rabbit.Nodes()[0].Endpoint()
	server := servicestest.Start(t, servers.Spec{Service: "rabbitmq", Endpoint: at.URL.String()})
	if got, want := server.Info(), (history.Server{Name: "RabbitMQ", Version: "4.2.5", Runtime: "external"}); got != want {
		t.Errorf("Info() = %v, want %v", got, want)
	}
	must(t, server.Stop())

	choice, err := catalog.Choose(t.Context(), servers.Spec{Service: "rabbitmq", Endpoint: "amqp://oncecheck:hunter2@" + at.Dial})
	must(t, err)
	if _, err = choice.Start(t.Context(), t.TempDir()); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("with a wrong password: %v", err)
	}
}

func TestIntegrationNativeStartCancelled(t *testing.T) {
	logs, dir := t.TempDir(), privateTemp(t)
	choice, err := catalog.Choose(t.Context(), servers.Spec{Service: "rabbitmq", Runtime: servers.Native})
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result := make(chan error, 1)
	go func() {
		_, err := choice.Start(ctx, logs)
		result <- err
	}()
	eventually(t, "the server is starting", func() bool { return len(processesIn(dir)) > 2 })
	cancel()
	if err := <-result; !errors.Is(err, context.Canceled) {
		t.Errorf("Start returned %v", err)
	}
	expectNothingLeft(t, dir)
}

// harnessVariable makes the test binary a harness that waits to be killed. It
// holds a runtime and a broker.
const harnessVariable = "ONCECHECK_TEST_HARNESS"

func init() {
	runtime, broker, ok := strings.Cut(os.Getenv(harnessVariable), " ")
	if !ok {
		return
	}
	ctx := context.Background()
	choice, err := catalog.Choose(ctx, servers.Spec{Service: broker, Runtime: servers.Runtime(runtime), Image: os.Args[2]})
	var server servers.Server
	if err == nil {
		server, err = choice.Start(ctx, os.Args[1])
	}
	if err == nil {
		err = server.Nodes()[0].(servers.Process).Pause(ctx) // The hardest state to clean up.
	}
	fmt.Println(err)
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// startHarness starts a server in another process, and returns a function that
// kills that process with its whole group.
func startHarness(t *testing.T, spec servers.Spec, logs string) (pid int, kill func()) {
	cmd := exec.Command(os.Args[0], logs, spec.Image)
	cmd.Env = append(os.Environ(), fmt.Sprint(harnessVariable, "=", spec.Runtime, " ", spec.Service))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	kill = sync.OnceFunc(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	t.Cleanup(kill)
	if line, _ := bufio.NewReader(output).ReadString('\n'); line != "<nil>\n" {
		t.Fatalf("the harness failed: %s", line)
	}
	return cmd.Process.Pid, kill
}

func TestIntegrationNativeServerDiesWithTheHarness(t *testing.T) {
	logs, dir := t.TempDir(), privateTemp(t)
	_, kill := startHarness(t, servers.Spec{Service: "rabbitmq", Runtime: servers.Native}, logs)
	nextRun := func() { startChoice(t, servers.Spec{Service: "sqs", Runtime: servers.Builtin}, logs) }

	nextRun()
	if data, _ := os.ReadDir(dir); len(data) != 1 || len(processesIn(dir)) == 0 {
		t.Fatalf("a living run should keep its server and its data, but has %v", data)
	}
	kill()
	eventually(t, "the server is gone", func() bool { return len(processesIn(dir)) == 0 })
	nextRun()
	expectNothingLeft(t, dir)
}
