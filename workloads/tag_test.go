package workloads

import (
	"testing"

	"pgregory.net/rapid"
)

const testRun = "run2345678"

func TestTagSurvivesAndAnyChangedByteShows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sent := tag{
			msg: rapid.Int64Min(1).Draw(t, "msg"), attempt: rapid.IntRange(1, 1000).Draw(t, "attempt"),
			group: rapid.StringMatching(`(g[0-9]{1,5})?`).Draw(t, "group"), seq: rapid.Int64Min(0).Draw(t, "seq"),
		}
		size := rapid.IntRange(0, 500).Draw(t, "size")
		body := sent.body(testRun, size)
		if want := max(size, len(sent.body(testRun, 0))); len(body) != want {
			t.Fatalf("the body has %d bytes, want %d", len(body), want)
		}
		if got, origin := readTag(body, testRun); origin != intact || got.msg != sent.msg || got.attempt != sent.attempt {
			t.Fatalf("%q reads as %+v, %v", body, got, origin)
		}
		if _, origin := readTag(body, "another234"); origin != foreign {
			t.Fatalf("another run takes %q for its own", body)
		}
		if _, origin := readTag(body[:rapid.IntRange(len(testRun), len(body)-1).Draw(t, "cut")], testRun); origin != damaged {
			t.Fatalf("a truncated body is not seen as damaged")
		}
		body[rapid.IntRange(0, len(body)-1).Draw(t, "at")] ^= rapid.ByteMin(1).Draw(t, "flip")
		if _, origin := readTag(body, testRun); origin != damaged {
			t.Fatalf("%q is not seen as damaged", body)
		}
	})
}

func FuzzReadTag(f *testing.F) {
	f.Add(tag{msg: 7, attempt: 1, group: "g1", seq: 3}.body(testRun, 64))
	f.Add([]byte(testRun))
	f.Fuzz(func(t *testing.T, body []byte) {
		if got, origin := readTag(body, testRun); got.msg < 0 || got.attempt < 0 || (origin == foreign && got != tag{}) {
			t.Fatalf("%q reads as %+v, %v", body, got, origin)
		}
	})
}
