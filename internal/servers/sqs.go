package servers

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
	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/simulator/sqsapi"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// localStackImage is the last release that needs no account.
const localStackImage = "localstack/localstack:4.14.0"

func sqsBroker() broker {
	moto := installed("moto", locateMoto, startMoto)
	moto.onlyByName = true // It has delivery faults of its own.
	return broker{
		name:     "sqs",
		adapter:  sqs.Adapter{},
		protocol: wire.SQS(),
		offers: []offer{
			inDocker("localstack", localStackImage, startLocalStack),
			installed("fauxqs", locateFauxqs, startFauxqs),
			moto,
			simulated(simulation{
				title:     "SQS",
				ports:     1,
				frontEnds: func(model *simulator.Broker) []frontEnd { return []frontEnd{sqsapi.New(model)} },
				endpoint:  func(addrs []netip.AddrPort) adapters.Endpoint { return localEndpoint("http", addrs[0]) },
			}),
			external(parseSQSURL, func(_ context.Context, at adapters.Endpoint) (identity, error) {
				return identity{"SQS endpoint " + at.URL.Host, unknownVersion}, nil
			}),
		},
	}
}

func parseSQSURL(raw string) (adapters.Endpoint, error) {
	return parseURL(raw, map[string]int{"http": 80, "https": 443})
}

func startLocalStack(ctx context.Context, l *launch, image string) (identity, error) {
	const tokenVariable = "LOCALSTACK_AUTH_TOKEN"
	addrs, err := l.reservePorts(1)
	if err != nil {
		return identity{}, err
	}
	spec := containerSpec{
		name:  firstNode,
		image: image,
		env: map[string]string{
			"SERVICES": "sqs", "DISABLE_EVENTS": "1", "SKIP_SSL_CERT_DOWNLOAD": "1", "SQS_DISABLE_CLOUDWATCH_METRICS": "1",
		},
		ports:    map[int]netip.AddrPort{4566: addrs[0]},
		endpoint: localEndpoint("http", addrs[0]),
		exitHints: map[int64]string{
			55: "LocalStack found no valid licence; set " + tokenVariable + ", or leave server.image out to use " + localStackImage + ", which needs none",
		},
	}
	if token := os.Getenv(tokenVariable); token != "" && image != localStackImage {
		spec.env[tokenVariable], spec.secrets = token, []string{token}
	}
	if err := l.startContainers(ctx, spec); err != nil {
		return identity{}, err
	}
	return identity{"LocalStack", localStackVersion(ctx, spec.endpoint)}, nil
}

// localStackVersion asks the health page, which another image may not have.
func localStackVersion(ctx context.Context, at adapters.Endpoint) string {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, at.URL.String()+"/_localstack/health", nil)
	if err != nil {
		return unknownVersion
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return unknownVersion
	}
	defer response.Body.Close()
	var health struct{ Version string }
	_ = json.NewDecoder(response.Body).Decode(&health)
	return cmp.Or(health.Version, unknownVersion)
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
	cli, err := onPath("fauxqs", howToGet)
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

func startFauxqs(ctx context.Context, l *launch, pkg string) (identity, error) {
	var manifest struct{ Version string }
	text, err := os.ReadFile(filepath.Join(pkg, "package.json"))
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if err != nil {
		return identity{}, fmt.Errorf("read the version of the package in %s: %w", pkg, err)
	}
	// Version managers find their Node through HOME, which the child lacks.
	node, err := exec.CommandContext(ctx, "node", "--print", "process.execPath").Output()
	if err != nil {
		return identity{}, fmt.Errorf("run node: %w", cmp.Or(context.Cause(ctx), err))
	}
	argv := []string{strings.TrimSpace(string(node)), "--input-type=module", "--eval", fauxqsScript, filepath.Join(pkg, "dist", "app.js")}
	return identity{"fauxqs", manifest.Version}, startSQSChild(ctx, l, argv)
}

func locateMoto(context.Context) (string, error) {
	return onPath("moto_server", "run `pip install 'moto[server]'`, or install moto from conda-forge")
}

func startMoto(ctx context.Context, l *launch, program string) (identity, error) {
	prefix := filepath.Dir(filepath.Dir(program))
	id := identity{"moto", unknownVersion}
	if records, _ := filepath.Glob(filepath.Join(prefix, "lib/python*/*-packages/moto-*.dist-info")); len(records) > 0 {
		id.version = strings.TrimSuffix(strings.TrimPrefix(filepath.Base(records[0]), "moto-"), ".dist-info")
	}
	// PYTHONUSERBASE lets a `pip install --user` be found without the user's HOME.
	return id, startSQSChild(ctx, l, []string{program, "--host", loopback.String(), "--port"},
		"PYTHONUSERBASE="+prefix, "AWS_EC2_METADATA_DISABLED=true")
}

// startSQSChild runs a command that takes its port as one more argument.
func startSQSChild(ctx context.Context, l *launch, argv []string, env ...string) error {
	addrs, err := l.reservePorts(1)
	if err != nil {
		return err
	}
	child, err := l.newChild(firstNode, append(argv, fmt.Sprint(addrs[0].Port()))...)
	if err != nil {
		return err
	}
	child.env = append(child.env, env...)
	return l.startNodes(ctx, member{name: firstNode, endpoint: localEndpoint("http", addrs[0]), machine: child})
}
