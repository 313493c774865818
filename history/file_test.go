package history

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var fileNames = []string{"plain.jsonl", "compressed.jsonl.zst"}

const (
	headerLine = `{"format":"oncecheck-history","version":1}` + "\n"
	sendLine   = `{"t":5,"op":"send","is":"start","msg":1}` + "\n"
	endLine    = `{"t":9,"op":"end","is":"ok"}` + "\n"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeFile[T string | []byte](t *testing.T, content T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "une histoire é")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func compress(text string, options ...zstd.EOption) string {
	var out bytes.Buffer
	z := must(zstd.NewWriter(&out, append(options, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))...))
	must(z.Write([]byte(text)))
	z.Close()
	return out.String()
}

func appendTo(events *[]Event) func([]Event) error {
	return func(batch []Event) error {
		*events = append(*events, batch...)
		return nil
	}
}

func load(path string) (m Memory, err error) {
	f, err := Open(path)
	if err != nil {
		return m, err
	}
	m.Head = f.Header()
	err = f.Scan(appendTo(&m.Events))
	return m, err
}

func TestSpellingsGiveTheSameHistory(t *testing.T) {
	const clean = `{"format":"oncecheck-history","version":1,"guarantee":"exactly-once","planned_faults":["cut"]}
{"t":1,"op":"fault","is":"start","fault":{"id":1,"kind":"cut"}}
{"t":5,"op":"send","is":"start","client":"é","msg":1}
` + endLine
	want := Memory{
		Head: Header{Format: Format, Version: 1, Guarantee: ExactlyOnce, PlannedFaults: []string{"cut"}},
		Events: []Event{
			{Time: 1, Op: Inject, Phase: Start, Fault: &Fault{ID: 1, Kind: "cut", Traits: Traits{Target: OnLink}}},
			{Time: 5, Op: Send, Phase: Start, Client: "é", Msg: 1},
			{Time: 9, Op: End, Phase: OK},
		},
	}
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean":         clean,
		"no last break": strings.TrimSpace(clean),
		"BOM":           "\ufeff" + clean,
		"UTF-16":        must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"CRLF":          replace("\n", "\r\n"),
		"blank lines":   "\n \n" + replace("\n", "\n\t\r\n\n"),
		"spaces":        replace(":", " : ", ",", " ,\t", "{", " { ", "}", " } "),
		"letter case":   replace("send", "SEND", "start", "Start", "exactly", "Exactly", "cut", "Cut", "oncecheck", "Oncecheck"),
		"key order":     replace(`"t":9,"op":"end"`, `"op":"end","t":9`),
		"nulls":         replace(`"t":9`, `"t":9,"msg":null,"error":null,"dead":null,"fault":null`),
		"escapes":       replace("é", `\u00e9`, "msg", `\u006dsg`),
		"zstd":          compress("\ufeff" + clean),
		"zstd frames":   compress(clean[:120]) + compress(clean[120:]),
	} {
		got, err := load(writeFile(t, text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

var badEvents = map[string]string{
	`{"t":5,"op":"deliver"`:                     "invalid JSON",
	`{"t":5,"op":"deliver",}`:                   "invalid JSON",
	`{"t":5,"op":"deliver"} x`:                  "invalid JSON",
	`{"t":5,"op":"deliver"}{"t":5`:              "invalid JSON",
	`{"t":05,"op":"deliver"}`:                   "invalid JSON",
	`[1]`:                                       "must be a JSON object",
	`{"op":"deliver"}`:                          `no "t"`,
	`{"t":null,"op":"deliver"}`:                 `"t" must be a whole number`,
	`{"t":"5","op":"deliver"}`:                  `"t" must be a whole number`,
	`{"t":5.5,"op":"deliver"}`:                  `"t" must be a whole number`,
	`{"t":21000000000000000000,"op":"deliver"}`: `"t" must be a whole number`,
	`{"t":4,"op":"deliver"}`:                    `goes back from 5 to 4`,
	`{"t":5}`:                                   `no "op"`,
	`{"t":5,"op":"publish"}`:                    `"op" is "publish"`,
	`{"t":5,"op":7}`:                            `"op" must be a string`,
	`{"t":5,"op":"receive"}`:                    `needs "is"`,
	`{"t":5,"op":"receive","is":"done"}`:        `"is" is "done"`,
	`{"t":5,"op":"deliver","is":"fail"}`:        `takes no "is"`,
	`{"t":5,"op":"end","is":"start"}`:           `needs "is"`,
	`{"t":5,"op":"send","is":"ok"}`:             `needs "msg"`,
	`{"t":5,"op":"ack","is":"ok"}`:              `needs "msg"`,
	`{"t":5,"op":"deliver","mgs":1}`:            `"mgs" is not a key`,
	`{"t":5,"op":"deliver","msg":1,"msg":2}`:    `"msg" is given twice`,
	`{"t":5,"op":"deliver","count":-1}`:         `"count" is -1`,
	`{"t":5,"op":"deliver","dead":1}`:           `"dead" must be true or false`,
	`{"t":5,"op":"deliver","since":6}`:          `"since" (6) is after`,
	`{"t":5,"op":"deliver","fault":{}}`:         `takes no "fault"`,
	`{"t":5,"op":"fault","is":"ok"}`:            `needs a "fault"`,
	`{"t":5,"op":"fault","fault":{"hist":1}}`:   `unknown field "hist"`,
	`{"t":5,"op":"fault","is":"ok","fault":{"id":1,"kind":"cut","hit":{"c1":-2}}}`: `"hit" is -2`,
}

func expectFormatError(t *testing.T, text string, line int, want string) {
	t.Helper()
	_, err := load(writeFile(t, text))
	bad, ok := errors.AsType[*FormatError](err)
	if !ok || line >= 0 && bad.Line != line || !strings.Contains(bad.Err.Error(), want) {
		t.Errorf("%.150q: got %v, want %q on line %d", text, err, want, line)
	}
}

func TestBadEventsAreRefusedWithTheirLine(t *testing.T) {
	for line, want := range badEvents {
		expectFormatError(t, headerLine+"\n"+sendLine+line+"\n"+endLine, 4, want)
	}
	expectFormatError(t, headerLine+endLine+endLine, 3, `follow the "end"`)
	// Only JSON that stops short is a torn tail.
	expectFormatError(t, headerLine+`{"t":5,"op":"publish"}`, 2, "publish")
	expectFormatError(t, headerLine+"garbage", 2, "invalid JSON")
}

func TestBadHeadersAreRefused(t *testing.T) {
	expectFormatError(t, " \n", 0, "empty")
	const start = `{"format":"oncecheck-history",`
	for line, want := range map[string]string{
		sendLine:                              "expected a header",
		"{:type :invoke}":                     "expected a header",
		start:                                 "expected a header",
		`{"format":"other","version":1}`:      `the format is "other"`,
		start + `"run":"r"}`:                  `needs a "version"`,
		start + `"version":3,"novelty":true}`: "version 3",
		start + `"version":1,"guarantee":"twice"}`:        `"guarantee" is "twice"`,
		start + `"version":1,"contract":{"orderd":true}}`: `unknown field "orderd"`,
		start + `"version":1,"contract":{"lease":-1}}`:    `"lease" is -1`,
		start + `"version":1,"contract":{"lease":"2s"}}`:  "lease",
	} {
		expectFormatError(t, "\n"+line, 2, want)
	}
}

// The rules of order must hold across the edges of chunks, and lines be counted.
func TestErrorsAtTheEdgeOfAChunk(t *testing.T) {
	edge := chunkSize / len(sendLine)
	for n := edge - 2; n <= edge+2; n++ {
		before := headerLine + strings.Repeat(sendLine, n)
		expectFormatError(t, before+strings.Replace(sendLine, "5", "4", 1), n+2, "goes back")
		expectFormatError(t, before+endLine+strings.Replace(sendLine, "5", "9", 1), n+3, "follow")
	}
	expectFormatError(t, compress(headerLine+strings.Repeat(sendLine, 30*edge)+"}\n"), 30*edge+2, "invalid JSON")
}

func TestLimits(t *testing.T) {
	t.Parallel()
	padded := func(line string, length int) string { return strings.Repeat(" ", length-len(line)) + line }
	if m, err := load(writeFile(t, padded(headerLine, MaxLine)+padded(sendLine, MaxLine)+endLine)); err != nil || len(m.Events) != 2 {
		t.Errorf("lines at the limit gave %d events and %v", len(m.Events), err)
	}
	expectFormatError(t, padded(headerLine, MaxLine+1), 1, "limit of 1 MiB")
	expectFormatError(t, headerLine+sendLine+padded(sendLine, MaxLine+1), 3, "limit of 1 MiB")
	expectFormatError(t, headerLine+sendLine+padded(sendLine, 3*MaxLine), 3, "limit of 1 MiB")
	expectFormatError(t, headerLine+`{"fault":`+strings.Repeat("[", MaxLine/2)+"\n", 2, "depth")
	expectFormatError(t, compress(padded(headerLine, MaxLine), zstd.WithWindowSize(2*maxWindow)), 1, "limit of 32 MiB")
	expectFormatError(t, compress(headerLine)+strings.Repeat(compress(padded("\n", MaxLine)), 1000), -1, "1000 times")
}

func TestDamagedCompressionIsRefused(t *testing.T) {
	good := []byte(compress(headerLine + sendLine + endLine))
	expectFormatError(t, string(good)+"and more", 4, "damaged")
	good[len(good)-1]++
	expectFormatError(t, string(good), -1, "damaged")
}

func TestUnreadableFiles(t *testing.T) {
	_, err := Open(filepath.Join(t.TempDir(), "missing"))
	if _, bad := errors.AsType[*FormatError](err); bad || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	if _, err := Open(t.TempDir()); !strings.Contains(fmt.Sprint(err), "regular file") {
		t.Errorf("a folder gave %v", err)
	}
}

func TestCutOffFileYieldsItsWholeEvents(t *testing.T) {
	t.Parallel()
	for _, name := range fileNames {
		path := filepath.Join(t.TempDir(), name)
		w := must(createWriter(path, Header{}))
		// After each flush, that many bytes must yield that many events.
		sizes := []int{int(must(os.Stat(path)).Size())}
		events := []Event{everyField(), everyField(), {Time: 99, Op: End, Phase: OK}}
		for i := range events {
			if err := errors.Join(w.writeEvents(events[i:i+1]), w.flush()); err != nil {
				t.Fatal(err)
			}
			sizes = append(sizes, int(must(os.Stat(path)).Size()))
		}
		if err := w.close(); err != nil {
			t.Fatal(err)
		}
		for size := int(must(os.Stat(path)).Size()); size >= sizes[0]; size-- {
			if err := os.Truncate(path, int64(size)); err != nil {
				t.Fatal(err)
			}
			flushed, _ := slices.BinarySearch(sizes[1:], size+1)
			got, err := load(path)
			if n := len(got.Events); err != nil || n < flushed || n > 0 && !reflect.DeepEqual(got.Events, events[:n]) {
				t.Fatalf("%s cut to %d bytes: %v, %+v; want %d events", name, size, err, got.Events, flushed)
			}
		}
	}
}

func TestScansAgreeWhileTheFileGrows(t *testing.T) {
	path := writeFile(t, headerLine+sendLine)
	f := must(Open(path))
	if err := os.WriteFile(path, []byte(headerLine+sendLine+endLine), 0o600); err != nil {
		t.Fatal(err)
	}
	var events []Event
	if err := f.Scan(appendTo(&events)); err != nil || len(events) != 1 {
		t.Errorf("got %+v, %v", events, err)
	}
}

func TestScanStopsWhenTold(t *testing.T) {
	for _, name := range fileNames {
		path, _ := writeTraffic(t, name, 10_000)
		before := goleak.IgnoreCurrent()
		enough, calls := errors.New("enough"), 0
		if err := must(Open(path)).Scan(func([]Event) error { calls++; return enough }); !errors.Is(err, enough) || calls != 1 {
			t.Errorf("%s: got %v after %d calls", name, err, calls)
		}
		goleak.VerifyNone(t, before)
	}
}

func TestScanMessagesAgreesWithScan(t *testing.T) {
	t.Parallel()
	long, _ := writeTraffic(t, "long.zst", 5000)
	tricky := headerLine + `{"t":1,"op":"deliver","client":"msg","label":"\"msg\":1","msg" : 12}
{"t":2,"op":"fault","is":"ok","fault":{"id":1,"kind":"cut","hit":{"msg":1}}}
{"msg":1,"t":3,"op":"deliver"}
{"t":4,"op":"deliver","msg":1`
	for _, path := range []string{long, writeFile(t, tricky), writeFile(t, strings.ReplaceAll(tricky, "msg", `m\u0073g`))} {
		all := must(load(path)).Events
		for _, ids := range [][]int64{nil, {1}, {0, 12}, {5000, 12, 2500, 1 << 50}} {
			want := slices.DeleteFunc(slices.Clone(all), func(e Event) bool { return !slices.Contains(ids, e.Msg) })
			got := []Event{}
			err := must(Open(path)).ScanMessages(ids, appendTo(&got))
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("ids %v: %v\n%s", ids, err, diff)
			}
		}
	}
}
