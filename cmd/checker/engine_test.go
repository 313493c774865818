//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/servers"
)

// mockEngine answers as an idle Docker engine on this machine, and returns its DOCKER_HOST.
func mockEngine(t *testing.T, architecture string) string {
	hostname, _ := os.Hostname()
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.44")
		if strings.HasSuffix(r.URL.Path, "/info") {
			fmt.Fprintf(w, `{"Name": %q, "Architecture": %q}`, hostname, architecture)
		} else {
			fmt.Fprint(w, "[]")
		}
	}))
	t.Cleanup(engine.Close)
	return "tcp://" + engine.Listener.Addr().String()
}

// survey returns what doctor says of the docker runtime's servers, by their names.
func survey(t *testing.T, env ...string) map[string]servers.Availability {
	doctor := exec.Command("checker", "doctor", "--json")
	doctor.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, env...)
	output, err := doctor.Output()
	var all []servers.Availability
	if err != nil || json.Unmarshal(output, &all) != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	byName := map[string]servers.Availability{}
	for _, a := range all {
		if a.Runtime == servers.Docker {
			byName[a.Name] = a
		}
	}
	return byName
}

func TestSQLServerNeedsAnAMD64Engine(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		architecture, image string
		present             bool
	}{{"x86_64", "", true}, {"aarch64", "", false}, {"aarch64", "sql:mine", true}} {
		found := survey(t, "DOCKER_HOST="+mockEngine(t, c.architecture), "ONCECHECK_SERVICEBUS_SQL_IMAGE="+c.image,
			"ONCECHECK_ACCEPT_SERVICEBUS_EMULATOR_EULA=Y", "ONCECHECK_ACCEPT_SQL_SERVER_EULA=Y")
		if emulator := found["emulator"]; emulator.Present != c.present || strings.Contains(emulator.Detail, "amd64 only") == c.present || !found["localstack"].Present {
			t.Errorf("%+v: got %+v", c, found)
		}
	}
}
