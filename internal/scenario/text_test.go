package scenario

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

type freeText struct {
	Env   map[string]string   `yaml:"env"`
	Words []string            `yaml:"words,flow"`
	Maps  []map[string]string `yaml:"maps,omitempty"`
	Wait  time.Duration       `yaml:"wait"`
}

func fileOf(t *testing.T, text string) string {
	file := filepath.Join(t.TempDir(), "test.yaml")
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestTextKeepsItsSpaces(t *testing.T) {
	var got freeText
	_, err := ReadInto(fileOf(t, `
env:
  double: "Bearer "
  single: '  a'
  plain:   b   
  literal: |
    c
     d
  folded: >
    e
    f
words: [cut, -d, " ", "\t"]
wait: " 2s "`), &got)
	want := freeText{
		Env:   map[string]string{"double": "Bearer ", "single": "  a", "plain": "b", "literal": "c\n d\n", "folded": "e f"},
		Words: []string{"cut", "-d", " ", "\t"}, Wait: 2 * time.Second,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestInvisibleMistakesAreNamedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"wait:\u00a01s\nenv: {}":          `test.yaml:1: not valid YAML: a no-break space stands where a plain one must, in "wait:\u00a01s"`,
		"wait: 1s\nenv: {A:\u00a0b}":      "test.yaml:2: env.A:\u00a0b: a no-break space",
		"env:\n\u00a0\u00a0A: b":          "test.yaml:2: \u00a0\u00a0A: a no-break space",
		"wait: 1s\n\nenv: {A: Z\xfcrich}": "test.yaml:3: not valid YAML: save the file as UTF-8",
	} {
		if _, err := ReadInto(fileOf(t, text), new(freeText)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestStoredTextReadsBackTheSame(t *testing.T) {
	file := fileOf(t, "")
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("a \t\n\r:#-\"é"))).Draw(t, "text")
		want := freeText{Env: map[string]string{"k": text}, Words: []string{text}, Maps: []map[string]string{{"k": text}}}
		stored, err := Dump(want)
		if err == nil {
			err = os.WriteFile(file, stored, 0o644)
		}
		var got freeText
		if err == nil {
			_, err = ReadInto(file, &got)
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%v\n%s\n%s", err, diff, stored)
		}
	})
}

func TestHugeFilesAreRefusedInLittleMemory(t *testing.T) {
	long, filled := strings.Repeat("x", 100_000), func(unit string) string { return strings.Repeat(unit, (maxFileSize-100)/len(unit)) }
	for text, want := range map[string]string{
		"words: [&a " + long + strings.Repeat(", *a", 20_000) + "]":            "test.yaml:1: words[42]: aliases expand to more than 4 MiB",
		"maps: [&a {? " + long + ": v}" + strings.Repeat(", *a", 20_000) + "]": "aliases expand to more than 4 MiB",
		"words: [" + filled("a,") + "]":                                        "limit of 3000000 words",
		"words: [" + filled(`""`) + "]":                                        "limit of 3000000 words",
		"words:\n" + filled("-\n"):                                             "limit of 3000000 words",
		filled("a:\n"):                                                         "limit of 3000000 words",
	} {
		file := fileOf(t, text)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := ReadInto(file, new(freeText))
		runtime.ReadMemStats(&after)
		if mb := (after.TotalAlloc - before.TotalAlloc) >> 20; err == nil || !strings.Contains(err.Error(), want) || mb > 150 {
			t.Errorf("%q: got %v after %d MiB", clip(text), err, mb)
		}
	}
}

func TestLongMappingsAndValuesGetShortErrors(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("a: b\n", maxKeys+1):                              "a mapping may have 100000 keys",
		"broker: sqs\nqueue: {type: " + strings.Repeat("x", 1<<20) + "}": "test.yaml:2: queue.type: ",
	} {
		if _, err := resolve(text); err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 3000 {
			t.Errorf("got %.3000v", err)
		}
	}
}

func TestTheLongestScheduleIsWithinTheLimits(t *testing.T) {
	one, err := ScheduleYAML(nemesis.Schedule{{
		Kind: nemesis.Latency, At: new(100*time.Hour + time.Millisecond), For: time.Second, Target: []string{"c1", "c2"},
		Direction: nemesis.ToBroker, On: wire.Points()[0], Delay: time.Second, Jitter: time.Second,
	}})
	if err == nil {
		err = checkSize([]byte(strings.Repeat(strings.TrimPrefix(string(one), "faults:\n"), nemesis.MaxFaults)), false)
	}
	if err != nil {
		t.Error(err)
	}
}

func TestReadTextDecodesAndIsBounded(t *testing.T) {
	for _, saved := range []string{"é;", "\ufeffé;", "\xff\xfe\xe9\x00;\x00"} {
		if got, err := ReadText(fileOf(t, saved)); got != "é;" || err != nil {
			t.Errorf("%q reads as %q, %v", saved, got, err)
		}
	}
	if _, err := ReadText(fileOf(t, strings.Repeat("x", maxFileSize+1))); err == nil || !strings.Contains(err.Error(), "test.yaml: the file is larger than the limit of 16 MiB") {
		t.Errorf("got %v", err)
	}
}
