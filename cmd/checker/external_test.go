// Only on Linux does Go take its certificate authorities from SSL_CERT_FILE.

//go:build linux

package main

import (
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
	"github.com/oncecheck/oncecheck/results"
)

const planted = "c2VjcmV0LXNlY3JldC1zZWNyZXQ"

// terminator serves TLS in front of servers, with a certificate that is good for
// 127.0.0.1 but not for localhost.
type terminator struct {
	t           *testing.T
	certificate tls.Certificate
	trust       string
}

func newTerminator(t *testing.T) terminator {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	file := filepath.Join(t.TempDir(), "authority.pem")
	must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}), 0o600))
	return terminator{t, donor.TLS.Certificates[0], "SSL_CERT_FILE=" + file}
}

// front returns the port of a TLS listener that leads to upstream.
func (f terminator) front(upstream string) string {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{f.certificate}})
	must(f.t, err)
	f.t.Cleanup(func() { listener.Close() })
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		to.Close()
		from.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", upstream)
			if err != nil {
				client.Close()
				continue
			}
			go relay(client, server)
			go relay(server, client)
		}
	}()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

// expectRunOverTLS runs a broker's server as an external one. In the endpoint,
// HOST stands for its name.
func (f terminator) expectRunOverTLS(broker string, direct adapters.Endpoint, endpoint, password string, env ...string) {
	t := f.t
	file := filepath.Join(t.TempDir(), "tls.yaml")
	lease := map[bool]string{true: "queue: {lease: 1s}"}[broker != "rabbitmq"]
	must(t, os.WriteFile(file, []byte("broker: "+broker+"\nduration: 6s\n"+lease+`
producers: {rate: 20, timeout: 30s}
consumers: {timeout: 30s}
nemesis: {faults: [{kind: black-hole, at: 3500ms, for: 1s}, {kind: cut, at: 3s, for: 300ms}, {kind: cut, at: 5s, on: ack}]}
`), 0o600))
	run := func(host string, want status) (results.Folder, string) {
		cmd, output := checker(t, "run", file, "--out", "run", "--endpoint", strings.Replace(endpoint, "HOST", host, 1))
		cmd.Env = append([]string{f.trust, "HOME=" + cmd.Dir}, env...)
		expectExit(t, cmd, want, output)
		folder := results.Folder(filepath.Join(cmd.Dir, "run"))
		if strings.Contains(output.String()+contents(t, folder), password) {
			t.Errorf("the secret is in the output or in %s", folder)
		}
		return folder, output.String()
	}

	if _, output := run("localhost", inconclusive); !strings.Contains(output, "certificate") {
		t.Errorf("a server of another name was refused, but not for that:\n%s", output)
	}
	folder, output := run("127.0.0.1", passed)
	if !strings.Contains(output, "aimed faults (1 of 3) are left out") {
		t.Errorf("the run does not say what it left out:\n%s", output)
	}
	var summary results.Summary
	text, err := os.ReadFile(folder.Path(results.SummaryFile))
	must(t, err)
	must(t, json.Unmarshal(text, &summary))
	if summary.Verdict != checkers.Pass || summary.Server.Runtime != "external" || len(summary.Faults) < 2 {
		t.Errorf("summary: %s", text)
	}

	// Create refuses a queue that exists. SQS also refuses one that was just deleted.
	adapter := catalog.Named(broker).Broker
	queue, err := adapter.Resolve("oncecheck-"+summary.Run, nil)
	must(t, err)
	admin, err := queue.Admin(t.Context(), direct)
	must(t, err)
	defer admin.Close()
	if err := admin.Create(t.Context()); err != nil && !strings.Contains(err.Error(), "QueueDeletedRecently") {
		t.Errorf("the run's queue is not gone: %v", err)
	}
}

// contents returns all the text in a run folder.
func contents(t *testing.T, folder results.Folder) string {
	files, err := os.ReadDir(string(folder))
	must(t, err)
	decoder, err := zstd.NewReader(nil)
	must(t, err)
	defer decoder.Close()
	var all []byte
	for _, file := range files {
		data, err := os.ReadFile(folder.Path(file.Name()))
		must(t, err)
		if file.Name() == results.HistoryFile {
			data, err = decoder.DecodeAll(data, nil)
			must(t, err)
		}
		all = append(all, data...)
	}
	return string(all)
}

func startServer(t *testing.T, broker string, runtime servers.Runtime) adapters.Endpoint {
	return servicestest.Start(t, servers.Spec{Service: broker, Runtime: runtime}).Nodes()[0].Endpoint()
}

func TestExternalSQSOverTLS(t *testing.T) {
	t.Parallel()
	at, f := startServer(t, "sqs", servers.Builtin), newTerminator(t)
	f.expectRunOverTLS("sqs", at, "https://HOST:"+f.front(at.Dial), planted,
		"AWS_ACCESS_KEY_ID=AKIAEXAMPLE", "AWS_SECRET_ACCESS_KEY="+planted, "AWS_SESSION_TOKEN="+planted)
}

func TestExternalServiceBusOverTLS(t *testing.T) {
	t.Parallel()
	at, f := startServer(t, "servicebus", servers.Builtin), newTerminator(t)
	f.expectRunOverTLS("servicebus", at, "sb://root:"+planted+"@HOST:"+f.front(at.Dial)+"?admin-port="+f.front(at.AdminURL.Host), planted)
}
