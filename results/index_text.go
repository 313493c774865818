package results

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/internal/words"
)

// mostTroublesTold is how many cases that did not hold are told in full, and how
// many lines name those that were not run. It keeps a job summary within
// GitHub's limit of 1 MiB.
const mostTroublesTold = 50

// Outcome says on one printable line what a run came to, and against what.
func (d *Digest) Outcome() string {
	return words.Printable(strings.TrimSuffix(fmt.Sprintf("on %s: %s, %s", d.Server.String(), d.Verdict, d.Found()), ", "))
}

// Details are printable lines on why a case did not hold, and how to look into it.
func (c SuiteCase) Details() []string {
	var lines []string
	for line := range strings.Lines(strings.Join(c.Problems, "\n")) {
		lines = append(lines, line)
	}
	if c.Status != Held && c.Digest != nil {
		lines = append(lines, "Report: "+c.Folder.Path(ReportFile))
	}
	if c.Replay != "" {
		lines = append(lines, "Replay: "+c.Replay)
	}
	if c.Shrunk != nil {
		lines = append(lines, c.Shrunk.Lines()...)
	}
	for i, line := range lines {
		lines[i] = strings.TrimSpace(words.Printable(line))
	}
	return lines
}

// Lines gives the outcome, and then the command if there is one.
func (s Shrunk) Lines() []string {
	if s.Command == "" {
		return []string{words.Printable(s.Outcome)}
	}
	return []string{words.Printable(s.Outcome), "Run it: " + words.Printable(s.Command)}
}

// Text tells a case in plain words, for a terminal or a CI log.
func (c SuiteCase) Text() string {
	var t text
	if c.Digest != nil {
		t.line(0, "%-9s %s, %s", c.Status.Words(), c.Name(), c.Outcome())
	} else {
		t.line(0, "%-9s %s", c.Status.Words(), c.Name())
	}
	for _, detail := range c.Details() {
		t.line(10, "%s", detail)
	}
	return t.String()
}

// Text tells what the index comes to, and names what it lacks.
func (x Index) Text() string {
	var t text
	t.line(0, "%s", x.Sentence())
	for _, line := range someLines(x.Unrun()) {
		t.line(0, "Not run: %s", line)
	}
	for _, gap := range x.Gaps {
		t.line(0, "%s", gap)
	}
	for _, note := range x.Notes {
		t.line(0, "Note: %s", note)
	}
	return t.String()
}

func someLines(lines []string) []string {
	if rest := len(lines) - mostTroublesTold; rest > 0 {
		return append(slices.Clip(lines[:mostTroublesTold]), fmt.Sprintf("and %d more, which %s names", rest, JUnitFile))
	}
	return lines
}

// WriteMarkdown writes the index as the summary of a CI job.
func (x Index) WriteMarkdown(w io.Writer) error {
	var md strings.Builder
	fmt.Fprintf(&md, "## Oncecheck: %s\n\n%s\n", strings.ToLower(x.Headline()), x.Sentence())
	for _, part := range []struct {
		title string
		lines []string
	}{{"Missing", x.Gaps}, {"Not run", x.Unrun()}, {"Notes", x.Notes}} {
		if len(part.lines) > 0 {
			fmt.Fprintf(&md, "\n### %s\n\n%s", part.title, codeBlock(someLines(part.lines)))
		}
	}
	troubles := x.Troubles()
	for _, c := range troubles[:min(len(troubles), mostTroublesTold)] {
		details := c.Details()
		if c.Digest != nil {
			details = slices.Insert(details, 0, c.Outcome())
		}
		fmt.Fprintf(&md, "\n### %s: %s\n\n%s", words.Capital(c.Status.Words()), codeSpan(c.Name()), codeBlock(details))
	}
	if rest := len(troubles) - mostTroublesTold; rest > 0 {
		fmt.Fprintf(&md, "\n%d more did not hold; `%s` has them all.\n", rest, JUnitFile)
	}
	if rows := x.grid(); len(rows) > 0 {
		md.WriteString("\n### Guarantees kept\n\n| Broker | Server |")
		for _, cell := range rows[0].Cells {
			fmt.Fprintf(&md, " %s |", cell.Guarantee)
		}
		md.WriteString("\n|---|---|" + strings.Repeat("---|", len(rows[0].Cells)) + "\n")
		for _, row := range rows[:min(len(rows), mostTroublesTold)] {
			fmt.Fprintf(&md, "| %s | %s |", tableCell(row.Broker), tableCell(row.Against()))
			for _, cell := range row.Cells {
				fmt.Fprintf(&md, " %s |", cell.Words())
			}
			md.WriteString("\n")
		}
	}
	_, err := io.WriteString(w, md.String())
	return err
}

// Users' text goes into Markdown only as code. Escapes would not do, since
// GitHub still makes links of addresses, mentions and issue numbers.

func codeBlock(lines []string) string {
	const mostBytes = 8000
	var block strings.Builder
	for _, line := range lines {
		block.WriteString(words.Clip(1000, words.Printable(line)) + "\n")
	}
	code := strings.TrimSuffix(words.Clip(mostBytes, block.String()), "\n")
	fence := fenceFor(code) + "``"
	return fence + "text\n" + code + "\n" + fence + "\n"
}

func codeSpan(text string) string {
	text = words.Clip(longestSentence, words.Printable(text))
	fence := fenceFor(text)
	return fence + " " + text + " " + fence
}

// tableCell swaps the bar, which ends a cell even within code, for one that looks alike.
func tableCell(text string) string { return codeSpan(strings.ReplaceAll(text, "|", "¦")) }

var backticks = regexp.MustCompile("`+")

// fenceFor returns more backticks than the text has in a row.
func fenceFor(text string) string {
	longest := ""
	for _, run := range backticks.FindAllString(text, -1) {
		longest = max(longest, run)
	}
	return longest + "`"
}
