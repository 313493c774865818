package results

import (
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jstemmer/go-junit-report/v2/junit"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
)

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func written(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	noError(t, write(&out))
	return out.String()
}

func indexPageOf(t testing.TB, index Index) string {
	t.Helper()
	return written(t, func(w io.Writer) error { return index.WritePage(w, "") })
}

func expectWords(t *testing.T, page string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(wordsOf(page), want) {
			t.Errorf("the page does not say %q:\n%s", want, wordsOf(page))
		}
	}
}

// madeUpShard has a case for each status given, with the scenarios s1, s2 and so on.
func madeUpShard(night string, shard Shard, statuses ...Status) Suite {
	s := Suite{Version: SuiteVersion, ID: "plan", Shard: shard, Night: night, Runtime: "native"}
	s.Started, _ = time.Parse(time.DateOnly, night)
	for i, status := range statuses {
		number := shard.Index + i*shard.Count
		c := SuiteCase{Number: number, Scenario: fmt.Sprint("s", number), Seed: 1, Status: NotRun, Problems: []string{"no time"}}
		if verdict, ran := map[Status]checkers.Verdict{Held: checkers.Pass, Surprise: checkers.Fail, Undecided: checkers.Inconclusive}[status]; ran {
			summary := Summary{Run: fmt.Sprint(night, number), Broker: "sqs", Server: traffic{}.Header().Server, Folder: Folder(c.Scenario)}
			summary.Verdict, summary.Guarantee, summary.Reasons = verdict, history.AtLeastOnce, []string{"It came to " + verdict.String() + "."}
			summary.Counts = checkers.Counts{Attempted: 500, Duplicated: s.Started.Day()}
			c.Settle(summary)
			c.Verdicts[history.ExactlyOnce] = checkers.Fail
		}
		s.Cases = append(s.Cases, c)
	}
	return s
}

var wholeSuite = Shard{1, 1}

func madeUpIndex() Index {
	return Stored{Suites: []Suite{
		madeUpShard("2027-01-01", wholeSuite, Held, Held), madeUpShard("2027-01-02", Shard{1, 3}, Held, NotRun), madeUpShard("2027-01-02", Shard{2, 3}, Surprise, Undecided),
	}}.Index("")
}

// markedUpIndex has markup wherever a user or a server can put text.
func markedUpIndex(text string) Index {
	stored := Stored{Suites: []Suite{madeUpShard("2027-01-01", wholeSuite, Held), madeUpShard("2027-01-02", wholeSuite, Surprise, NotRun)}, Unreadable: []string{text}}
	s := &stored.Suites[1]
	s.ID, s.Runtime, s.Notes, s.Cases[1].Scenario = text, text, []string{text}, text
	c := &s.Cases[0]
	c.Scenario, c.Settings, c.Problems, c.Replay, c.Shrunk = text, []string{text}, []string{text}, text, &Shrunk{text, text}
	c.Broker, c.Server, c.Anomalies = text, history.Server{Name: text}, map[checkers.Kind]int{checkers.Kind(text): 1}
	return stored.Index("")
}

func TestIndexPassesOnlyAWholeNightThatHeld(t *testing.T) {
	t.Parallel()
	const before, night = "2027-01-01", "2027-01-02"
	otherSeeds := madeUpShard(night, Shard{2, 2}, Held)
	otherSeeds.ID = "other"
	for name, test := range map[string]struct {
		suites []Suite
		want   checkers.Verdict
		says   string
	}{
		"all held, after a bad night":      {[]Suite{madeUpShard(before, wholeSuite, Surprise), madeUpShard(night, wholeSuite, Held)}, checkers.Pass, "1 of 1 run"},
		"a surprise outranks a gap":        {[]Suite{madeUpShard(night, Shard{2, 4}, Surprise)}, checkers.Fail, "missing 3 shards: 1/4, 3/4, 4/4"},
		"not run":                          {[]Suite{madeUpShard(night, wholeSuite, Held, NotRun)}, checkers.Inconclusive, "Not run: s2, seed 1"},
		"undecided":                        {[]Suite{madeUpShard(night, wholeSuite, Undecided)}, checkers.Inconclusive, "1 undecided"},
		"yesterday's shard fills no gap":   {[]Suite{madeUpShard(before, Shard{2, 2}, Held), madeUpShard(night, Shard{1, 2}, Held)}, checkers.Inconclusive, "shard: 2/2"},
		"nor does one of another plan":     {[]Suite{madeUpShard(night, Shard{1, 2}, Held), otherSeeds}, checkers.Inconclusive, "belong together only if"},
		"a second try hides no first":      {[]Suite{madeUpShard(night, wholeSuite, Surprise), madeUpShard(night, wholeSuite, Held)}, checkers.Fail, "1 of 2 runs"},
		"a shard with no cases is present": {[]Suite{madeUpShard(night, Shard{1, 2}, Held), madeUpShard(night, Shard{2, 2})}, checkers.Pass, "1 of 1 run"},
	} {
		if index := (Stored{Suites: test.suites}).Index(""); index.Verdict() != test.want || !strings.Contains(index.Text(), test.says) {
			t.Errorf("%s: %v, want %v and %q in:\n%s", name, index.Verdict(), test.want, test.says, index.Text())
		}
	}
}

func TestIndexPageSays(t *testing.T) {
	t.Parallel()
	expectWords(t, indexPageOf(t, madeUpIndex()),
		"1 surprise 2027-01-02 1 of 4 runs came out as expected; 1 surprise, 1 undecided, 1 not run.", "missing 1 shard: 3/3", "What was not run s4, seed 1",
		"It came to fail. checker replay s2", "sqs fauxqs 1.2 (native) 1 of 3 runs 1 surprise 1 broke it, 1 inconclusive s2 not judged 0 of 3 runs",
		"1 Jan 2 Jan", "s2 fauxqs (native) 4 –", "s4 seed 1 not run No time",
	)
}

func TestTrendShowsAnEarlierNightThatLackedAShard(t *testing.T) {
	t.Parallel()
	index := Stored{Suites: []Suite{madeUpShard("2027-01-01", Shard{1, 3}, Held), madeUpShard("2027-01-02", wholeSuite, Held)}}.Index("")
	nights := trendsOf(index.Nights).Nights
	if nights[0].Tone() != "inconclusive" || !strings.HasSuffix(nights[0].Title(), "Missing: 2 shards.") || nights[1].Tone() != "pass" {
		t.Errorf("got %+v", nights)
	}
}

func TestJUnitCountsNothingThatDidNotHoldAsGreen(t *testing.T) {
	t.Parallel()
	var got junit.Testsuites
	noError(t, xml.Unmarshal([]byte(written(t, madeUpIndex().WriteJUnit)), &got))
	if got.Tests != 5 || got.Failures != 1 || got.Errors != 3 || got.Skipped != 0 || !strings.Contains(got.Suites[0].Testcases[1].Failure.Data, "checker replay s2") {
		t.Errorf("got %+v", got)
	}
	noError(t, xml.Unmarshal([]byte(written(t, markedUpIndex("]]>\x00\x1b\uffff\xff"+markup).WriteJUnit)), &got))
}

func TestMarkdownHasUsersTextOnlyAsCode(t *testing.T) {
	t.Parallel()
	const text = "EVIL ``` | \n```\n# EVIL [EVIL](http://localhost) <b>EVIL</b> @EVIL `"
	md := written(t, markedUpIndex(text).WriteMarkdown)
	// The text has three backticks in a row, so only longer fences hold it.
	outside := regexp.MustCompile("(?s)\n``````text\n.*?\n``````\n|```` [^\n|]*? ````|(?m:^### Surprise: ```` [^\n]* ````$)").ReplaceAllString(md, "\n")
	if strings.Contains(outside, "EVIL") || !strings.Contains(md, "<b>EVIL</b>") {
		t.Errorf("outside code:\n%s\nof:\n%s", outside, md)
	}
}

func TestMarkdownOfAHugeSuiteFitsAJobSummary(t *testing.T) {
	t.Parallel()
	statuses := make([]Status, 600)
	for i := range statuses {
		statuses[i] = []Status{Surprise, NotRun}[i%2]
	}
	s := madeUpShard("2027-01-02", wholeSuite, statuses...)
	for i := range s.Cases {
		s.Cases[i].Problems = []string{strings.Repeat("a long line\n", 800)}
	}
	if md := written(t, IndexOfShard(s).WriteMarkdown); len(md) > 1<<20 || !strings.Contains(md, "250 more did not hold") || !strings.Contains(md, "and 250 more") {
		t.Errorf("it has %d bytes and ends with %q", len(md), md[len(md)-300:])
	}
}

func TestKilledSuiteKeepsTheWholeLinesOfItsJournal(t *testing.T) {
	t.Parallel()
	folder, ended := Folder(t.TempDir()), madeUpShard("2027-01-02", wholeSuite, Held, Surprise, Held)
	noError(t, folder.SaveSuite(madeUpShard("2027-01-02", wholeSuite, NotRun, NotRun, NotRun)))
	for _, i := range []int{1, 0, 2} {
		noError(t, folder.SaveCase(ended.Cases[i]))
	}
	journal, err := os.Stat(folder.Path(journalFile))
	noError(t, err)
	noError(t, os.Truncate(folder.Path(journalFile), journal.Size()-5))
	s, err := folder.ReadSuite()
	noError(t, err)
	if s.Tally != (Tally{Held: 1, Surprises: 1, NotRun: 1}) || s.Cases[1].Replay != "checker replay "+words.ShellWord(folder.Path("s2")) {
		t.Errorf("got %+v", s)
	}
}

// storeRuns writes runs, 50 to a day, whose folders hold nothing but a summary.
func storeRuns(t testing.TB, s Summary, count int) string {
	t.Helper()
	root := t.TempDir()
	for i := range count {
		s.Run, s.Started = fmt.Sprint("r", i), time.Date(2027, 1, 1+i/50, 0, i%50, 0, 0, time.UTC)
		folder, err := NewFolder(filepath.Join(root, fmt.Sprint(i%7), s.Run))
		noError(t, err)
		noError(t, folder.Create(SummaryFile, func(w io.Writer) error { return WriteJSON(w, s) }))
	}
	return root
}

func TestIndexOfAThousandRunsNeedsOnlyTheirSummaries(t *testing.T) {
	t.Parallel()
	root := storeRuns(t, summaryOf(t, traffic{messages: 10}), 1000)
	stored, err := Collect([]string{root, filepath.Join(root, "3")})
	noError(t, err)
	index := stored.Index("")
	if len(index.Runs) != 1000 || len(index.Nights) != 20 || len(index.Gaps) > 0 || index.Runs[0].Run != "r999" {
		t.Errorf("%d runs over %d nights, with the gaps %q", len(index.Runs), len(index.Nights), index.Gaps)
	}
	if page := indexPageOf(t, index); !strings.Contains(page, "1,000 stored runs") || strings.Contains(page, ReportFile) {
		t.Error("the page does not count the runs, or links to reports that are not there")
	}
}

func TestCollectNamesWhatItCannotRead(t *testing.T) {
	t.Parallel()
	root := storeRuns(t, summaryOf(t, traffic{messages: 10}), 1)
	for path, text := range map[string]string{"a/suite.json": `{"version": 1, "cas`, "b/suite.json": `{"held": 9}`, "c/summary.json": `{"version": 2}`} {
		folder, err := NewFolder(filepath.Join(root, filepath.Dir(path)))
		noError(t, err)
		noError(t, folder.Put(filepath.Base(path), []byte(text)))
	}
	stored, err := Collect([]string{root})
	noError(t, err)
	if index := stored.Index(""); len(index.Runs) != 1 || len(index.Gaps) != 3 || index.Verdict() != checkers.Inconclusive {
		t.Error(index.Text())
	}
}

func TestCollectTellsAConsumersTestAndLooksInsideAnExperiment(t *testing.T) {
	t.Parallel()
	root := Folder(t.TempDir())
	noError(t, root.Put(SummaryFile, []byte(`{"version": 1, "steps": []}`)))
	run, err := NewFolder(root.Path("run"))
	noError(t, err)
	noError(t, run.Put(SummaryFile, []byte(`{"version": 1, "broker": "sqs", "guarantee": "exactly-once", "verdict": "fail", "reasons": ["Twice."], "sweep": {}}`)))
	stored, err := Collect([]string{string(root)})
	noError(t, err)
	expectWords(t, indexPageOf(t, stored.Index("")), "1 stored run 0 passed, 1 failed", "sqs your consumer, on an unnamed server not judged not judged 0 of 1 run")
}

func TestSeedsInRanges(t *testing.T) {
	t.Parallel()
	if diff := cmp.Diff("1, 3–5, 9–10", inRanges([]uint64{1, 3, 4, 5, 9, 10})); diff != "" {
		t.Error(diff)
	}
}

// BenchmarkIndex makes the index of 1,000 stored runs. Its baseline is to check
// each of their histories again, from memory.
func BenchmarkIndex(b *testing.B) {
	const runs, checks = 1000, 20
	began := time.Now()
	var s Summary
	for range checks {
		s = summaryOf(b, failingTraffic)
	}
	checking, root, size := time.Since(began)*runs/checks, storeRuns(b, s, runs), 0
	for b.Loop() {
		stored, err := Collect([]string{root})
		noError(b, err)
		size = len(indexPageOf(b, stored.Index("")))
	}
	b.ReportMetric(float64(size), "bytes")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/checking.Seconds(), "index/checks")
}
