package servers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
)

// place is where this process runs, as seen from the engine.
type place struct {
	// container and network are set if it runs in one of the engine's own
	// containers, such as a dev container. Ports that the engine publishes are
	// then on another loopback, so servers join that network instead.
	container, network string
	// onHostNetwork says that the engine's host network is this process's own.
	onHostNetwork bool
}

// surroundings is what this process knows of where it runs.
type surroundings struct {
	goos, hostname string
	inContainer    bool
	// addresses maps each of its IP addresses to its interface's hardware address.
	addresses map[netip.Addr]string
}

func lookAround() surroundings {
	s := surroundings{goos: runtime.GOOS, addresses: map[netip.Addr]string{}}
	s.hostname, _ = os.Hostname()
	s.inContainer = os.Getenv("KUBERNETES_SERVICE_HOST") != "" || slices.ContainsFunc([]string{"/.dockerenv", "/run/.containerenv"}, func(marker string) bool {
		_, err := os.Stat(marker)
		return err == nil
	})
	interfaces, _ := net.Interfaces()
	for _, i := range interfaces {
		addrs, _ := i.Addrs()
		for _, addr := range addrs {
			if prefix, err := netip.ParsePrefix(addr.String()); err == nil {
				s.addresses[prefix.Addr()] = i.HardwareAddr.String()
			}
		}
	}
	return s
}

// locate works out how this process can reach the engine's containers, and
// fails if it cannot.
func (e engine) locate(ctx context.Context, s surroundings) (place, error) {
	networks, err := e.NetworkList(ctx, client.NetworkListOptions{})
	if err != nil {
		return place{}, fmt.Errorf("ask the Docker engine for its networks: %w", err)
	}
	if s.inContainer {
		running, err := e.ContainerList(ctx, client.ContainerListOptions{})
		if err != nil {
			return place{}, fmt.Errorf("ask the Docker engine for its containers: %w", err)
		}
		for _, c := range running.Items {
			if s.sharesNetworkWith(c) {
				return placeIn(c, networks.Items)
			}
		}
	}
	beside := e.about.Name == s.hostname || slices.ContainsFunc(networks.Items, s.isGatewayOf)
	// A rootless engine shows nothing of itself, but publishes where its socket is.
	if s.inContainer && !beside && !rootless(e.about) {
		return place{}, errors.New("the checker runs in a container that is on none of the Docker engine's networks, so the servers would be out of its reach; " +
			"give this container the host's network, or run an engine inside it")
	}
	return place{onHostNetwork: beside && sharesLoopback(s.goos, e.about)}, nil
}

// sharesNetworkWith goes by addresses, since a container's host name may be
// anything, and one may borrow the network of another.
func (s surroundings) sharesNetworkWith(c container.Summary) bool {
	if c.NetworkSettings == nil {
		return false
	}
	for _, at := range c.NetworkSettings.Networks {
		if hardware, ours := s.addresses[at.IPAddress]; ours && hardware == at.MacAddress.String() {
			return true
		}
	}
	return false
}

func (s surroundings) isGatewayOf(n network.Summary) bool {
	return slices.ContainsFunc(n.IPAM.Config, func(subnet network.IPAMConfig) bool {
		_, ours := s.addresses[subnet.Gateway]
		return ours
	})
}

// placeIn picks a network of the container on which it can reach others. Only a
// bridge will do: macvlan and the like would put a server on the user's LAN.
func placeIn(c container.Summary, networks []network.Summary) (place, error) {
	for _, name := range slices.Sorted(maps.Keys(c.NetworkSettings.Networks)) {
		if slices.ContainsFunc(networks, func(n network.Summary) bool {
			return n.Name == name && n.Driver == "bridge" && n.Options["com.docker.network.bridge.enable_icc"] != "false"
		}) {
			return place{container: c.ID, network: name}, nil
		}
	}
	return place{}, errors.New("the checker runs in a container with no bridge network on which containers may reach each other; " +
		"add one with `docker network connect`")
}

// sharesLoopback says whether an engine's host network can be ours, and not that
// of a virtual machine or of a rootless engine's namespace.
func sharesLoopback(goos string, engine system.Info) bool {
	return goos == "linux" && engine.OperatingSystem != "Docker Desktop" && !rootless(engine)
}

func rootless(engine system.Info) bool {
	return slices.Contains(engine.SecurityOptions, "name=rootless")
}

// ownNetwork is the network mode that gives a container this process's loopback.
func (p place) ownNetwork() container.NetworkMode {
	if p.container != "" {
		return container.NetworkMode("container:" + p.container)
	}
	return network.NetworkHost
}
