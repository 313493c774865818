package verify_test

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/oncecheck/oncecheck/internal/verify"
	"github.com/oncecheck/oncecheck/results"
)

// everythingStored returns what a run printed and each of its files, decompressed.
func everythingStored(t *testing.T, v results.Verification) map[string]string {
	t.Helper()
	stored := map[string]string{"the output": v.Text()}
	err := filepath.WalkDir(string(v.Folder), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if err == nil && filepath.Ext(path) == ".zst" {
			reader, _ := zstd.NewReader(bytes.NewReader(content))
			defer reader.Close()
			content, err = io.ReadAll(reader)
		}
		stored[entry.Name()] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

// Each value has LEAK in it. The command prints them all, in several ways, before it consumes.
const leakyFile = `
command: |
  export STRIPE=LEAK01x DB=LEAK02x
  show() { echo "$@"; }
  show --db LEAK03x --stripe=LEAK04x --password '$LEAK05x' --note='two LEAK06x' -uLEAK07x
  printf 'Basic %s\n' "$(printf %s "$BASIC" | base64)"
  printf '%s\n' "$QUOTED" | sed 's/["\\]/\\&/g'
  exec "$CONSUMER" consume key varying-path
pass_env: [PASSED, CONSUMER, NOT_SET_ANYWHERE]
env:
  QUOTED: 'pa"ss\LEAK08x'
  CONFIG: '{"a": "LEAK09x"}'
  SENTRY_DSN: https://LEAK10x@example.invalid/1
  SIGNING: LEAK11x${PORT}
  BASIC: me:LEAK12x
  EFFECT_URL: ${EFFECT_URL}/LEAK13x
  Orders: ${QUEUE_NAME}
  LEVEL: debug
setup:
  - "echo curl -H 'Authorization: Bearer LEAK14x' -u me:LEAK15x"
message:
  body: '{"id": "{{id}}", "tenant": "LEAK16x-{{id}}"}'
  headers: {Session: LEAK17x}
effects: {http: true, key: tenant}
`

func TestNoValueOfTheUsersIsStored(t *testing.T) {
	t.Setenv("AWS_SESSION_TOKEN", "LEAK18x")
	t.Setenv("PASSED", "LEAK19x")
	t.Setenv("CONSUMER", os.Args[0])
	spec := specFor(t, "", leakyFile)
	v := execute(t, spec, onSimulator("twin", "cut@before-post*"))
	expect(t, v, "pass")
	stored := everythingStored(t, v)
	for name, content := range stored {
		// The second is part of BASIC in base64.
		for _, unwanted := range []string{"leak0", "leak1", "tevbszey", strings.ToLower("HOME=" + os.Getenv("HOME") + " "), "not_set_anywhere="} {
			if i := strings.Index(strings.ToLower(content), unwanted); i >= 0 {
				t.Errorf("%s holds %q", name, content[max(i-60, 0):min(i+20, len(content))])
			}
		}
	}
	// The search would have found them: the places where they stood are there.
	for name, wanted := range map[string][]string{
		results.HistoryFile:  {"/effects/[secret]", `"key":"[secret]`},
		results.ScenarioFile: {"--stripe=[secret]", "LEVEL: debug"},
		"twin.log": {
			"--db [secret]", "Basic [secret]", "PASSED=[secret]", "Orders=oncecheck-", "LEVEL=debug",
			"AWS_EC2_METADATA_DISABLED=true", "HTTPS_PROXY=http://127.0.0.1:",
		},
	} {
		for _, text := range wanted {
			if !strings.Contains(stored[name], text) {
				t.Errorf("%s lacks %q:\n%.3000s", name, text, stored[name])
			}
		}
	}

	replay, err := verify.Recall(v.Folder)
	if err != nil {
		t.Fatal(err)
	}
	parts := func(s verify.Spec) []any { return []any{s.Command, s.Env, s.Setup, s.Message} }
	if diff := cmp.Diff(parts(spec), parts(replay)); diff != "" {
		t.Errorf("(-file +replay):\n%s", diff)
	}
	if err := os.Remove(replay.SecretsFrom); err != nil {
		t.Fatal(err)
	}
	if _, err := verify.Recall(v.Folder); err == nil || !strings.Contains(err.Error(), replay.SecretsFrom) {
		t.Errorf("a replay without the file gives %v", err)
	}
}

func TestAReplayAsksForACommandThatWasGivenAfterTheDashes(t *testing.T) {
	t.Parallel()
	spec, command := specFor(t, "", "command: [another, --tenant, other]"), []string{os.Args[0], "consume", "key", "--tenant", "LEAK01x"}
	spec.UseCommand(command)
	v := execute(t, spec, onSimulator("twin"))
	if _, err := verify.Recall(v.Folder); err == nil || !strings.Contains(err.Error(), "-- COMMAND") {
		t.Errorf("a replay without the command gives %v", err)
	}
	if replay, err := verify.Recall(v.Folder, command...); err != nil || !slices.Equal(replay.Command, command) {
		t.Errorf("got %v and %v", replay.Command, err)
	}
}
