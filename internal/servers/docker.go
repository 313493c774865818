package servers

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/distribution/reference"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/process"
)

// InDocker offers a server that runs in containers. start is given the image
// to run: the pinned one, or [Spec.Image].
func InDocker(name, pinned string, start func(ctx context.Context, l *Launch, image string) (Identity, error)) Offer {
	return Offer{
		Runtime: Docker,
		Name:    name,
		image:   pinned,
		Check:   checkImage,
		Find:    findEngine,
		start: func(ctx context.Context, l *Launch) (Identity, error) {
			image := cmp.Or(l.Spec.Image, pinned)
			id, err := start(ctx, l, image)
			if image != pinned {
				id.Name = image // Nothing says that it holds what the pinned one does.
			}
			return id, err
		},
	}
}

func checkImage(spec Spec) error {
	if spec.Image == "" {
		return nil
	}
	if _, err := reference.ParseAnyReference(spec.Image); err != nil {
		return BadSpec("server.image", "not the name of an image: %v", err)
	}
	return nil
}

// Container describes one container of a server.
type Container struct {
	// Name is its host name, by which the server's other containers reach it.
	Name  string
	Image string
	Env   map[string]string
	// Command, if set, replaces the image's own.
	Command []string
	// StopSignal ends it in good order, where that is not TERM.
	StopSignal string
	// Secrets are blanked out of its log.
	Secrets []string
	// Files are copied in before it starts, by their path inside.
	Files map[string][]byte
	// PrivateFiles keeps them from all but their owner. That is root, until the
	// image's entry point hands them over.
	PrivateFiles bool
	// HostNetwork gives it our own loopback in place of a network and ports of
	// its own. It must be configured to listen nowhere else.
	HostNetwork bool
	// Ports maps its TCP ports to addresses from [Launch.ReservePorts]. Left to
	// itself, the engine would pick others at each restart.
	Ports map[int]netip.AddrPort
	// Endpoint makes it a node. Without one it is a helper, such as a database.
	Endpoint adapters.Endpoint
	// Answers becomes the node's [Member.Answers].
	Answers func(context.Context) error
	// ReadyText, if set, is what a helper must print before anything else is started.
	ReadyText string
	// ExitHints explains exit codes.
	ExitHints map[int64]string
}

// StartContainers starts the helpers and then the nodes, on a private network
// if several need one, and returns once every node answers.
func (l *Launch) StartContainers(ctx context.Context, specs ...Container) error {
	e, err := connectEngine(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	l.OnStop(e.Close)
	_ = e.remove(ctx, process.Abandoned) // Another run may be at it too; the next tries again.

	// Removal goes by label, so it also finds what a cancelled call has made.
	tag := process.NewOwnerTag()
	l.OnStop(func() error {
		return e.remove(context.Background(), func(owner string) bool { return owner == tag })
	})
	var networks []string
	if len(specs) > 1 && !specs[0].HostNetwork {
		networks = []string{"oncecheck-" + tag}
		options := client.NetworkCreateOptions{Labels: map[string]string{ownerLabel: tag}}
		if _, err := e.NetworkCreate(context.WithoutCancel(ctx), networks[0], options); err != nil {
			return fmt.Errorf("make a private network: %w", err)
		}
	}

	var nodes []Member
	for _, spec := range specs {
		log, err := l.openLog(spec.Name)
		if err != nil {
			return err
		}
		earlier, err := log.Stat()
		if err != nil {
			return err
		}
		id, err := spec.create(ctx, e, tag, networks)
		if err != nil {
			return fmt.Errorf("make a container of %s: %w", spec.Image, err)
		}
		machine := &dockerContainer{engine: e, id: id, spec: spec, log: log}
		if spec.Endpoint.URL != nil {
			nodes = append(nodes, Member{Name: spec.Name, Endpoint: spec.Endpoint, Machine: machine, Answers: spec.Answers})
		} else if err := l.startHelper(ctx, spec.Name, machine); err != nil {
			return err
		} else if err := awaitLine(ctx, spec.Name, log.Name(), earlier.Size(), spec.ReadyText); err != nil {
			return err
		}
	}
	return l.StartNodes(ctx, nodes...)
}

// create makes the container, pulling its image if need be, and returns its id.
func (spec Container) create(ctx context.Context, e engine, tag string, networks []string) (string, error) {
	request := testcontainers.ContainerRequest{
		Name:           "oncecheck-" + tag + "-" + spec.Name,
		Image:          spec.Image,
		Env:            spec.Env,
		Cmd:            spec.Command,
		Labels:         map[string]string{ownerLabel: tag},
		Networks:       networks,
		NetworkAliases: map[string][]string{},
	}
	request.ConfigModifier = func(config *container.Config) {
		// Our own probe says when it is ready. An image's check only takes processor time from the run.
		config.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
		if !spec.HostNetwork {
			config.Hostname = spec.Name
		}
	}
	for _, name := range networks {
		request.NetworkAliases[name] = []string{spec.Name}
	}
	if e.place.network != "" && len(spec.Ports) > 0 {
		request.Networks = append(slices.Clone(networks), e.place.network)
	}
	mode := int64(0o644)
	if spec.PrivateFiles {
		mode = 0o400
	}
	for path, content := range spec.Files {
		request.Files = append(request.Files, testcontainers.ContainerFile{Reader: bytes.NewReader(content), ContainerFilePath: path, FileMode: mode})
	}
	spec.publishPorts(&request, e.place)

	provider, err := testcontainers.ProviderDefault.GetProvider()
	if err != nil {
		return "", err
	}
	defer provider.Close()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	if docker, ok := provider.(*testcontainers.DockerProvider); ok {
		docker.SetClient(puller{APIClient: docker.Client(), patience: pullPatience, reportEvery: pullReportEvery, abort: abort})
	}
	created, err := provider.CreateContainer(ctx, request)
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	return created.GetContainerID(), nil
}

// publishPorts publishes the spec's ports and no others. For a request without
// ports, testcontainers would publish all of the image's, on every interface,
// so the bindings are set in a hook that runs after its own.
func (spec Container) publishPorts(request *testcontainers.ContainerRequest, from place) {
	bindings := network.PortMap{}
	for inside, outside := range spec.Ports {
		port := fmt.Sprint(inside, "/tcp")
		request.ExposedPorts = append(request.ExposedPorts, port)
		if from.network == "" { // Otherwise the checker forwards them itself.
			bindings[network.MustParsePort(port)] = []network.PortBinding{{HostIP: outside.Addr(), HostPort: fmt.Sprint(outside.Port())}}
		}
	}
	var host *container.HostConfig
	request.HostConfigModifier = func(config *container.HostConfig) {
		if host = config; spec.HostNetwork {
			host.NetworkMode = from.ownNetwork()
		}
	}
	request.LifecycleHooks = []testcontainers.ContainerLifecycleHooks{{
		PreCreates: []testcontainers.ContainerRequestHook{func(context.Context, testcontainers.ContainerRequest) error {
			host.PortBindings = bindings
			return nil
		}},
	}}
}
