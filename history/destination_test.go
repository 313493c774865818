package history

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	version2   = `{"format":"oncecheck-history","version":2`
	twoQueues  = version2 + `,"destinations":[{"name":"a"},{"name":"b"}]}` + "\n"
	routedSend = `{"t":1,"op":"send","is":"start","msg":1,"to":["a","b"]}`
)

func TestDestinationsSurvive(t *testing.T) {
	path := filepath.Join(t.TempDir(), "h.jsonl")
	head := Header{Format: Format, Version: Version, Destinations: []Destination{{Name: "a"}, {Name: `é"`, Contract: Contract{GroupLock: true}}}}
	want := Memory{Head: head, Events: []Event{
		{Op: Send, Phase: Start, Msg: 1, To: []string{`é"`, "a"}}, {Op: Deliver, Msg: 1, Destination: `é"`}, {Op: Drain, Phase: Start, Destination: "a"},
	}}
	r := must(Create(path, head))
	now := r.Record(want.Events...)
	mustClose(t, r)
	for i := range want.Events {
		want.Events[i].Time = now
	}
	if diff := cmp.Diff(want, must(load(path))); diff != "" {
		t.Error(diff)
	}
}

func TestBadDestinationsAndTraitsAreRefusedWithTheirLine(t *testing.T) {
	const fault = `{"t":1,"op":"fault","is":"start","fault":{"id":1,"kind":"kill"`
	var many []string
	for i := range MaxDestinations + 1 {
		many = append(many, fmt.Sprintf(`{"name":"%d"}`, i))
	}
	for _, c := range []struct{ text, want string }{
		{version2 + `,"contract":{}}`, `belongs in one of the "destinations"`},
		{`{"format":"oncecheck-history","version":1,"destinations":[]}`, `needs "version":2`},
		{version2 + `,"destinations":[{"name":"a"},{"name":"a"}]}`, `a "name" of its own`},
		{version2 + `,"destinations":[{"name":"a"},{}]}`, `a "name" of its own`},
		{version2 + `,"destinations":[{"contract":{"lease":-1}}]}`, `"lease" is -1`},
		{version2 + `,"destinations":[` + strings.Join(many, ",") + `]}`, "the limit is 256"},
		{version2 + `,"destinations":[{"name":"a"},{"name":"b"}],"effects":[{"name":"row"}]}`, `the effect "row": it needs a "destination"`},
		{twoQueues + `{"t":1,"op":"deliver","msg":1}`, `needs a "destination"`},
		{twoQueues + `{"t":1,"op":"drain","is":"start","destination":"c"}`, `no destination called "c"`},
		{twoQueues + `{"t":1,"op":"ack","is":"start","msg":1,"destination":"a"}`, `takes no "destination"`},
		{twoQueues + `{"t":1,"op":"send","is":"start","msg":1,"to":["c"]}`, `no destination called "c"`},
		{twoQueues + `{"t":1,"op":"send","is":"start","msg":1,"to":[]}`, "one or more strings"},
		{twoQueues + `{"t":1,"op":"send","is":"start","msg":1,"to":"a"}`, "one or more strings"},
		{twoQueues + `{"t":1,"op":"send","is":"ok","msg":1,"to":["a"]}`, "only the start of a send"},
		{version2 + `,"sweep":{"cases":[{"name":"k","fault":"kill"}]}}`, `case 1: a fault needs a "target"`},
		{twoQueues + fault + `}}`, `needs a "target"`},
		{twoQueues + fault + `,"target":"moon"}}`, `"target" is "moon"`},
		{headerLine + fault + `,"splits":true}}`, `need "version":2`},
	} {
		_, err := load(writeFile(t, c.text+"\n"))
		if bad, ok := errors.AsType[*FormatError](err); !ok || bad.Line != 1+strings.Count(c.text, "\n") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.200s: got %v, want %q on its last line", c.text, err, c.want)
		}
	}
}

func TestFormat1GetsItsDestinationAndTraits(t *testing.T) {
	const kill = `{"t":1,"op":"fault","is":"start","fault":{"id":1,"kind":"KILL"}}`
	for sweep, want := range map[string]Target{"": OnServer, `,"sweep":{"cases":[]}`: OnClient} {
		m := must(load(writeFile(t, `{"format":"oncecheck-history","version":1,"contract":{"ordered":true}`+sweep+"}\n"+kill+"\n")))
		if diff := cmp.Diff([]Destination{{Contract: Contract{Ordered: true}}}, m.Head.Destinations) +
			cmp.Diff(Traits{Target: want, EndsProcess: true}, m.Events[0].Fault.Traits); diff != "" {
			t.Error(diff)
		}
	}
}
