//go:build unix

// Package processtest helps tests whose outcome depends on who runs them.
package processtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// AsOrdinaryUser runs a top-level test's body without privileges. Under root it
// runs the test again, as nobody, from a copy of the test binary.
func AsOrdinaryUser(t *testing.T, body func(*testing.T)) {
	t.Helper()
	if os.Getuid() != 0 {
		body(t)
		return
	}
	const nobody = 65534
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "nobody")
	must(err)
	defer os.RemoveAll(dir)
	must(os.Chown(dir, nobody, nobody))
	self, err := os.Executable()
	must(err)
	// A file that we wrote ourselves could be held open by another test's fork.
	must(exec.Command("install", "-m", "755", self, filepath.Join(dir, "test")).Run())
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "test"), "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "TMPDIR="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Errorf("as nobody: %v\n%s", err, output)
	}
}
