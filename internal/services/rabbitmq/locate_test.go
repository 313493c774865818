//go:build unix

package rabbitmq

import (
	"path/filepath"
	"testing"

	"github.com/oncecheck/oncecheck/internal/process/processtest"
)

func TestLocateRabbitMQ(t *testing.T) {
	for name, c := range map[string]struct {
		path, want string
		files      map[string]string
	}{
		"conda-forge": {"bin", "lib/rabbitmq/sbin", map[string]string{
			"bin/rabbitmq-server": "->../lib/rabbitmq/sbin/wrapper", "lib/rabbitmq/sbin/wrapper": "",
		}},
		"Debian": {"sbin", "lib/rabbitmq/lib/server/sbin", map[string]string{
			"sbin/rabbitmq-server": "", "lib/rabbitmq/bin/rabbitmq-server": "->../lib/server/sbin/rabbitmq-server",
		}},
		"Homebrew": {"sbin", "Cellar/rabbitmq/4/sbin", map[string]string{
			"sbin/rabbitmq-server": "->../Cellar/rabbitmq/4/sbin/rabbitmq-server",
		}},
	} {
		c.files[c.want+"/rabbitmq-server"], c.files[c.want+"/rabbitmq-env"] = "", ""
		root := processtest.Install(t, c.path, c.files)
		if got, err := locateRabbitMQ(t.Context()); got != filepath.Join(root, c.want, "rabbitmq-server") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
