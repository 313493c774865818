// Package sqs describes Amazon SQS and the servers that stand in for it.
package sqs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/sqs"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services"
	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/simulator/sqsapi"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// localStackImage is the last release that needs no account.
const localStackImage = "localstack/localstack:4.14.0"

// Service describes SQS.
func Service() services.Service {
	moto := servers.Installed("moto", locateMoto, startMoto)
	moto.OnlyByName = true // It has delivery faults of its own.
	offers := []servers.Offer{
		servers.InDocker("localstack", localStackImage, startLocalStack),
		servers.Installed("fauxqs", locateFauxqs, startFauxqs),
		moto,
		servers.Simulated(servers.Simulation{
			Title:     "SQS",
			Ports:     1,
			FrontEnds: func(model *simulator.Broker) []servers.FrontEnd { return []servers.FrontEnd{sqsapi.New(model)} },
			Endpoint:  func(addrs []netip.AddrPort) adapters.Endpoint { return servers.LocalEndpoint("http", addrs[0]) },
		}),
		servers.AtEndpoint(parseSQSURL, servers.SchemeIs("https"), func(_ context.Context, at adapters.Endpoint) (servers.Identity, error) {
			return servers.Identity{Name: "SQS endpoint " + at.URL.Host, Version: servers.UnknownVersion}, nil
		}),
	}
	return services.Service{
		Kind: servers.Kind{
			Name: "sqs", Offers: offers, Probe: servers.ProbeQueue(sqs.Adapter{}), RefusesDeletedNames: servers.ProbeDeletedName(sqs.Adapter{}),
		},
		Broker: &services.Broker{Adapter: sqs.Adapter{}, Protocol: wire.SQS()},
	}
}

func parseSQSURL(raw string) (adapters.Endpoint, error) {
	return servers.ParseURL(raw, map[string]int{"http": 80, "https": 443})
}

func startLocalStack(ctx context.Context, l *servers.Launch, image string) (servers.Identity, error) {
	const tokenVariable = "LOCALSTACK_AUTH_TOKEN"
	addrs, err := l.ReservePorts(1)
	if err != nil {
		return servers.Identity{}, err
	}
	spec := servers.Container{
		Name:  servers.FirstNode,
		Image: image,
		Env: map[string]string{
			"SERVICES": "sqs", "DISABLE_EVENTS": "1", "SKIP_SSL_CERT_DOWNLOAD": "1", "SQS_DISABLE_CLOUDWATCH_METRICS": "1",
			// Queue URLs then name the host that was asked, and so cannot lead past a proxy.
			"SQS_ENDPOINT_STRATEGY": "dynamic",
		},
		Ports:    map[int]netip.AddrPort{4566: addrs[0]},
		Endpoint: servers.LocalEndpoint("http", addrs[0]),
		ExitHints: map[int64]string{
			55: "LocalStack found no valid licence; set " + tokenVariable + ", or leave server.image out to use " + localStackImage + ", which needs none",
		},
	}
	if token := os.Getenv(tokenVariable); token != "" && image != localStackImage {
		spec.Env[tokenVariable], spec.Secrets = token, []string{token}
	}
	if err := l.StartContainers(ctx, spec); err != nil {
		return servers.Identity{}, err
	}
	return servers.Identity{Name: "LocalStack", Version: localStackVersion(ctx, spec.Endpoint)}, nil
}

// localStackVersion asks the health page, which another image may not have.
func localStackVersion(ctx context.Context, at adapters.Endpoint) string {
	ctx, cancel := context.WithTimeout(ctx, servers.ProbeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, at.URL.String()+"/_localstack/health", nil)
	if err != nil {
		return servers.UnknownVersion
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return servers.UnknownVersion
	}
	defer response.Body.Close()
	var health struct{ Version string }
	_ = json.NewDecoder(response.Body).Decode(&health)
	return cmp.Or(health.Version, servers.UnknownVersion)
}

// fauxqsScript serves on loopback; fauxqs's own start-up binds every interface.
const fauxqsScript = `
import { pathToFileURL } from "node:url";
const [app, port] = process.argv.slice(1);
const { buildApp } = await import(pathToFileURL(app));
await buildApp({ logger: false }).listen({ host: "127.0.0.1", port: Number(port) });
console.log("fauxqs is listening on port", port);
`

// locateFauxqs returns the folder of the npm package.
func locateFauxqs(ctx context.Context) (string, error) {
	const howToGet = "run `npm install --global fauxqs` with Node 22.5 or later"
	cli, err := servers.OnPath("fauxqs", howToGet)
	if err != nil {
		return "", err
	}
	pkg := filepath.Dir(filepath.Dir(cli))
	if _, err := os.Stat(filepath.Join(pkg, "dist", "app.js")); err != nil {
		return "", fmt.Errorf("%s is not a link into the fauxqs package; %s", cli, howToGet)
	}
	var major, minor int
	version, _ := exec.CommandContext(ctx, "node", "--version").Output()
	if _, err := fmt.Sscanf(string(version), "v%d.%d", &major, &minor); err != nil || major < 22 || major == 22 && minor < 5 {
		return "", fmt.Errorf("fauxqs needs Node 22.5 or later, and PATH has %s", cmp.Or(strings.TrimSpace(string(version)), "none"))
	}
	return pkg, nil
}

func startFauxqs(ctx context.Context, l *servers.Launch, pkg string) (servers.Identity, error) {
	var manifest struct{ Version string }
	text, err := os.ReadFile(filepath.Join(pkg, "package.json"))
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if err != nil {
		return servers.Identity{}, fmt.Errorf("read the version of the package in %s: %w", pkg, err)
	}
	// Version managers find their Node through HOME, which the child lacks.
	node, err := exec.CommandContext(ctx, "node", "--print", "process.execPath").Output()
	if err != nil {
		return servers.Identity{}, fmt.Errorf("run node: %w", cmp.Or(context.Cause(ctx), err))
	}
	argv := []string{strings.TrimSpace(string(node)), "--input-type=module", "--eval", fauxqsScript, filepath.Join(pkg, "dist", "app.js")}
	return servers.Identity{Name: "fauxqs", Version: manifest.Version}, startSQSChild(ctx, l, argv)
}

func locateMoto(context.Context) (string, error) {
	return servers.OnPath("moto_server", "run `pip install 'moto[server]'`, or install moto from conda-forge")
}

func startMoto(ctx context.Context, l *servers.Launch, program string) (servers.Identity, error) {
	prefix := filepath.Dir(filepath.Dir(program))
	id := servers.Identity{Name: "moto", Version: servers.UnknownVersion}
	if records, _ := filepath.Glob(filepath.Join(prefix, "lib/python*/*-packages/moto-*.dist-info")); len(records) > 0 {
		id.Version = strings.TrimSuffix(strings.TrimPrefix(filepath.Base(records[0]), "moto-"), ".dist-info")
	}
	// PYTHONUSERBASE lets a `pip install --user` be found without the user's HOME.
	return id, startSQSChild(ctx, l, []string{program, "--host", servers.Loopback.String(), "--port"},
		"PYTHONUSERBASE="+prefix, "AWS_EC2_METADATA_DISABLED=true")
}

// startSQSChild runs a command that takes its port as one more argument.
func startSQSChild(ctx context.Context, l *servers.Launch, argv []string, env ...string) error {
	addrs, err := l.ReservePorts(1)
	if err != nil {
		return err
	}
	child, err := l.NewChild(servers.FirstNode, append(argv, fmt.Sprint(addrs[0].Port()))...)
	if err != nil {
		return err
	}
	child.Env = append(child.Env, env...)
	return l.StartNodes(ctx, servers.Member{Name: servers.FirstNode, Endpoint: servers.LocalEndpoint("http", addrs[0]), Machine: child})
}
