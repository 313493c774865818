//go:build unix

package servers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/process"
)

// install writes scripts, or links where the text begins with "->", below a
// new folder, and makes one folder in it the whole PATH.
func install(t *testing.T, path string, files map[string]string) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	for name, text := range files {
		name = filepath.Join(root, name)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(name), 0o755)
		}
		if err != nil {
			break
		}
		if target, ok := strings.CutPrefix(text, "->"); ok {
			err = os.Symlink(target, name)
		} else {
			err = os.WriteFile(name, []byte("#!/bin/sh\n"+text), 0o755)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Join(root, path))
	return root
}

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
		root := install(t, c.path, c.files)
		if got, err := locateRabbitMQ(t.Context()); got != filepath.Join(root, c.want, "rabbitmq-server") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestFauxqsIsAbsentWithAnOldNode(t *testing.T) {
	install(t, "bin", map[string]string{
		"bin/node": "echo v22.4.1", "bin/fauxqs": "->../pkg/dist/cli.js", "pkg/dist/cli.js": "", "pkg/dist/app.js": "",
	})
	if _, err := locateFauxqs(t.Context()); err == nil || !strings.HasSuffix(err.Error(), "PATH has v22.4.1") {
		t.Errorf("got %v", err)
	}
}

func TestAServerThatDiesAtStartIsReportedWithItsLog(t *testing.T) {
	logs := t.TempDir()
	temp := install(t, "bin", map[string]string{"bin/moto_server": "echo out of luck >&2; exit 7"})
	t.Setenv("TMPDIR", temp)
	plan, err := Choose(t.Context(), Spec{Broker: "sqs", Name: "moto"})
	if err != nil {
		t.Fatal(err)
	}
	_, err = plan.Start(t.Context(), logs)
	if err == nil || !strings.Contains(err.Error(), "exit status 7") || !strings.HasSuffix(err.Error(), "out of luck") {
		t.Errorf("got %v", err)
	}
	if left, _ := filepath.Glob(filepath.Join(temp, process.FolderPrefix+"*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
