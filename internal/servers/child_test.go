//go:build unix

package servers_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/process"
	"github.com/oncecheck/oncecheck/internal/process/processtest"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
)

func TestAServerThatDiesAtStartIsReportedWithItsLog(t *testing.T) {
	logs := t.TempDir()
	temp := processtest.Install(t, "bin", map[string]string{"bin/moto_server": "echo out of luck >&2; exit 7"})
	t.Setenv("TMPDIR", temp)
	choice, err := catalog.Choose(t.Context(), servers.Spec{Service: "sqs", Name: "moto"})
	if err != nil {
		t.Fatal(err)
	}
	_, err = choice.Start(t.Context(), logs)
	if err == nil || !strings.Contains(err.Error(), "exit status 7") || !strings.HasSuffix(err.Error(), "out of luck") {
		t.Errorf("got %v", err)
	}
	if left, _ := filepath.Glob(filepath.Join(temp, process.FolderPrefix+"*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
