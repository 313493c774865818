package jepsen

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/history"
)

// edn expands operations written as "process type f [value]".
func edn(operations ...string) string {
	var text strings.Builder
	for _, operation := range operations {
		words := append(strings.SplitN(operation, " ", 4), "nil")
		fmt.Fprintf(&text, "{:process %s, :type :%s, :f :%s, :value %s}\n", words[0], words[1], words[2], words[3])
	}
	return text.String()
}

func collect(tb testing.TB, scan func(func([]history.Event) error) error) (events []history.Event) {
	tb.Helper()
	err := scan(func(batch []history.Event) error {
		events = append(events, batch...)
		return nil
	})
	if err != nil {
		tb.Fatal(err)
	}
	return events
}

func mustRead(t *testing.T, text string) *File {
	t.Helper()
	f, err := read(strings.NewReader(text), "test.edn", windowSize)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// describe prints events as "client op phase #msg.attempt label", one a line.
func describe(events []history.Event) (lines []string) {
	for _, e := range events {
		line := fmt.Sprint(e.Client, " ", e.Op, " ", e.Phase)
		if e.Msg != 0 {
			line += fmt.Sprintf(" #%d.%d %s", e.Msg, e.Attempt, e.Label)
		}
		if f := e.Fault; f != nil {
			line += fmt.Sprintf(" #%d %s at=%d hits=%d %s", f.ID, f.Kind, e.Time, f.Hits, f.Detail)
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

func TestMapping(t *testing.T) {
	tests := map[string]struct{ text, want string }{
		"no operations": {"; nothing\n[]", ""},
		"outcomes of enqueues": {
			edn("0 invoke enqueue 7", "1 invoke enqueue :a", `2 invoke enqueue "x"`, "1 fail enqueue :a", "0 ok enqueue", `2 info enqueue "x"`),
			`0 send start #1.1 7|1 send start #2.1 :a|2 send start #3.1 "x"|1 send fail #2.1|0 send ok #1.1|2 send unknown #3.1|`,
		},
		"a value enqueued twice": {
			edn("0 invoke enqueue 7", "1 invoke enqueue 7", "0 info enqueue 7", "1 ok enqueue 7"),
			"0 send start #1.1 7|1 send start #1.2 7|0 send unknown #1.1|1 send ok #1.2|",
		},
		"dequeues": {
			edn("0 invoke enqueue 7", "1 invoke dequeue", "1 ok dequeue 7", "1 invoke dequeue", "1 fail dequeue :exhausted",
				"1 invoke dequeue", "1 info dequeue :timeout", "2 ok dequeue :stray"),
			"0 send start #1.1 7|1 receive start|1 deliver #1.0|1 receive ok|1 receive start|1 receive fail|" +
				"1 receive start|1 receive unknown|2 receive start|2 deliver #2.0 :stray|2 receive ok|",
		},
		"a dequeue that never completes": {
			edn("1 invoke dequeue", "1 invoke dequeue", "1 fail dequeue"),
			"1 receive start|1 receive unknown|1 receive start|1 receive fail|",
		},
		"a drain": {
			edn("0 invoke enqueue 7", "1 invoke drain", "1 ok drain [7 8]", "1 invoke read"),
			"0 send start #1.1 7|drain start|1 receive start|1 deliver #1.0|1 deliver #2.0 8|1 receive ok|drain ok|",
		},
		"a drain recorded as dequeues": {
			edn("1 invoke drain", "1 ok dequeue 7", "1 invoke drain", "1 invoke dequeue", "1 fail dequeue", "1 ok drain :exhausted"),
			"drain start|1 receive start|1 deliver #1.0 7|1 receive ok|1 receive start|1 receive fail|1 receive start|1 receive ok|drain ok|",
		},
		"equal values spelt differently": {
			edn("0 invoke enqueue {:b #{2 1} :a (+1, 2N)}", "0 ok enqueue {:a [1 2], :b #{1 2}}", `0 invoke enqueue "1"`, "0 invoke enqueue 1"),
			`0 send start #1.1 {:a [1 2], :b #{1 2}}|0 send ok #1.1|0 send start #2.1 "1"|0 send start #3.1 1|`,
		},
		"faults end before the drain": {
			edn(":nemesis info pause", "1 invoke drain", ":nemesis info resume", ":nemesis info start", "1 ok drain []"),
			"fault start #1 pause at=1 hits=0|fault ok #1 pause at=2 hits=1|drain start|1 receive start|1 receive ok|drain ok|",
		},
		"faults": {
			edn(":nemesis info stop", ":nemesis info start", `:nemesis info start [:isolated {"n1" #{"n2"}}]`, "0 invoke dequeue",
				":nemesis info stop", ":nemesis info stop", ":nemesis info kill", ":nemesis info start-partition",
				":nemesis info start", ":nemesis info start", ":nemesis info bump-clock"),
			`fault start #1 nemesis at=2 hits=0 [:isolated {"n1" #{"n2"}}]|0 receive start|` +
				`fault ok #1 nemesis at=6 hits=1 [:isolated {"n1" #{"n2"}}]|fault start #2 kill at=7 hits=0|` +
				"fault start #3 partition at=8 hits=0|fault ok #2 kill at=10 hits=1|fault ok #3 partition at=11 hits=1|",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			got := describe(collect(t, mustRead(t, test.text).Scan))
			if diff := cmp.Diff(strings.Split(test.want+"end ok", "|"), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestDrainIsOKOnlyWithProof(t *testing.T) {
	sent := edn("0 invoke enqueue 1", "0 ok enqueue 1")
	drain := func(outcome, value string) string { return edn("5 invoke drain", "5 "+outcome+" drain "+value) }
	overlapped := func(value string) string {
		return edn("0 invoke enqueue 1", "5 invoke drain", "0 ok enqueue 1", "5 ok drain "+value)
	}
	tests := map[string]struct {
		text string
		want history.Phase
	}{
		"ok":                               {sent + drain("ok", "[]"), history.OK},
		"failed, then ok":                  {sent + drain("fail", "nil") + drain("ok", "[]"), history.OK},
		"ok, then failed":                  {sent + drain("ok", "[]") + drain("fail", "nil"), history.Unknown},
		"crashed":                          {sent + drain("info", "nil"), history.Unknown},
		"timed out":                        {sent + drain("ok", ":timeout"), history.Unknown},
		"never completed":                  {sent + edn("4 invoke drain") + drain("ok", "[]"), history.Unknown},
		"crashed, then ok with one gone":   {sent + drain("info", "nil") + drain("ok", "[]"), history.Unknown},
		"crashed, then ok with none gone":  {sent + drain("info", "nil") + drain("ok", "#{1}"), history.OK},
		"before the enqueue":               {drain("ok", "[]") + sent, history.Unknown},
		"during the enqueue":               {overlapped("[]"), history.Unknown},
		"during an enqueue that it caught": {overlapped("(1)"), history.OK},
		"during the enqueue and after":     {overlapped("[]") + drain("ok", "[]"), history.OK},
	}
	for name, test := range tests {
		events := collect(t, mustRead(t, test.text).Scan)
		end := events[len(events)-2]
		if end.Op != history.Drain || end.Phase != test.want || (end.Error == "") != (test.want == history.OK) {
			t.Errorf("%s: got %+v, want a drain that ends %s", name, end, test.want)
		}
	}
}

func TestTimeNeverGoesBack(t *testing.T) {
	var text string
	for _, entry := range []string{"", ":time 50", ":time 40", ":time -1", ":time nil", ":time 60"} {
		text += "{:type :invoke :f :enqueue :value 1 " + entry + "}"
	}
	var got []time.Duration
	for _, e := range collect(t, mustRead(t, text).Scan) {
		got = append(got, e.Time)
	}
	if diff := cmp.Diff([]time.Duration{1, 50, 50, 51, 52, 60, 60}, got); diff != "" {
		t.Error(diff)
	}
}

const (
	invocation = `{:type :invoke, :f :enqueue, :value 1, :process 0, :time 5}`
	completion = `{:type :info, :f :enqueue, :value 1, :process 0, :time 9}`
)

var sameHistories = []string{
	invocation + "\n" + completion,
	"[" + invocation + ",\n" + completion + "]\n",
	"(" + invocation + "\n " + completion + ") ; done",
	"\ufeff" + invocation + "\r\n\r\n" + completion + "\r\n",
	"#jepsen.history.Op" + invocation + "#_ skipped #_#_ 1e5 {:a 1} #jepsen.history.Op " + completion,
	invocation + "{:time 9\n :process 0 ; a comment with }\n :f :Enqueue :index 1 :type :INFO}",
	invocation + `{:type :info :f :enqueue :process 0 :time 9 :error [:closed "a \" and a }" \} \newline 1/3 -0.095M 1e-3 ##Inf]
	  :exception {:via [{:at [java.net.Socket <init> "Socket.java" -2]}] :data #:a{:b #"x\d" :c #'a/b}
	  :socket #object[java.net.Socket 0x1f "Socket[]"] :at #inst "2020-01-01" :big 99999999999999999999N}}`,
}

func TestFormsGiveTheSameEvents(t *testing.T) {
	want := []history.Event{
		{Time: 5, Op: history.Send, Phase: history.Start, Client: "0", Msg: 1, Attempt: 1, Label: "1"},
		{Time: 9, Op: history.Send, Phase: history.Unknown, Client: "0", Msg: 1, Attempt: 1},
		{Time: 9, Op: history.End, Phase: history.OK},
	}
	for _, text := range sameHistories {
		// Some window ends at each byte.
		for window := 1; window < len(text)+2; window++ {
			f, err := read(strings.NewReader(text), "test.edn", window)
			if err != nil {
				t.Fatalf("window %d on %s: %v", window, text, err)
			}
			if got := collect(t, f.Scan); !reflect.DeepEqual(got, want) {
				t.Fatalf("window %d on %s: %s", window, text, cmp.Diff(want, got))
			}
		}
	}
}

var badHistories = []struct {
	text string
	line int
	want string
}{
	{"{:type :invoke :f :add :value 1}", 0, "no queue operations"},
	{"{:type :info :f :enqueue :process :nemesis}", 0, "no queue operations"},
	{invocation + "\n\n{:type :ok :f :enq", 3, "ends in the middle"},
	{invocation + "\n{:type :ok :error \"open}\n" + completion, 2, "ends in the middle"},
	{invocation + "\n{:type :ok :f :drain\n" + completion, 2, "closing brace"},
	{"\n[" + invocation + "\n" + completion, 2, "before the ']'"},
	{"[" + invocation + "]\n" + completion, 2, "nothing may follow"},
	{invocation + "\n[" + completion + "]", 2, "expected an operation"},
	{"INFO jepsen.util - 0 :invoke :enqueue 1", 1, "expected an operation"},
	{"{:type :ok :f}", 1, `unexpected '}'`},
	{"{:value [1 2)}", 1, `unexpected ')'`},
	{"{:value {:a}}", 1, "key without a value"},
	{"{:value 12x}", 1, "not a number"},
	{"{:value #<Socket>}", 1, "after #"},
	{"{:value \x00}", 1, "unexpected"},
	{"{:value 1 :value 2}", 1, ":value twice"},
	{"{:f :enqueue}", 1, "no :type"},
	{"{:type :ok}", 1, "no :f"},
	{"{:type :okay :f :enqueue}", 1, `":okay"`},
	{"{:type :ok :f :dequeue :time 1.5}", 1, ":time"},
	{"{:type :ok :f :dequeue :time 9223372036854775807}", 1, ":time"},
	{completion, 1, "none was invoked"},
	{"{:value " + strings.Repeat("[", 500), 1, "limit of 100"},
	{"{:value " + strings.Repeat("#a ", 500), 1, "limit of 100"},
	{strings.Repeat("#_", 500), 1, "limit of 100"},
}

func TestBadInputIsAFormatError(t *testing.T) {
	expect := func(text string, line int, want string) {
		t.Helper()
		_, err := read(strings.NewReader(text), "test.edn", 64)
		if bad, ok := errors.AsType[*history.FormatError](err); !ok || bad.Line != line || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q on line %d", text, err, want, line)
		}
	}
	for _, test := range badHistories {
		expect(test.text, test.line, test.want)
	}
	expect(strings.Repeat(invocation+"\n", 9999)+"}", 10000, "expected an operation")
	expect("\n{:error \""+strings.Repeat("x", maxOperation), 2, "limit of 32 MiB")
}

func TestOpen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file d'attente é.edn")
	if _, err := Open(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
	if err := os.WriteFile(path, []byte(invocation), 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	if h := f.Header(); !h.Destinations[0].Contract.AutoAck || h.RecordsProcessing || len(collect(t, f.Scan)) != 2 {
		t.Errorf("got %+v and %+v", h, collect(t, f.Scan))
	}
}

// Large values are first kept in a map, and must be found there once the
// counter catches up with them.
func TestLongHistory(t *testing.T) {
	const messages, early = 25_000, 70_000
	var text strings.Builder
	text.WriteString(edn(fmt.Sprint("1 invoke enqueue ", early), ":nemesis info start"))
	for i := range messages {
		text.WriteString(edn(fmt.Sprint("0 invoke enqueue ", 3*i)))
	}
	text.WriteString(edn("1 invoke drain", fmt.Sprintf("1 ok drain [%d %d]", early, 3*(messages-1))))
	f := mustRead(t, text.String())

	got := collect(t, func(visit func([]history.Event) error) error {
		return f.ScanMessages([]int64{messages + 1, 1, -1, 1 << 40}, visit)
	})
	want := []string{"1 send start #1.1 70000", "0 send start #25001.1 74997", "1 deliver #1.0", "1 deliver #25001.0"}
	if diff := cmp.Diff(want, describe(got)); diff != "" {
		t.Error(diff)
	}

	enough, calls := errors.New("enough"), 0
	if err := f.Scan(func([]history.Event) error { calls++; return enough }); !errors.Is(err, enough) || calls != 1 {
		t.Errorf("a scan that was told to stop gave %v after %d calls", err, calls)
	}
}
