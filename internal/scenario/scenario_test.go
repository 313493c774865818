package scenario

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/queue"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/nemesis"
)

var sameScenario = cmp.Options{cmpopts.IgnoreUnexported(Scenario{}, nemesis.Fault{}), cmpopts.EquateEmpty()}

func resolve(text string) (Resolved, error) {
	s, err := Parse("test.yaml", []byte(text))
	if err != nil {
		return Resolved{}, err
	}
	return s.Resolve("oncecheck-test")
}

func TestBundledScenariosAreValidAndSurviveStorage(t *testing.T) {
	for _, name := range Names() {
		t.Run(name, func(t *testing.T) {
			s, err := Load(name)
			if err != nil {
				t.Fatal(err)
			}
			if !strings.HasPrefix(name, s.Broker+"-") || s.Description == "" || s.Expect.Why == "" || len(s.Runtimes) == 0 {
				t.Errorf("a bundled scenario is named after its broker, and states what it runs, where, and why it comes out as it does: %+v", s)
			}
			r, err := s.Resolve("oncecheck-test")
			if err != nil {
				t.Fatal(err)
			}
			stored, err := r.YAML()
			if err != nil {
				t.Fatal(err)
			}
			again, err := resolve(string(stored))
			if err != nil {
				t.Fatalf("%v in:\n%s", err, stored)
			}
			if diff := cmp.Diff(r.Scenario, again.Scenario, sameScenario); diff != "" {
				t.Errorf("stored and read again (-before +after):\n%s", diff)
			}

			var schedule nemesis.Schedule
			for seed := range uint64(500) {
				var scale float64
				if schedule, scale, err = r.Nemesis.Schedule(seed, r.Duration, r.Cast); err != nil || scale < 1 {
					t.Fatalf("seed %d: the faults fit only at scale %v: %v", seed, scale, err)
				}
			}
			file := filepath.Join(t.TempDir(), "schedule.yaml")
			text, err := ScheduleYAML(schedule)
			if err = errors.Join(err, os.WriteFile(file, text, 0o600)); err != nil {
				t.Fatal(err)
			}
			loaded, err := LoadSchedule(file)
			if diff := cmp.Diff(schedule, loaded, sameScenario); err != nil || diff != "" {
				t.Errorf("schedule stored and read again: %v\n%s", err, diff)
			}
		})
	}
}

func TestStarterWorksForEveryBroker(t *testing.T) {
	for _, broker := range []string{"sqs", "rabbitmq", "servicebus", "postgres"} {
		if _, err := resolve(strings.Replace(string(Starter), "broker: sqs", "broker: "+broker, 1)); err != nil {
			t.Errorf("%s: %v", broker, err)
		}
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	const sqs, postgres = "broker: sqs\n", "broker: postgres\n"
	for text, want := range map[string]string{
		sqs + "effects: {commit: inbx}":                                                          `test.yaml:2: effects.commit: unknown commit policy "inbx"; did you mean "inbox"?`,
		sqs + "effects: {store: sqlite}":                                                         "effects.commit: say how the rows are committed",
		sqs + "effects: {commit: two-phase}":                                                     "effects.commit: only a transactional queue",
		sqs + "effects: {commit: inbox, http: true}":                                             "effects.http: an inbox guards only",
		sqs + "effects: {commit: inbox, databases: 5}":                                           "effects.databases: 5 is out of range: use 1 to 4",
		sqs + "effects: {commit: inbox, databases: 0}":                                           "effects.databases: must be more than zero",
		sqs + "expect: {recovery: true}":                                                         "expect.recovery: only a two-phase commit",
		"broker: rabbitmq\neffects: {commit: if-acked}":                                          "effects.commit: this broker never answers",
		postgres + "effects: {commit: two-phase, store: sqlite}":                                 "effects.store: SQLite cannot take part",
		postgres + "effects: {commit: two-phase}\nconsumers: {ack: before}":                      "test.yaml:3: consumers.ack: with effects.commit two-phase",
		postgres + "consumers: {count: 201}":                                                     "consumers.count: 201 is out of range: use 0 to 200",
		postgres + "effects: {commit: inbox}\nnemesis: {faults: [{kind: kill, target: d2}]}":     `"d2" is no target for a kill fault`,
		postgres + "effects: {commit: inbox}\nnemesis: {faults: [{kind: kill, target: leader}]}": "have no leader",

		"":                                   "test.yaml: the file is empty",
		"- sqs":                              `test.yaml: expected lines of "key: value"`,
		"duration: 1s":                       "test.yaml: broker: a scenario needs a broker",
		"broker: rabitmq":                    `test.yaml:1: broker: unknown broker "rabitmq"; did you mean "rabbitmq"?`,
		sqs + "producers:\n  cuont: 2":       `test.yaml:3: producers.cuont: unknown key; did you mean "count"?`,
		sqs + "Duration: 2s":                 `test.yaml:2: Duration: unknown key; did you mean "duration"?`,
		sqs + "duration: 30":                 `test.yaml:2: duration: "30" has no unit: write 30s for seconds`,
		sqs + "duration: -1s":                "test.yaml:2: duration: a length of time cannot be negative",
		sqs + "duration: 1s\nduration: 2s":   "test.yaml:3: duration: already set on line 2",
		sqs + "producers: {count: 1.9}":      `test.yaml:2: producers.count: "1.9" is not a whole number`,
		sqs + "producers:\n  rate: 1,000":    `test.yaml:3: producers.rate: "1,000" is not a number`,
		sqs + "producers: {confirms: maybe}": `"maybe" is neither true nor false`,
		sqs + "producers: {count: 5000}":     "test.yaml:2: producers.count: 5000 is out of range: use 1 to 1000",
		sqs + "producers: {rate: 1e9}":       "producers.rate: 1000000000 is out of range",
		sqs + "producers: {batch: 11}":       "producers.batch: 11 is out of range: use 1 to 10",
		sqs + "producers: {size: 2000000}":   "producers.size: a batch of 1 × 2000000 bytes is over",
		sqs + "queue: {lease: 0s}":           "test.yaml:2: queue.lease: must be more than zero",
		sqs + "queue:\n  lease: 1500ms":      "test.yaml:3: queue.lease: SQS takes whole seconds",
		sqs + "consumers:\n\n  ack: auto":    "test.yaml:4: consumers.ack: this cannot be auto on SQS",
		sqs + "server: {bugs: [drop-send]}":  `did you mean "drops-send"?`,
		sqs + "queue:\n\ttype: fifo":         `test.yaml:3: not valid YAML: found character that cannot start any token, in "\ttype: fifo"`,
		sqs + "---\n" + sqs:                  "test.yaml:2: a second document begins here",
		"version: 2\nnovelty: 1":             "test.yaml:1: version: this is scenario format 2",
		"extends: sqs-standrad":              `test.yaml:1: extends: unknown bundled scenario "sqs-standrad"; did you mean "sqs-standard"?`,
		"&a {<<: *a}":                        "aliases expand to more than",

		sqs + "nemesis:\n  faults:\n  - kind: cut\n  - kind: blackhole":                                                    `test.yaml:5: nemesis.faults[1].kind: unknown fault "blackhole"; did you mean "black-hole"?`,
		sqs + "nemesis:\n  faults:\n  - kind: cut\n  - kind: partition":                                                    `test.yaml:5: nemesis.faults[1].for: this partition fault needs "for"`,
		sqs + "nemesis:\n  faults:\n  - kind: cut\n    at: 1m":                                                             "test.yaml:5: nemesis.faults[0].at: 1m0s is not within the run's duration",
		sqs + "expect:\n  servers:\n    motto: {verdict: fail}":                                                            `test.yaml:4: expect.servers.motto: unknown server "motto"; did you mean "moto"?`,
		sqs + "name: " + strings.Repeat("x", maxFileSize):                                                                  "larger than the limit",
		sqs + "nemesis: {faults: [&f {target: [" + strings.Repeat("c1,", 2000) + "]}" + strings.Repeat(",*f", 2000) + "]}": "aliases expand to more than",
	} {
		_, err := resolve(text)
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%q:\n got %v\nwant %s", clip(text), err, want)
		}
	}
}

func TestOverlongListIsRefused(t *testing.T) {
	_, err := resolve("runtimes: [" + strings.Repeat("native,", 100_001) + "]")
	if err == nil || !strings.Contains(err.Error(), "a list may have 100000 entries") {
		t.Errorf("got %v", err)
	}
}

func TestFilesAsPeopleSaveThemReadTheSame(t *testing.T) {
	const clean = "broker: sqs\nseed: 1\nguarantee: exactly-once\nduration: 1500ms\nqueue: {type: fifo, dead_letters: true}\n" +
		"nemesis:\n  faults:\n    - {kind: black-hole, target: [c1], on: ack, for: 1s}\nexpect: {verdict: fail}\n"
	want, err := resolve(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"byte-order mark":  "\ufeff" + clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"blank lines":      strings.ReplaceAll(clean, "\n", "  \n\n"),
		"document markers": "---\n" + clean + "---\n",
		"letter case":      strings.NewReplacer("sqs", "SQS", "exactly", "Exactly", "fifo", "FIFO", "black", "Black", "c1", "C1", "true", "Yes", "fail", "FAIL", "ms", "MS").Replace(clean),
		"typed loosely":    strings.NewReplacer("1500ms", "1.5 s", "[c1]", "c1", "seed: 1", `seed: "1"`).Replace(clean),
		"merge key":        strings.Replace(clean, "{type: fifo,", "{<<: {type: fifo, dead_letters: false},", 1),
	} {
		got, err := resolve(text)
		if diff := cmp.Diff(want.Scenario, got.Scenario, sameScenario); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestExtendsKeepsSettingsButNotExpectations(t *testing.T) {
	r, err := resolve("extends: sqs-delete-first\nconsumers: {ack: after}\nguarantee: at-most-once")
	if err != nil {
		t.Fatal(err)
	}
	if r.Name != "test" || r.Consumers.Processing != 20*time.Millisecond || r.Consumers.Ack != "after" || !reflect.DeepEqual(r.Expect, defaults().Expect) {
		t.Errorf("got %+v", r.Scenario)
	}
	if r.Guarantee != history.AtMostOnce || r.Producers.Retries != 0 {
		t.Errorf("under %s, producers retry %d times", r.Guarantee, r.Producers.Retries)
	}
}

func TestSurprises(t *testing.T) {
	result := checkers.Result{
		Verdict: checkers.Fail, Anomalies: map[checkers.Kind]int{checkers.Lost: 1},
		Findings: []checkers.Finding{{Cause: queue.CauseAutoAck}},
	}
	met := Outcome{Verdict: checkers.Fail, Anomalies: []checkers.Kind{checkers.Lost}, Causes: []checkers.Cause{queue.CauseAutoAck}, Absent: []checkers.Kind{checkers.Stuck}}
	missed := Outcome{Verdict: checkers.Pass, Anomalies: met.Absent, Causes: []checkers.Cause{queue.CauseExpiry}, Absent: met.Anomalies}
	expect := Expect{Outcome: met, Servers: map[string]Outcome{"moto": missed}}
	if got := expect.On("fauxqs").Surprises(result); len(got) != 0 {
		t.Errorf("an outcome that was met has the surprises %q", got)
	}
	if got := expect.On("moto").Surprises(result); len(got) != 4 {
		t.Errorf("an outcome that was missed in four ways has the surprises %q", got)
	}
}

// keys lists the path of every setting below a type.
func keys(t reflect.Type, prefix string) (paths []string) {
	for t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if declared, ok := reflect.Zero(t).Interface().(Declared); ok {
		for key := range declared.Types() {
			paths = append(paths, prefix+"."+key)
		}
		return paths
	}
	if t.Kind() != reflect.Struct {
		return []string{prefix}
	}
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" {
			paths = append(paths, keys(field.Type, strings.TrimPrefix(prefix+"."+key, "."))...)
		}
	}
	return paths
}

func TestDocsListEveryKeyAndFault(t *testing.T) {
	var manual string
	for _, page := range []string{"scenarios", "faults"} {
		text, err := os.ReadFile(filepath.Join("..", "..", "docs", page+".md"))
		if err != nil {
			t.Fatal(err)
		}
		manual += string(text)
	}
	words := keys(reflect.TypeFor[Scenario](), "")
	for _, kind := range nemesis.Kinds() {
		words = append(words, string(kind))
	}
	for _, word := range words {
		if !strings.Contains(manual, fmt.Sprintf("`%s`", strings.TrimPrefix(word, "nemesis.faults."))) {
			t.Errorf("the docs leave out %s", word)
		}
	}
	for _, block := range strings.Split(manual, "```yaml\n")[1:] {
		example, _, _ := strings.Cut(block, "```")
		if _, err := resolve(example); err != nil {
			t.Errorf("%v in the example:\n%s", err, example)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(Starter)
	for _, name := range Names() {
		text, _ := bundled.ReadFile("bundled/" + name + ".yaml")
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		r, err := resolve(string(text))
		if err != nil {
			if _, ok := errors.AsType[*Error](err); !ok {
				t.Fatalf("%T is not a scenario error: %v", err, err)
			}
			return
		}
		_, _, _ = r.Nemesis.Schedule(*r.Seed, min(r.Duration, time.Minute), r.Cast)
		stored, err := r.YAML()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := resolve(string(stored)); err != nil {
			t.Fatalf("%v in the stored form:\n%s", err, stored)
		}
	})
}

func TestAnExpectedFailureHidesNoOther(t *testing.T) {
	expected := checkers.Finding{Kind: checkers.Lost, Cause: queue.CauseAutoAck, Fails: true}
	outcome := Outcome{Verdict: checkers.Fail, Causes: []checkers.Cause{expected.Cause}}
	for cause, want := range map[checkers.Cause]int{queue.CauseUnconfirmedSend: 0, queue.CauseUnexplainedLoss: 1, queue.CauseBadChecksum: 1} {
		result := checkers.Result{Verdict: checkers.Fail, Findings: []checkers.Finding{expected, {Kind: queue.KindOf(cause), Cause: cause, Fails: true}}}
		if got := outcome.Surprises(result); len(got) != want {
			t.Errorf("beside %s, the surprises are %q", cause, got)
		}
	}
}
