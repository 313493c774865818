package history

import (
	"os"
	"reflect"
	"strings"
	"testing"
)

const manual = "../docs/history-format.md"

func TestTheManualsExampleIsACompleteHistory(t *testing.T) {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(manual))), "```jsonl")
	example, _, _ := strings.Cut(rest, "```")
	events := must(load(writeFile(t, example))).Events
	if len(events) != strings.Count(example, `"op"`) || events[len(events)-1].Op != End {
		t.Errorf("got %+v", events)
	}
}

func TestTheManualNamesEveryKeyAndOperation(t *testing.T) {
	var words []string
	for _, op := range ops {
		words = append(words, string(op))
	}
	for _, value := range []any{Header{}, Server{}, Destination{}, Traits{}, Contract{}, Observer{}, Sweep{}, PlannedCase{}, Event{}, Fault{}} {
		for field := range reflect.TypeOf(value).Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if !field.Anonymous {
				words = append(words, key)
			}
		}
	}
	text := string(must(os.ReadFile(manual)))
	for _, word := range words {
		if !strings.Contains(text, "`"+word+"`") {
			t.Errorf("%s does not mention %q", manual, word)
		}
	}
}
