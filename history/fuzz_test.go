package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
)

// FuzzDecodeEvent holds the decoder and the encoder to encoding/json, in both directions.
func FuzzDecodeEvent(f *testing.F) {
	f.Add(must(json.Marshal(everyField())))
	f.Add([]byte(` { "t" : 1, "op":"Deliver", "label":"\ud83d\ude00\ud800\u0041` + "\xff" + `", "msg":null, "dead":false }`))
	f.Add([]byte(routedSend))
	f.Add([]byte(`{"t":2,"op":"deliver","destination":"é\"","msg":1}`))
	for line := range badEvents {
		f.Add([]byte(line))
	}
	f.Fuzz(agreeWithStandardLibrary)
}

func TestEverySlipOfOneByteIsJudgedAlike(t *testing.T) {
	for _, line := range []string{
		`{"t":922337203685477580,"op":"ack","is":"ok","client":"c1","msg":10,"count":0}`,
		`{"t": 5, "op": "deliver", "dead": true, "label": "\u0041\n", "copy": null}`,
		routedSend,
	} {
		for i := range len(line) {
			for _, slip := range append(strings.Split("{}[]\",:\\ \r\x00\xff-+.e019nT", ""), "") {
				agreeWithStandardLibrary(t, []byte(line[:i]+slip+line[i:]))
				agreeWithStandardLibrary(t, []byte(line[:i]+slip+line[i+1:]))
				agreeWithStandardLibrary(t, []byte(line[:i]+slip))
			}
		}
	}
}

func agreeWithStandardLibrary(t *testing.T, line []byte) {
	var got, want Event
	err, wantErr := new(eventDecoder).decode(line, &got), json.Unmarshal(line, &want)
	want.Op, want.Phase = Op(strings.ToLower(string(want.Op))), Phase(strings.ToLower(string(want.Phase)))
	if f := want.Fault; f != nil {
		f.Kind, f.Direction = strings.ToLower(f.Kind), strings.ToLower(f.Direction)
	}
	if err == nil && (wantErr != nil || !reflect.DeepEqual(got, want)) {
		t.Fatalf("%q: got %+v; encoding/json gives %+v, %v", line, got, want, wantErr)
	}
	if wantErr == nil && want.validate() == nil {
		if ours, theirs := must(want.appendTo(nil)), must(appendJSON(nil, want)); !bytes.Equal(ours, theirs) {
			t.Fatalf("it is written as %s; encoding/json gives %s", ours, theirs)
		}
		if err := new(eventDecoder).decode(must(json.Marshal(want)), new(Event)); err != nil {
			t.Fatalf("a valid event is refused: %v", err)
		}
	}
}

type memoryFile struct{ bytes.Buffer }

func (*memoryFile) Close() error { return nil }

// FuzzWriteEvent checks that any text is read back as it was written.
func FuzzWriteEvent(f *testing.F) {
	f.Add(everyField().Label)
	f.Add("\xff\xe2\x80 \\ \x7f\xed\xa0\x80")
	f.Fuzz(func(t *testing.T, text string) {
		var file memoryFile
		e := Event{Op: Deliver, Label: text}
		e.detach()
		w := must(newWriter(&file, false, Header{}))
		if err := errors.Join(w.writeEvents([]Event{e}), w.close()); err != nil {
			t.Fatal(err)
		}
		var got Event
		line := bytes.Split(file.Bytes(), newline)[1]
		if err := new(eventDecoder).decode(line, &got); err != nil || got.Label != string([]rune(e.Label)) {
			t.Fatalf("%q came back as %q, %v", line, got.Label, err)
		}
	})
}

// FuzzFile checks that any file gives a valid history or a FormatError, and
// that ScanMessages finds what Scan does.
func FuzzFile(f *testing.F) {
	f.Add(headerLine + sendLine + endLine)
	f.Add("\ufeff" + headerLine + "\r\n" + sendLine + endLine[:9])
	f.Add(twoQueues + routedSend + "\n" + `{"t":2,"op":"deliver","destination":"a","msg":1}` + "\n" + endLine)
	f.Add(compress(headerLine + sendLine + sendLine + endLine))
	f.Fuzz(func(t *testing.T, content string) {
		path := writeFile(t, content)
		m, err := load(path)
		if err != nil {
			if _, ok := errors.AsType[*FormatError](err); !ok {
				t.Fatalf("%v is no FormatError", err)
			}
			return
		}
		var order sequence
		destinations := must(m.Head.ResolveDestinations())
		var got, want []Event
		for _, e := range m.Events {
			if err := errors.Join(e.validate(), destinations.admit(&e), order.admit(&e)); err != nil {
				t.Fatal(err)
			}
			if e.Msg == 1 {
				want = append(want, e)
			}
		}
		if err := must(Open(path)).ScanMessages([]int64{1}, appendTo(&got)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, %v; want %+v", got, err, want)
		}
	})
}
