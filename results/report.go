package results

import (
	"cmp"
	"embed"
	"html/template"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results/internal/chart"
	"github.com/oncecheck/oncecheck/results/internal/page"
)

// Text from a history has no limit of its own, so the report clips it to these
// numbers of bytes.
const (
	longestName     = 80
	longestSentence = 400
)

//go:embed templates
var templates embed.FS

// pageFuncs are what the templates of this package need beyond the frame's own.
var pageFuncs = template.FuncMap{"lasting": lasting, "plural": counted}

var reportPage = page.New(templates, "templates/report*.html", pageFuncs)

// WriteReport writes a run's report as one self-contained HTML page.
func WriteReport(w io.Writer, s Summary) error {
	faults := indexFaults(s.Faults)
	timeline := timelineOf(s.Result, faults)
	return reportPage.Write(w, report{
		Summary: s, Chart: timeline, Causes: causesOf(s.Findings, faults, timeline != nil), Injected: faults.tables(s.Findings),
	})
}

// report is what the templates see.
type report struct {
	Summary
	// Chart is nil where no time passed.
	Chart    *chart.Timeline
	Causes   []causeView
	Injected faultTables
}

// Name is what the run is called.
func (r report) Name() string {
	return words.Clip(longestName, cmp.Or(r.Scenario, r.Run, "A stored history"))
}

// Against names the server.
func (r report) Against() string {
	return words.Clip(longestSentence, history.Server{Name: r.Server.Name}.String())
}

// SearchHint says what the findings can be searched by.
func (report) SearchHint() string { return "Search by message, client, cause or error" }

// Simulated says whether the server was our simulator.
func (r report) Simulated() bool { return r.Server.Runtime == "builtin" }

// AsExpected says whether the scenario foresaw this outcome.
func (r report) AsExpected() bool { return r.Expected != nil && len(r.Expected.Surprises) == 0 }

// reason is a sentence. A long aside in brackets, which as a rule quotes an
// error, is held apart so that the eye can skip it.
type reason struct{ Before, Aside, After string }

// FirstReasons are the few that a reader can take in at a glance.
func (r report) FirstReasons() (reasons []reason) {
	const most, longAside = 4, 50
	for _, sentence := range r.Reasons[:min(len(r.Reasons), most)] {
		sentence = words.Clip(1000, sentence)
		if from, to := strings.Index(sentence, "("), strings.LastIndex(sentence, ")")+1; from > 0 && to-from > longAside {
			reasons = append(reasons, reason{sentence[:from], sentence[from:to], sentence[to:]})
		} else {
			reasons = append(reasons, reason{Before: sentence})
		}
	}
	return reasons
}

// OtherReasons are the rest.
func (r report) OtherReasons() []string { return r.Reasons[len(r.FirstReasons()):] }

// NextStep is the one thing that the reader should do.
func (r report) NextStep() string {
	if r.AsExpected() && r.Expected.Fix != "" {
		return r.Expected.Fix
	}
	// The weightiest finding comes first.
	found := len(r.Findings) > 0
	switch {
	case found && toneOf(r.Findings[0]) == r.Verdict.String():
		return r.Findings[0].Advice
	case r.Verdict != checkers.Pass:
		return "Remove what kept this run from passing, and run again."
	case found:
		return "The guarantee allows what was found, so your application must cope with it. " + r.Findings[0].Advice
	default:
		return "Nothing needs fixing. A pass covers only this run’s faults, so try other seeds and a longer run."
	}
}

// ReplayCommand runs the same faults again. Only a run of a scenario has one.
func (r report) ReplayCommand() string {
	if r.Settings == "" || r.Folder == "" {
		return ""
	}
	return "checker replay " + words.ShellWord(string(r.Folder))
}

// StoryCommand prints the story of a message, which is an example's if one has
// a name to ask for.
func (r report) StoryCommand() string {
	source := words.ShellWord(string(r.Folder))
	if r.ReplayCommand() == "" {
		// The history is elsewhere, and may name another guarantee.
		source = words.ShellWord(r.Path) + " --guarantee " + words.ShellWord(string(cmp.Or(r.Guarantee, history.AtLeastOnce)))
	}
	return "checker check " + source + " --message " + words.ShellWord(r.askableMessage())
}

func (r report) askableMessage() string {
	sent := func(step checkers.Step) bool { return step.Op == history.Send }
	for _, finding := range r.Findings {
		for _, story := range finding.Examples {
			typable := len(story.Message) <= longestName && !strings.ContainsFunc(story.Message, unicode.IsControl)
			if typable && slices.ContainsFunc(story.Steps, sent) {
				return story.Message
			}
		}
	}
	return "ID"
}

// count is one of the totals. Tone is empty unless it counts findings.
type count struct {
	Name, Meaning, Tone string
	Value               int
}

// Totals lists the counts that every run has, then any other kind of anomaly.
func (r report) Totals() []count {
	c, repeats := r.Counts, "extra deliveries"
	if len(r.Effects) > 0 {
		repeats = "repeated effects"
	}
	totals := []count{
		{"attempted", "distinct messages", "", c.Attempted},
		{"acknowledged", "sends that succeeded", "", c.Acknowledged},
		{"delivered", words.Number(c.Recovered) + " never acknowledged", "", c.Delivered},
		r.countOf(checkers.Lost, c.Lost, "proven to be gone"),
		r.countOf(checkers.Duplicated, c.Duplicated, repeats),
		r.countOf(checkers.Unexpected, c.Unexpected, "never sent"),
		r.countOf(checkers.Undecided, c.Undecided, "missing, without proof"),
	}
	for _, kind := range checkers.Kinds() {
		listed := slices.ContainsFunc(totals, func(c count) bool { return c.Name == string(kind) })
		if n := r.Anomalies[kind]; n > 0 && !listed {
			totals = append(totals, r.countOf(kind, n, map[checkers.Kind]string{checkers.Redelivered: "extra deliveries"}[kind]))
		}
	}
	return totals
}

func (r report) countOf(kind checkers.Kind, n int, meaning string) count {
	c := count{Name: string(kind), Meaning: meaning, Value: n}
	if i := slices.IndexFunc(r.Findings, func(f checkers.Finding) bool { return f.Kind == kind }); i >= 0 {
		c.Tone = toneOf(r.Findings[i])
	}
	return c
}

// FoundKinds lists the kinds of the findings, in their order.
func (r report) FoundKinds() []checkers.Kind {
	var kinds []checkers.Kind
	for _, finding := range r.Findings {
		if !slices.Contains(kinds, finding.Kind) {
			kinds = append(kinds, finding.Kind)
		}
	}
	return kinds
}

// toneOf names the colour and the icon of a finding.
func toneOf(f checkers.Finding) string {
	switch {
	case f.Fails:
		return checkers.Fail.String()
	case f.Kind == checkers.Undecided:
		return checkers.Inconclusive.String()
	default:
		return "allowed"
	}
}

func anchorOf(finding int) string { return "finding-" + strconv.Itoa(finding+1) }

// counted writes a count for a page, with the thousands set apart.
func counted(n int, thing string) string { return words.Number(n) + " " + words.Noun(n, thing) }

// lasting writes a length of time to about three digits, as in "2.54 s".
func lasting(d time.Duration) string {
	if Brief(d) >= time.Minute {
		return strings.NewReplacer("h", " h ", "m", " min ", "s", " s").Replace(d.Round(time.Second).String())
	}
	brief := Brief(d).String()
	unit := strings.IndexFunc(brief, unicode.IsLetter)
	return brief[:unit] + " " + brief[unit:]
}
