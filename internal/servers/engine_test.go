package servers

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"
)

// PinnedImage returns the image that a plan runs unless it is given another.
func PinnedImage(p Choice) string { return p.offer.image }

// mockEngine answers the engine's API on loopback, by each path without its version.
func mockEngine(t *testing.T, routes map[string]http.HandlerFunc) *client.Client {
	mux := http.NewServeMux()
	for path, handler := range routes {
		mux.HandleFunc("/v1.44"+path, handler)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	docker, err := client.New(client.WithHost("tcp://"+server.Listener.Addr().String()), client.WithAPIVersion("1.44"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { docker.Close() })
	return docker
}

func answer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func TestTheCheckerFindsItsPlace(t *testing.T) {
	docker := mockEngine(t, map[string]http.HandlerFunc{
		"/networks": answer(`[
			{"Name": "bridge", "Driver": "bridge", "IPAM": {"Config": [{"Gateway": "172.17.0.1"}]}},
			{"Name": "job", "Driver": "bridge"},
			{"Name": "a-lan", "Driver": "macvlan"},
			{"Name": "apart", "Driver": "bridge", "Options": {"com.docker.network.bridge.enable_icc": "false"}}]`),
		"/containers/json": answer(`[
			{"Id": "host", "NetworkSettings": {"Networks": {"host": {}}}},
			{"Id": "dev", "NetworkSettings": {"Networks": {"a-lan": {}, "job": {"IPAddress": "172.18.0.2", "MacAddress": "02:00:00:00:00:01"}}}},
			{"Id": "alone", "NetworkSettings": {"Networks": {"apart": {"IPAddress": "172.19.0.2", "MacAddress": "02:00:00:00:00:01"}}}}]`),
	})
	at := func(inContainer bool, ip, hardware string) surroundings {
		return surroundings{"linux", "here", inContainer, map[netip.Addr]string{netip.MustParseAddr(ip): "02:00:00:00:00:" + hardware}}
	}
	for _, c := range []struct {
		name    string
		s       surroundings
		about   system.Info
		want    place
		refusal string
	}{
		{name: "on the engine's host", s: at(false, "172.17.0.1", "09"), want: place{onHostNetwork: true}},
		{name: "beside a virtual machine", s: at(false, "10.0.0.5", "09")},
		{name: "in a dev container", s: at(true, "172.18.0.2", "01"), want: place{container: "dev", network: "job"}},
		{name: "with the engine in its container", s: at(true, "172.17.0.1", "09"), want: place{onHostNetwork: true}},
		{name: "with a rootless engine", s: at(true, "10.0.0.5", "09"), about: system.Info{SecurityOptions: []string{"name=rootless"}}},
		{name: "at the same address of another engine", s: at(true, "172.18.0.2", "09"), refusal: "out of its reach"},
		{name: "kept from other containers", s: at(true, "172.19.0.2", "01"), refusal: "no bridge network"},
	} {
		got, err := engine{Client: docker, about: c.about}.locate(t.Context(), c.s)
		if got != c.want || (err != nil) != (c.refusal != "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: got %+v, %v", c.name, got, err)
		}
	}
}

func TestAPullShowsItsProgressAndExplainsItsFailure(t *testing.T) {
	const patience = 500 * time.Millisecond
	downloading := func(mb int) string {
		return fmt.Sprintf(`{"id": "a", "status": "Downloading", "progressDetail": {"current": %d000000, "total": 40000000}}`, mb)
	}
	var slowly []string // These take longer than the patience in all.
	for mb := range 40 {
		slowly = append(slowly, downloading(mb+1))
	}
	for _, c := range []struct {
		name     string
		messages []string
		// repeat sends the last message for ever.
		repeat, arrives bool
		failure         string
	}{
		{name: "slow", messages: slowly, arrives: true},
		{name: "fails midway", messages: []string{downloading(10), `{"errorDetail": {"message": "no space left"}}`}, failure: "no space left (10 of at least 40 MB downloaded)"},
		{name: "ends midway", messages: []string{downloading(10)}, failure: "ended it early"},
		{name: "is cut off", messages: []string{downloading(10), `{"sta`}, failure: "unexpected EOF (10 of"},
		{name: "repeats itself", messages: []string{downloading(10)}, repeat: true, failure: "no progress for 500ms (10 of"},
		{name: "never answers", repeat: true, failure: "no progress for 500ms"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			docker := mockEngine(t, map[string]http.HandlerFunc{
				"/images/create": func(w http.ResponseWriter, r *http.Request) {
					for i := 0; (i < len(c.messages) || c.repeat) && r.Context().Err() == nil; i++ {
						if len(c.messages) > 0 {
							fmt.Fprint(w, c.messages[min(i, len(c.messages)-1)])
							_ = http.NewResponseController(w).Flush()
						}
						time.Sleep(20 * time.Millisecond)
					}
				},
				"/images/broker:1/json": func(w http.ResponseWriter, _ *http.Request) {
					if !c.arrives {
						w.WriteHeader(http.StatusNotFound)
					}
					_ = json.NewEncoder(w).Encode(struct{}{})
				},
			})
			var lines []string
			ctx, abort := context.WithCancelCause(WithProgress(t.Context(), func(line string) { lines = append(lines, line) }))
			defer abort(nil)
			_, err := puller{APIClient: docker, patience: patience, abort: abort}.ImagePull(ctx, "broker:1", client.ImagePullOptions{})
			if c.failure != "" {
				if cause := context.Cause(ctx); err == nil || !strings.Contains(fmt.Sprint(cause), c.failure) {
					t.Errorf("got %v, with the cause %v", err, cause)
				}
			} else if err != nil || len(lines) != 42 || lines[20] != "  broker:1: 20 of at least 40 MB downloaded" {
				t.Errorf("got %v after %q", err, lines)
			}
		})
	}
}

func TestOnlyLocalEnginesCount(t *testing.T) {
	for host, want := range map[string]bool{
		"unix:///run/engine.sock": true, "npipe:////./pipe/engine": true, "tcp://127.0.0.1:2375": true,
		"tcp://localhost:2375": true, "tcp://docker:2375": false, "ssh://me@192.0.2.1": false,
	} {
		if onThisMachine(host) != want {
			t.Errorf("onThisMachine(%q) = %t", host, !want)
		}
	}
}

func TestOnlyAnEngineOnOurOwnNetworkRunsClusters(t *testing.T) {
	plain := system.Info{OperatingSystem: "Debian GNU/Linux 12", SecurityOptions: []string{"name=seccomp,profile=default"}}
	if !sharesLoopback("linux", plain) {
		t.Error("a plain engine on Linux is refused")
	}
	if sharesLoopback("darwin", plain) ||
		sharesLoopback("linux", system.Info{OperatingSystem: "Docker Desktop"}) ||
		sharesLoopback("linux", system.Info{SecurityOptions: []string{"name=rootless"}}) {
		t.Error("an engine with a network of its own is taken")
	}
}
