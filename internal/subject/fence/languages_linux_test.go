//go:build integration

package fence

import (
	"embed"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/oncecheck/oncecheck/internal/process/processtest"
)

// The programs travel inside the test, since an ordinary user may not read the repository.
//
//go:embed testdata/obey.py testdata/obey.js testdata/Obey.java
var programs embed.FS

func script(t *testing.T, interpreter, name string) []string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, programs))
	_, err := exec.LookPath(interpreter)
	must(t, err)
	return []string{interpreter, filepath.Join(dir, "testdata", name)}
}

func showsPlainFiles(t *testing.T, argv []string) {
	w := watch(t)
	p, marks := startPuppet(t, w.Fence, argv, plain), filepath.Join(w.dir, "marks")
	p.do("replace", marks)
	w.expect(t, "creation of marks.tmp", "write to marks.tmp", "sync of marks.tmp", "rename of marks.tmp")
	w.begin(func(name string) syscall.Errno {
		return map[string]syscall.Errno{"sync of marks.tmp": syscall.EIO}[name]
	})
	if answer := p.try("replace", marks); !strings.Contains(answer, "put error") && !strings.Contains(answer, "EIO") {
		t.Errorf("a failed sync gives %q", answer)
	}
}

func TestTheFenceHoldsForPython(t *testing.T) {
	processtest.AsOrdinaryUser(t, func(t *testing.T) {
		argv := script(t, "python3", "obey.py")
		holds(t, argv, commonRoutes)
		showsTransactions(t, argv)
		showsPlainFiles(t, argv)
	})
}

func TestTheFenceHoldsForNode(t *testing.T) {
	processtest.AsOrdinaryUser(t, func(t *testing.T) {
		argv := script(t, "node", "obey.js")
		holds(t, argv, commonRoutes)
		showsPlainFiles(t, argv)
	})
}

func TestNightlyTheFenceHoldsForJava(t *testing.T) {
	processtest.AsOrdinaryUser(t, func(t *testing.T) { holds(t, script(t, "java", "Obey.java"), commonRoutes) })
}

// The container has the engine's default profile and capabilities. It borrows this
// machine's programs, read-only, so that no image has to hold four languages.
func TestTheFenceHoldsInDocker(t *testing.T) { inDocker(t, "Go|Python|Node") }

func TestNightlyTheFenceHoldsForJavaInDocker(t *testing.T) { inDocker(t, "Java") }

func inDocker(t *testing.T, languages string) {
	self, err := os.Executable()
	must(t, err)
	image := os.Getenv("ONCECHECK_TEST_IMAGE_SQS") // It holds one static program, and nothing in our way.
	if image == "" {
		t.Fatal("run this through scripts/with-docker.sh")
	}
	args := []string{"run", "--rm", "--network", "none", "--tmpfs", "/tmp:exec,mode=1777", "--entrypoint", "/test", "--volume", self + ":/test:ro"}
	args = append(args, "--sysctl", "net.ipv6.conf.lo.disable_ipv6=0") // Some mocks listen on ::1.
	args = append(args, "--dns", "127.0.0.1", "--dns-search", "corp.invalid", "--dns-option", "ndots:5", "--env", ownResolver+"=1")
	folders, _ := filepath.Glob("/etc/java*")
	path := "/usr/bin:/bin"
	for _, interpreter := range []string{"node", "python3", "java"} {
		if found, err := exec.LookPath(interpreter); err == nil {
			if bin := filepath.Dir(realPath(found)); !within(bin, "/usr") {
				folders = append(folders, filepath.Dir(bin))
				path += ":" + bin
			}
		}
	}
	for _, dir := range append(folders, "/usr", "/bin", "/lib", "/lib64", "/etc/alternatives") {
		if _, err := os.Stat(dir); err == nil {
			args = append(args, "--volume", dir+":"+dir+":ro")
		}
	}
	args = append(args, "--env", "PATH="+path, image, "-test.v", "-test.run", "TheFenceHoldsFor("+languages+")$")
	output, err := exec.CommandContext(t.Context(), "docker", args...).CombinedOutput()
	if passed := strings.Count(string(output), "\n--- PASS"); err != nil || passed != strings.Count(languages, "|")+1 {
		t.Errorf("%v\n%s", err, output)
	}
}
