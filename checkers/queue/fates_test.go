package queue_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/judge"
	"github.com/oncecheck/oncecheck/history"
)

func TestFates(t *testing.T) {
	t.Parallel()
	const traffic = `
		1-2 p1 send 5; 3-4 p1 send 2; 5-6 p1 send 3; 7-8 p1 send 4 fail; 9-10 p1 send 1
		20 c1 take 5; 30 c1 take 2; 40 c1 take 2; 50 c1 deliver 1 dead; 60 c1 take 99`
	for drain, third := range map[string]string{"": "lost", "; no drain": "undecided", "; 90000-91000 drain drain remaining=1": checkers.Missing} {
		got, err := judge.Fates(parse(history.Header{}, traffic+drain))
		if err != nil {
			t.Fatal(err)
		}
		want := []checkers.Fate{
			{Message: 1, Word: "dead-lettered"}, {Message: 2, Word: "duplicated"}, {Message: 3, Word: third},
			{Message: 4, Word: checkers.NeverAccepted}, {Message: 5, Word: checkers.DeliveredOnce},
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("with %q (-want +got):\n%s", drain, diff)
		}
	}
}
