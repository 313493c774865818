package results

import (
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
)

// Myth is the argument against exactly-once delivery, with what was measured
// for each of its steps.
type Myth struct {
	Version  int           `json:"version"`
	Seed     uint64        `json:"seed"`
	Started  time.Time     `json:"started"`
	Duration time.Duration `json:"duration"`
	Steps    []MythStep    `json:"steps"`
	Folder   Folder        `json:"folder"`
}

// MythStep is one step of the argument.
type MythStep struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	Claim  string `json:"claim"`
	// Method says how the claim was put to the test.
	Method string `json:"method"`
	// Model says that the runs were made against a model, not a real server.
	Model     bool      `json:"model"`
	Agreement Agreement `json:"agreement"`
	// Problem says why the step was left out or could not be measured.
	Problem  string        `json:"problem,omitempty"`
	Findings []MythFinding `json:"findings"`
	Charts   []MythChart   `json:"charts"`
	Runs     []MythRun     `json:"runs"`
}

// Agreement says how a step's measurements bear on its claim.
type Agreement string

// Agreements.
const (
	Agrees       Agreement = "agrees"
	PartlyAgrees Agreement = "partly agrees"
	Disagrees    Agreement = "disagrees"
	// LeftOut is a step whose server this machine or the chosen runtime lacks.
	LeftOut Agreement = "left out"
	// NotMeasured is a step of which a run failed to reach a verdict.
	NotMeasured Agreement = "not measured"
)

// MythFinding is one part of a claim, beside what was measured.
type MythFinding struct {
	Claim    string `json:"claim"`
	Measured string `json:"measured"`
	Agrees   bool   `json:"agrees"`
}

// AgreementOf sums up a step's findings.
func AgreementOf(findings []MythFinding) Agreement {
	agreeing := func(f MythFinding) bool { return f.Agrees }
	switch {
	case len(findings) == 0:
		return NotMeasured
	case !slices.ContainsFunc(findings, agreeing):
		return Disagrees
	case len(slices.DeleteFunc(slices.Clone(findings), agreeing)) > 0:
		return PartlyAgrees
	default:
		return Agrees
	}
}

// MythChart is measures against the settings of one variable.
type MythChart struct {
	Title string `json:"title"`
	// Unit is that of the values, and Variable names what Settings lists.
	Unit     string       `json:"unit"`
	Variable string       `json:"variable"`
	Settings []string     `json:"settings"`
	Series   []MythSeries `json:"series"`
	// Bars draws bars instead of lines.
	Bars bool `json:"-"`
}

// MythSeries has one value for each setting of its chart.
type MythSeries struct {
	Name   string    `json:"name"`
	Values []float64 `json:"values"`
}

// MythRun is one of the ordinary runs behind a step.
type MythRun struct {
	// Label says what sets it apart from the step's other runs.
	Label    string           `json:"label"`
	Scenario string           `json:"scenario"`
	Server   string           `json:"server"`
	Verdict  checkers.Verdict `json:"verdict"`
	Counts   checkers.Counts  `json:"counts"`
	// Surprises lists the ways in which it broke its scenario's invariants.
	Surprises []string `json:"surprises,omitempty"`
	// Report is the path of its own report within the myth's folder, with slashes.
	Report string `json:"report"`
}

// Verdict judges the invariants, not the claims: a run that lost a message
// fails, while a curve that disagrees is a result like any other.
func (m Myth) Verdict() checkers.Verdict {
	measured, incomplete := false, false
	for _, step := range m.Steps {
		for _, run := range step.Runs {
			if len(run.Surprises) > 0 && run.Verdict != checkers.Inconclusive {
				return checkers.Fail
			}
		}
		measured = measured || step.Agreement != LeftOut
		incomplete = incomplete || step.Agreement == NotMeasured
	}
	if incomplete || !measured {
		return checkers.Inconclusive
	}
	return checkers.Pass
}
