package processtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Install writes scripts, or links where the text begins with "->", below a
// new folder, and makes one folder in it the whole PATH.
func Install(t *testing.T, path string, files map[string]string) string {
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
