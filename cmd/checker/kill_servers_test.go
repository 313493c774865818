//go:build integration && linux

package main

import (
	"os/exec"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/internal/services/servicestest"
)

func killRabbitMQRuns(t *testing.T, flags ...string) {
	victim{
		scenario: "broker: rabbitmq\nnemesis: {faults: [{kind: pause, at: 500ms, for: 1s}]}",
		flags:    flags, scratch: t.TempDir(),
		phases: []phase{{"Running", 6 * time.Second}, {"Server:", 4 * time.Second}, {"draining", time.Second}},
	}.killRuns(t, 20, 2)
}

func TestNightlyKillAtRandomInstantsOnANativeServer(t *testing.T) {
	killRabbitMQRuns(t, "--runtime", "native")
}

func TestNightlyKillAtRandomInstantsInDocker(t *testing.T) {
	killRabbitMQRuns(t, "--runtime", "docker", "--image", servicestest.Image(t, "rabbitmq"))
	// The containers of other packages' tests go when those end.
	eventually(t, "no container is left", func() bool {
		left, err := exec.Command("docker", "ps", "--all", "--quiet", "--filter", "name=oncecheck-").Output()
		must(t, err)
		return len(left) == 0
	})
}
