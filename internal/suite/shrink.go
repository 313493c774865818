package suite

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/internal/runner"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/secret"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/shrink"
	"github.com/oncecheck/oncecheck/internal/words"
	"github.com/oncecheck/oncecheck/results"
)

// shrinkingShare says that a fifth of the budget is kept for shrinking, from
// the moment that a run fails unexpectedly.
const shrinkingShare = 5

func awaitsShrinking(c results.SuiteCase) bool {
	return c.Status == results.Surprise && c.Shrunk == nil
}

// unexpectedFinding returns the weightiest finding that the scenario ruled out.
func unexpectedFinding(outcome scenario.Outcome, findings []checkers.Finding) (checkers.Finding, bool) {
	i := slices.IndexFunc(findings, func(f checkers.Finding) bool {
		return f.Fails && !outcome.Foresees(f) || slices.Contains(outcome.Absent, f.Kind)
	})
	if i < 0 {
		return checkers.Finding{}, false
	}
	return findings[i], true
}

// quarry is a surprise that has an anomaly to be shrunk to.
type quarry struct {
	*results.SuiteCase
	scenario scenario.Scenario
	where    servers.Where
	finding  checkers.Finding
}

// shrinkSurprises shrinks the first surprise of each variant and cause, and
// divides what is left of the budget among them.
func (e *execution) shrinkSurprises(ctx context.Context) {
	var quarries []quarry
	firsts := map[string]uint64{}
	for i := range e.record.Cases {
		c := &e.record.Cases[i]
		if !awaitsShrinking(*c) || ctx.Err() != nil {
			continue
		}
		q, found, err := e.quarryOf(ctx, c)
		alike := fmt.Sprint(e.variantOf(*c), q.finding.Cause)
		switch first, repeated := firsts[alike]; {
		case err != nil:
			c.Shrunk = &results.Shrunk{Outcome: "It could not be shrunk: " + secret.Hide(err.Error()) + "."}
		case !found:
			c.Shrunk = &results.Shrunk{Outcome: "There is nothing to shrink: the surprise is in what did not happen."}
		case repeated:
			c.Shrunk = &results.Shrunk{Outcome: fmt.Sprintf("It was not shrunk, since seed %d has the same cause.", first)}
		default:
			firsts[alike], quarries = c.Seed, append(quarries, q)
		}
	}
	for i, q := range quarries {
		shrinker := shrink.Shrinker{Where: q.where}.WithDefaults()
		if e.Budget > 0 {
			// Better a few that are shrunk than many that are only begun.
			const fewestRounds = 4
			left := time.Until(e.deadline)
			shrinker.Budget = min(shrinker.Budget, left, max(left/time.Duration(len(quarries)-i), fewestRounds*q.scenario.Duration))
		}
		if shrunk := e.shrink(ctx, shrinker, q); ctx.Err() == nil {
			q.Shrunk = &shrunk
			e.save(*q.SuiteCase)
			e.report("%s: %s\n", words.Printable(q.Name()), strings.Join(shrunk.Lines(), "\n  "))
		}
	}
}

func (e *execution) quarryOf(ctx context.Context, c *results.SuiteCase) (q quarry, found bool, err error) {
	q.SuiteCase, q.where = c, e.Where
	if q.scenario, q.where.Runtime, err = runner.Recall(c.Folder); err != nil {
		return q, false, err
	}
	plan, err := runner.Prepare(ctx, q.scenario, q.where)
	if err != nil {
		return q, false, err
	}
	summary, err := results.Judge(string(c.Folder), "")
	q.finding, found = unexpectedFinding(plan.Expect.On(plan.Host.Name), summary.Findings)
	return q, found, err
}

func (e *execution) shrink(ctx context.Context, shrinker shrink.Shrinker, q quarry) results.Shrunk {
	const byHand = " To shrink it, give the folder to checker shrink."
	if shrinker.Budget < time.Second || ctx.Err() != nil {
		return results.Shrunk{Outcome: "The budget left no time to shrink it." + byHand}
	}
	e.report("Shrinking %s (%s) in %s, for at most %v\n", q.finding.Kind, q.finding.Cause, words.Printable(q.Name()), shrinker.Budget.Round(time.Second))
	smaller := false
	shrinker.OnStep = func(scenario.Scenario) { smaller = true }
	result, err := shrinker.Shrink(ctx, q.scenario, q.finding)
	if err == nil && smaller && ctx.Err() == nil {
		err = result.Save(q.Folder, results.ShrunkFile)
	}
	switch {
	case err != nil:
		return results.Shrunk{Outcome: "It could not be shrunk: " + secret.Hide(err.Error()) + "."}
	case !smaller && result.OutOfTime:
		return results.Shrunk{Outcome: "The time ran out before a smaller scenario was found." + byHand}
	case !smaller:
		return results.Shrunk{Outcome: "No smaller scenario showed it every time. " + result.Rate()}
	default:
		return results.Shrunk{
			Outcome: fmt.Sprintf("The %s finding was shrunk to %s. %s", q.finding.Cause, shrink.Size(result.Scenario), result.Rate()),
			Command: results.ShrunkCommand(q.Folder),
		}
	}
}
