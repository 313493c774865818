package queue_test

import (
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/history"
)

// affecting is the header of a run in which each message has these effects.
func affecting(head history.Header, observers ...string) history.Header {
	head.Guarantee = history.ExactlyOnce
	for _, name := range observers {
		head.Effects = append(head.Effects, history.Observer{Name: name})
	}
	return head
}

var (
	oneRow     = affecting(standard, "db")
	rowAndCall = affecting(standard, "db", "http")
)

const (
	observed = "92000-93000 drain observe; "
	// once has one delivery, and late two: the first is acknowledged after its lease.
	once     = sent + "10 c take 1 id=1; "
	late     = sent + "10 c1 deliver 1 id=1; 11 c1 process 1 id=1; 2500 c2 take 1 id=2; "
	refused  = late + "3000-3001 c1 ack 1 id=1 fail; "
	accepted = late + "3000-3001 c1 ack 1 id=1; "
	rowOf1   = "92001 * effect 1 label=db id=1; "
	rowOf2   = "92001 * effect 1 label=db id=2; "
	calls    = "92001 * effect 1 label=http id=1; 92001 * effect 1 label=http id=2; "
)

func TestEffects(t *testing.T) {
	checkExamples(t, []example{
		{"once", oneRow, once + observed + rowOf1, "pass"},
		{"a redelivery with no second effect", oneRow, refused + observed + rowOf2, "pass lease-expired"},
		{"a broken promise still fails", affecting(strict, "db"), once + "20 c take 1 id=2; " + observed + rowOf1, "fail after-confirmed-ack"},
		{"committed despite a refusal", oneRow, refused + observed + rowOf1 + rowOf2, "fail effect-without-ack lease-expired"},
		{"never acknowledged", oneRow, late + observed + rowOf2 + rowOf1, "fail effect-without-ack lease-expired"},
		{"a late ack is accepted", oneRow, accepted + observed + rowOf1 + rowOf2, "fail effect-despite-ack lease-expired"},
		{"a call is not rolled back", rowAndCall, refused + observed + rowOf2 + calls, "fail not-rolled-back lease-expired"},
		{"the later call is not rolled back", rowAndCall, once + "2500 c2 deliver 1 id=2; " + observed + rowOf1 + calls, "fail not-rolled-back after-confirmed-ack"},
		{"a resend", oneRow, "1-2 p send 1 unknown attempt=1; 3-4 p send 1 attempt=2; 10 c take 1 id=1 attempt=1; 20 c take 1 id=2 attempt=2; " + observed + rowOf1 + rowOf2, "fail effect-of-resend producer-resend"},
		{"a count", oneRow, once + observed + "92001 * effect 1 label=db count=3", "fail unexplained-effect*2"},
		{"a duplicate needs no whole observation", oneRow, once + "92000-93000 d observe unknown; " + rowOf1 + rowOf1, "fail unexplained-effect"},
		{"never sent", oneRow, once + observed + rowOf1 + "92001 * effect 7 label=db", "fail effect-never-sent"},
		{"a sentinel's effects are not judged", oneRow, once + observed + rowOf1 + "90001-90002 drain send 2; 92001 * effect 2 label=db count=2", "pass"},

		{"not committed", oneRow, once + observed, "fail not-committed"},
		{"one of two not committed", rowAndCall, once + observed + rowOf1, "fail not-committed"},
		{"acknowledged first", oneRow, sent + "10 c deliver 1; 11-12 c ack 1; " + observed, "fail ack-before-processing"},
		{"never delivered", oneRow, sent + observed, "fail unexplained-loss"},
		{"stuck", oneRow, sent + "10-20 d drain remaining=1; " + observed, "fail never-handed-out"},
		{"no drain", oneRow, once + observed + "no drain", "inconclusive incomplete-drain"},
		{"no observation", oneRow, once, "inconclusive unobserved"},
		{"a failed observation", oneRow, once + "92000-93000 d observe unknown", "inconclusive unobserved"},
		{"an observation that never ends", oneRow, once + "92000 d observe", "inconclusive unobserved"},
		{"observed during the drain", oneRow, once + "90500-93000 d observe", "inconclusive unobserved"},
		{"a consumer at work during the observation", oneRow, once + observed + rowOf1 + "92500 c deliver 1 id=2", "inconclusive after-confirmed-ack"},
		{"a failed observation cannot pass", oneRow, once + "92000-93000 d observe fail; " + rowOf1, "inconclusive"},
	})
}

func TestGuaranteesApplyToEffects(t *testing.T) {
	t.Parallel()
	for text, want := range map[string][3]checkers.Verdict{ // at least, at most and exactly once
		refused + observed + rowOf2:          {checkers.Pass, checkers.Pass, checkers.Pass},
		refused + observed + rowOf1 + rowOf2: {checkers.Pass, checkers.Fail, checkers.Fail},
		refused + observed:                   {checkers.Fail, checkers.Pass, checkers.Fail},
	} {
		for i, guarantee := range history.Guarantees() {
			if r := check(t, parse(oneRow, text), guarantee); r.Verdict != want[i] || r.Counts.Redelivered != 1 {
				t.Errorf("%s under %s: %v with %+v, want %v and one redelivery", text, guarantee, r.Verdict, r.Counts, want[i])
			}
		}
	}
}

func TestARedeliveryIsNoDuplicateInAFate(t *testing.T) {
	t.Parallel()
	if fates, err := judge.Fates(parse(oneRow, refused+observed+rowOf2)); err != nil || len(fates) != 1 || fates[0].Word != "redelivered" {
		t.Errorf("got %v, %v", fates, err)
	}
}

func TestStoryOfACallThatWasNotRolledBack(t *testing.T) {
	t.Parallel()
	r := check(t, parse(rowAndCall, refused+observed+rowOf2+calls), "")
	story := r.Findings[0].Examples[0]
	const want = "Delivered to c1 at 0.01 s; its ack at 3 s failed; also delivered to c2 at 2.5 s; the work of c1 left nothing in db, but both took effect in http."
	if story.Message != "1" || story.Summary != want {
		t.Errorf("message %s: %s", story.Message, story.Summary)
	}
	if last := story.Steps[len(story.Steps)-1]; last.Client != "c2" || last.Text != "1 effect found in http, from the delivery at 2.5 s" {
		t.Errorf("the last step is %+v", last)
	}
	if want := "1 effect was repeated (not-rolled-back): forbidden by exactly-once."; r.Reasons[0] != want {
		t.Errorf("the reason is %q", r.Reasons[0])
	}
}

func TestRefusesEffectsThatItCannotJudge(t *testing.T) {
	t.Parallel()
	for want, src := range map[string]history.Memory{
		"only a sweep can have":          parse(history.Header{Effects: []history.Observer{{Name: "sum", Total: true}}}, once),
		"a name of its own":              parse(affecting(standard, "db", "db"), once),
		`names no effect "db"`:           parse(standard, once+rowOf1),
		"names no effects to observe":    parse(standard, once+observed),
		"names no message":               parse(oneRow, once+"50 * effect label=db"),
		"delivery 2 has not been made":   parse(oneRow, once+rowOf2),
		"after the end of the observ":    parse(oneRow, once+observed+"94000 * effect 1 label=db"),
		"have been observed before":      parse(oneRow, once+observed+"94000-94001 d observe"),
		`with a "sweep" in its header`:   parse(oneRow, once+"50-60 * case"),
		`in its header has this operati`: {Events: []history.Event{{Time: time.Second, Op: history.Step}}},
	} {
		if _, err := judge.Check(src, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
}
