package results

import (
	"encoding/xml"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/jstemmer/go-junit-report/v2/junit"

	"github.com/oncecheck/oncecheck/internal/words"
)

// WriteJUnit writes the night's cases as JUnit XML. A surprise is a failure.
// All else that did not hold is an error, since reporters show a skip as green.
func (x Index) WriteJUnit(w io.Writer) error {
	all := junit.Testsuites{Name: "Oncecheck"}
	cases, total := x.Cases, time.Duration(0)
	for i, merged := range x.Suites {
		suite := junit.Testsuite{Name: words.Printable(merged.Name()), ID: i}
		var took time.Duration
		named := map[string]int{}
		for _, c := range cases[:merged.Total()] {
			test := c.junit()
			if named[test.Name]++; named[test.Name] > 1 {
				test.Name += fmt.Sprintf(" (%d)", named[test.Name])
			}
			if suite.AddTestcase(test); c.Digest != nil {
				took += c.Duration
			}
		}
		cases, total, suite.Time = cases[merged.Total():], total+took, junitTime(took)
		all.AddSuite(suite)
	}
	if len(x.Gaps) > 0 {
		suite := junit.Testsuite{Name: "completeness", ID: len(x.Suites), Time: junitTime(0)}
		for _, gap := range x.Gaps {
			suite.AddTestcase(junit.Testcase{Classname: suite.Name, Name: words.Printable(gap), Error: &junit.Result{Type: "missing", Message: words.Printable(gap)}})
		}
		all.AddSuite(suite)
	}
	all.Time = junitTime(total)
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	return all.WriteXML(w)
}

func (c SuiteCase) junit() junit.Testcase {
	test := junit.Testcase{Classname: words.Printable(c.Scenario), Name: words.Printable(c.Name()), Time: junitTime(0)}
	if c.Digest != nil {
		test.Time, test.SystemOut = junitTime(c.Duration), &junit.Output{Data: c.Outcome()}
	}
	problem := &junit.Result{Type: string(c.Status), Message: words.Printable(strings.Join(c.Problems, "; ")), Data: strings.Join(c.Details(), "\n")}
	switch c.Status {
	case Held:
	case Surprise:
		test.Failure = problem
	default:
		test.Error = problem
	}
	return test
}

func junitTime(d time.Duration) string { return strconv.FormatFloat(d.Seconds(), 'f', 3, 64) }
