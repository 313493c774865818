//go:build unix

package sqs

import (
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/process/processtest"
)

func TestFauxqsIsAbsentWithAnOldNode(t *testing.T) {
	processtest.Install(t, "bin", map[string]string{
		"bin/node": "echo v22.4.1", "bin/fauxqs": "->../pkg/dist/cli.js", "pkg/dist/cli.js": "", "pkg/dist/app.js": "",
	})
	if _, err := locateFauxqs(t.Context()); err == nil || !strings.HasSuffix(err.Error(), "PATH has v22.4.1") {
		t.Errorf("got %v", err)
	}
}
