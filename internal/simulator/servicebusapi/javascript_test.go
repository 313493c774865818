//go:build integration

package servicebusapi

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestJavaScriptSDK(t *testing.T) {
	modules := must(filepath.Abs("../../../.tools/node/node_modules"))
	if _, err := os.Stat(filepath.Join(modules, "@azure", "service-bus")); err != nil {
		t.Fatalf("%v\n(scripts/install-servers.sh installs the SDK; put .tools/bin first on PATH)", err)
	}
	for check, settings := range map[string]Settings{
		"settle":         {},
		"batches":        {},
		"big":            {},
		"subscribe":      {},
		"renew":          {},
		"expiry":         {LockDuration: "PT1S"},
		"deadLetters":    {MaxDeliveryCount: 1},
		"deduplication":  {RequiresDuplicateDetection: true},
		"sessions":       {RequiresSession: true},
		"missingQueue":   {},
		"administration": {},
	} {
		t.Run(check, func(t *testing.T) {
			r := newRig(t, settings, WithManagement())
			node := exec.CommandContext(r.ctx, "node", "testdata/sdk.cjs", check, r.connectionString())
			node.Env = append(os.Environ(), "NODE_PATH="+modules)
			if output, err := node.CombinedOutput(); err != nil || !strings.Contains(string(output), "passed") {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
