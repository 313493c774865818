package servers

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"runtime"
	"slices"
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

// engine is a connection to the Docker engine that testcontainers uses.
type engine struct{ *client.Client }

func connectEngine(ctx context.Context) (_ engine, err error) {
	defer func() {
		// testcontainers panics over some settings and some missing sockets.
		if problem := recover(); problem != nil {
			err = fmt.Errorf("no Docker engine can be used: %v", problem)
		}
	}()
	configureTestcontainers()
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	docker, err := testcontainers.NewDockerClientWithOpts(ctx)
	if err == nil {
		_, err = docker.Ping(ctx, client.PingOptions{})
	}
	if err != nil {
		return engine{}, errors.New("no Docker engine answers; start one, or point DOCKER_HOST at one that this user may use")
	}
	if !onThisMachine(docker.DaemonHost()) {
		docker.Close()
		return engine{}, errors.New("the Docker engine is on another machine, where ports published on loopback are out of reach; use a local one")
	}
	return engine{docker.Client}, nil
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
	e, err := connectEngine(ctx)
	if err != nil {
		return "", err
	}
	defer e.Close()
	return e.String(), nil
}

// findHostEngine is [findEngine] for containers that share our loopback.
func findHostEngine(ctx context.Context) (string, error) {
	e, err := connectEngine(ctx)
	if err != nil {
		return "", err
	}
	defer e.Close()
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	about, err := e.Info(ctx, client.InfoOptions{})
	if err != nil {
		return "", fmt.Errorf("ask the Docker engine about itself: %w", err)
	}
	if !sharesLoopback(runtime.GOOS, about.Info) {
		return "", errors.New("a cluster's containers need this machine's own network, which only an engine that runs directly on Linux, and not rootless, can give them")
	}
	return e.String(), nil
}

// sharesLoopback says whether an engine's host network is ours, and not that of
// a virtual machine or of a rootless engine's namespace.
func sharesLoopback(goos string, engine system.Info) bool {
	return goos == "linux" && engine.OperatingSystem != "Docker Desktop" && !slices.Contains(engine.SecurityOptions, "name=rootless")
}

func (e engine) String() string { return "engine at " + e.DaemonHost() }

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
