// Package servicestest starts servers for tests.
package servicestest

import (
	"os"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
)

// Start starts a server that stops when the test ends, and fails the test if
// the machine lacks it. In the docker runtime it runs [Image], unless the spec
// names one.
func Start(t testing.TB, spec servers.Spec) servers.Server {
	t.Helper()
	if spec.Runtime == servers.Docker && spec.Image == "" {
		spec.Image = Image(t, spec.Service)
	}
	plan, err := catalog.Choose(t.Context(), spec)
	if err != nil {
		t.Fatalf("%v\n(scripts/install-servers.sh installs the native servers; put .tools/bin first on PATH)", err)
	}
	server, err := plan.Start(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			t.Errorf("stop the server: %v", err)
		}
	})
	return server
}

// Image returns the image that scripts/with-docker.sh has made from
// scripts/images/NAME.sh. A broker's image has the broker's name.
func Image(t testing.TB, name string) string {
	t.Helper()
	variable := "ONCECHECK_TEST_IMAGE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	image := os.Getenv(variable)
	if image == "" {
		t.Fatalf("%s is not set: run this test under scripts/with-docker.sh", variable)
	}
	return image
}
