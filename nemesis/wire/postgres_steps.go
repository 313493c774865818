package wire

import (
	"fmt"
	"regexp"
	"strings"
)

// Postgres returns PostgreSQL's protocol as a consumer's store speaks it: each
// round trip that runs SQL is a step.
func Postgres() Protocol {
	return Protocol{
		Name:       "PostgreSQL",
		NewSession: func() Session { return NewPostgresSession(func(string) [2]Point { return [2]Point{Request, Reply} }) },
		Points:     []Point{Request, Reply},
		Tamperings: map[Tampering][]Point{ServerError: {Request}},
		Step:       postgresStep,
	}
}

var (
	// sqlNoise matches comments, and what varies from one message to the next.
	sqlNoise       = regexp.MustCompile(`(?is)--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|\$\d+|\b\d+(?:\.\d+)?\b|SAVEPOINT\s+[^\s;]+`)
	transactionEnd = regexp.MustCompile(`(?i)^(COMMIT|END|ROLLBACK)\b`)
)

// postgresStep names a commit after the statement before it, since a consumer
// may have several.
func postgresStep(unit Unit) Step {
	trip := unit.Detail.(*roundTrip)
	step := Step{Name: shapeOf(unit.Statement), After: unit.Point == Reply}
	if end := transactionEnd.FindString(step.Name); end != "" {
		if words := strings.Fields(shapeOf(trip.previous)); len(words) > 0 {
			step.Name = fmt.Sprintf("%s (of %s…)", end, strings.Join(words[:min(len(words), 3)], " "))
		}
	}
	step.CanFail = !step.After && !postgresRollback.MatchString(step.Name)
	return step
}

// shapeOf returns a statement without its values, which also keeps them out of
// what is stored. It is empty for one that does nothing.
func shapeOf(statement string) string {
	const longest = 2000
	shape := sqlNoise.ReplaceAllStringFunc(statement, func(noise string) string {
		switch noise[0] {
		case '-', '/':
			return " "
		case '$':
			return noise
		case 's', 'S':
			return "SAVEPOINT"
		}
		return "?"
	})
	shape = strings.Trim(strings.Join(strings.Fields(shape), " "), "; ")
	return shape[:min(len(shape), longest)]
}
