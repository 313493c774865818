package servers

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	tclog "github.com/testcontainers/testcontainers-go/log"
)

// ownerLabel marks our containers and networks. Its value is an owner tag.
const ownerLabel = "oncecheck.owner"

// pingTimeout is met only by an engine that hangs: a missing one fails at once.
const pingTimeout = 5 * time.Second

// configureTestcontainers silences the library, and turns its reaper off unless
// the user has said otherwise. That container, Ryuk, needs a pull, holds the
// engine's socket and listens on every interface; our labels do its job.
var configureTestcontainers = sync.OnceFunc(func() {
	tclog.SetDefault(tclog.NewNoopLogger())
	const ryukOff = "TESTCONTAINERS_RYUK_DISABLED"
	if _, set := os.LookupEnv(ryukOff); !set {
		_ = os.Setenv(ryukOff, "true")
		defer os.Unsetenv(ryukOff)
	}
	testcontainers.ReadConfig() // It reads the environment once.
})

// followDockerContext has testcontainers, which knows nothing of contexts, try the
// engine of the current one first. It looks for its engine once, and remembers it.
var followDockerContext = sync.OnceFunc(func() {
	if os.Getenv(client.EnvOverrideHost) != "" || testcontainers.ReadConfig().Config.Host != "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	defer cancel()
	inspect := exec.CommandContext(ctx, "docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	inspect.WaitDelay = time.Second
	output, err := inspect.Output()
	if host := strings.TrimSpace(string(output)); err == nil && onThisMachine(host) {
		_ = os.Setenv(client.EnvOverrideHost, host)
		defer os.Unsetenv(client.EnvOverrideHost)
		if docker, err := testcontainers.NewDockerClientWithOpts(ctx); err == nil {
			docker.Close()
		}
	}
})

// engine is a connection to the Docker engine that testcontainers uses.
type engine struct {
	*client.Client
	about system.Info
	place place
}

// connectEngine fails unless this process could reach the engine's containers.
func connectEngine(ctx context.Context) (e engine, err error) {
	if e.Client, err = dialEngine(ctx); err != nil {
		return engine{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	about, err := e.Info(ctx, client.InfoOptions{})
	if err != nil {
		e.Close()
		return engine{}, fmt.Errorf("ask the Docker engine about itself: %w", err)
	}
	e.about = about.Info
	if e.place, err = e.locate(ctx, lookAround()); err != nil {
		e.Close()
		return engine{}, err
	}
	return e, nil
}

func dialEngine(ctx context.Context) (_ *client.Client, err error) {
	defer func() {
		// testcontainers panics over some settings and some missing sockets.
		if problem := recover(); problem != nil {
			err = fmt.Errorf("no Docker engine can be used: %v", problem)
		}
	}()
	configureTestcontainers()
	followDockerContext()
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	docker, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err == nil {
		_, err = docker.Ping(ctx, client.PingOptions{})
	}
	if err != nil {
		return nil, errors.New("no Docker engine answers; start one, or choose one that this user may use with `docker context use` or DOCKER_HOST")
	}
	if !onThisMachine(docker.DaemonHost()) {
		docker.Close()
		return nil, errors.New("the Docker engine is on another machine, where ports published on loopback are out of reach; use a local one")
	}
	return docker.Client, nil
}

func onThisMachine(daemonHost string) bool {
	u, err := url.Parse(daemonHost)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "unix" || u.Scheme == "npipe" || u.Hostname() == "localhost" || ip.IsLoopback()
}

// findEngine says which engine answers.
func findEngine(ctx context.Context) (string, error) {
	return findEngineThat(ctx, func(engine) error { return nil })
}

// FindHostEngine is [findEngine] for containers that share our loopback.
func FindHostEngine(ctx context.Context) (string, error) {
	return findEngineThat(ctx, func(e engine) error {
		if e.place.container == "" && !e.place.onHostNetwork {
			return errors.New("a cluster's containers need this machine's own network, which only an engine that runs directly on Linux, and not rootless, can give them")
		}
		return nil
	})
}

// FindAMD64Engine says which engine answers, for an image that is made for amd64
// alone. On any other processor its error ends with lack, which names the image
// and says what to do.
func FindAMD64Engine(ctx context.Context, lack string) (string, error) {
	return findEngineThat(ctx, func(e engine) error {
		if arch := e.about.Architecture; arch != "x86_64" && arch != "amd64" {
			return fmt.Errorf("the Docker engine runs on %s, and %s", arch, lack)
		}
		return nil
	})
}

func findEngineThat(ctx context.Context, suits func(engine) error) (string, error) {
	e, err := connectEngine(ctx)
	if err != nil {
		return "", err
	}
	defer e.Close()
	return e.String(), suits(e)
}

func (e engine) String() string {
	if e.place.container != "" {
		return "engine at " + e.DaemonHost() + ", from a container on its network " + e.place.network
	}
	return "engine at " + e.DaemonHost()
}

// remove removes the containers, with their volumes, and the networks whose
// owner tag is doomed.
func (e engine) remove(ctx context.Context, doomed func(tag string) bool) error {
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	var errs []error
	note := func(err error) {
		if !errdefs.IsNotFound(err) {
			errs = append(errs, err)
		}
	}
	ours := client.Filters{}.Add("label", ownerLabel)
	containers, err := e.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: ours})
	note(err)
	for _, c := range containers.Items {
		if doomed(c.Labels[ownerLabel]) {
			_, err := e.ContainerRemove(ctx, c.ID, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
			note(err)
		}
	}
	networks, err := e.NetworkList(ctx, client.NetworkListOptions{Filters: ours})
	note(err)
	for _, n := range networks.Items {
		if doomed(n.Labels[ownerLabel]) {
			_, err := e.NetworkRemove(ctx, n.ID, client.NetworkRemoveOptions{})
			note(err)
		}
	}
	return errors.Join(errs...)
}
