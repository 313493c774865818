//go:build linux

package main

import (
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/results"
)

// runWithSecrets runs a command with credentials in its environment, and searches
// its output and every file that it leaves in dir for them.
func runWithSecrets(t *testing.T, dir string, want status, args ...string) string {
	t.Helper()
	cmd, output := checker(t, args...)
	cmd.Dir = dir
	cmd.Env = []string{
		"HOME=" + dir, "TMPDIR=" + dir, "AWS_ACCESS_KEY_ID=AKIAEXAMPLE", "AWS_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true",
		"SERVICEBUS_CONNECTION_STRING=Endpoint=sb://127.0.0.1/;SharedAccessKeyName=root;SharedAccessKey=" + planted,
	}
	for _, name := range []string{"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "LOCALSTACK_AUTH_TOKEN", "PGPASSWORD"} {
		cmd.Env = append(cmd.Env, name+"="+planted)
	}
	expectExit(t, cmd, want, output)

	texts := map[string]string{"the output": output.String()}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if entry.Name() == results.HistoryFile {
			texts[path] = contents(t, results.Folder(filepath.Dir(path)))
			return nil
		}
		text, err := os.ReadFile(path)
		texts[path] = string(text)
		return err
	}))
	for where, text := range texts {
		// An error may quote only the start of a value.
		if strings.Contains(text, planted[:8]) {
			t.Errorf("checker %s: the secret is in %s:\n%s", args[0], where, output)
		}
	}
	return output.String()
}

func TestTheSecretsOfAnExternalServerAreNeitherShownNorStored(t *testing.T) {
	t.Parallel()
	dir, endpoint := t.TempDir(), *startServer(t, "sqs", servers.Builtin).URL
	endpoint.User = url.UserPassword("AKIAEXAMPLE", planted)
	// Releases give duplicates to report.
	file := writeScenario(t, `broker: sqs
guarantee: exactly-once
duration: 2s
queue: {lease: 1s}
producers: {messages: 2, timeout: 1m}
consumers: {count: 1, release: 1, processing: 200ms, timeout: 1m}
nemesis: {faults: [{kind: cut, at: 1500ms}]}`)
	runWithSecrets(t, dir, failed, "run", file, "--endpoint", endpoint.String(), "--out", "run")
	runWithSecrets(t, dir, failed, "check", "run", "--json", "--out", "judged")
	runWithSecrets(t, dir, failed, "replay", "run", "--endpoint", endpoint.String(), "--json")
}

func TestAServerThatHangsUpIsReportedWithoutTheSecret(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	var running sync.WaitGroup
	for broker, scheme := range map[string]string{"sqs": "http", "rabbitmq": "amqps", "servicebus": "sb", "postgres": "postgres"} {
		running.Go(func() {
			t.Run(broker, func(t *testing.T) {
				endpoint := scheme + "://root:" + planted + "@127.0.0.1:" + port
				if broker == "servicebus" {
					endpoint += "?admin-port=" + port
				}
				runWithSecrets(t, t.TempDir(), inconclusive, "run", writeScenario(t, "broker: "+broker), "--endpoint", endpoint)
			})
		})
	}
	running.Wait()
}

func TestAnEndpointInTheWrongPlaceIsQuotedWithoutItsSecret(t *testing.T) {
	t.Parallel()
	const endpoint = "amqp://me:" + planted + "@127.0.0.1"
	for _, args := range [][]string{
		{endpoint},
		{"check", endpoint},
		{"run", endpoint},
		{"run", "--server", endpoint},
		{"run", writeScenario(t, "broker: rabbitmq\n\tendpoint: "+endpoint)},
		{"run", "-endpoint=" + endpoint},
		{"run", "--runtime", "amqp://me:" + strings.Repeat(planted, 3) + "@127.0.0.1"},
		{"check", "Endpoint=sb://127.0.0.1/;SharedAccessKeyName=root;SharedAccessKey=" + planted},
	} {
		if output := runWithSecrets(t, t.TempDir(), badUsage, args...); !strings.Contains(output, "[secret]") {
			t.Errorf("nothing was masked:\n%s", output)
		}
	}
}
