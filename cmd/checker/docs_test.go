package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/verify"
)

// manual returns the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for _, pattern := range []string{"../../*.md", "../../docs/*.md", "../../examples/*.md"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			must(t, err)
			pages[path] = string(text)
		}
	}
	if len(pages) == 0 {
		t.Fatal("there are no pages")
	}
	return pages
}

func TestTheManualsCommandsAreAccepted(t *testing.T) {
	t.Parallel()
	for path, text := range manual(t) {
		for _, line := range regexp.MustCompile(`(?m)^(?:bin/|- run: )?checker ([^#|>&\n]*)`).FindAllStringSubmatch(text, -1) {
			cmd, args, err := rootCommand(newConsole(os.Stdout, os.Stderr)).Find(strings.Fields(strings.ReplaceAll(line[1], "'", "")))
			if err == nil {
				err = cmd.ParseFlags(args)
			}
			if args = cmd.Flags().Args(); err == nil {
				err = cmd.ValidateArgs(args)
			}
			if err == nil && cmd.Name() == "run" && filepath.Ext(args[0]) == "" {
				_, err = scenario.Load(args[0])
			}
			if err != nil {
				t.Errorf("%s: %s: %v", path, line[0], err)
			}
		}
	}
}

func TestTheManualsScenariosRun(t *testing.T) {
	t.Parallel()
	for path, text := range manual(t) {
		for i, block := range regexp.MustCompile("(?s)```yaml\n([a-z].*?)```").FindAllStringSubmatch(text, -1) {
			t.Run(fmt.Sprint(filepath.Base(path), "-", i), func(t *testing.T) {
				t.Parallel()
				example, file := block[1], filepath.Join(t.TempDir(), "example.yaml")
				if !strings.Contains(example, "broker:") && !strings.Contains(example, "extends:") {
					example = "broker: sqs\n" + example
				}
				must(t, os.WriteFile(file, []byte(example), 0o600))
				runExample(t, file, example)
			})
		}
	}
}

// runExample runs a file on the simulator, or only checks one that needs a server.
func runExample(t *testing.T, file, text string) {
	t.Helper()
	switch {
	case strings.Contains(text, "command:"):
		must(t, os.WriteFile(filepath.Join(filepath.Dir(file), "schema.sql"), nil, 0o600))
		_, err := verify.Load(file)
		must(t, err)
	case strings.Contains(text, "broker: postgres"):
		s, err := scenario.Load(file)
		must(t, err)
		_, err = s.Resolve("q")
		must(t, err)
	default:
		// So short a run may have any verdict, but must have one.
		cmd, output := checker(t, "run", file, "--runtime", "builtin", "--duration", "6s", "--json")
		_ = cmd.Run()
		if !strings.Contains(output.String(), `"verdict":`) {
			t.Errorf("there is no verdict:\n%s", output)
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for path, text := range manual(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			_, err := os.Stat(target)
			content, _ := os.ReadFile(target)
			heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(regexp.QuoteMeta(link[2]), "-", "[ -]") + `$`)
			if err != nil || link[2] != "" && !heading.Match(content) {
				t.Errorf("%s: the link %s leads nowhere", path, link[0])
			}
		}
	}
}
