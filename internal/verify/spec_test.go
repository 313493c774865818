package verify_test

import (
	"database/sql"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/verify"
)

func makeBalances(t *testing.T, path string) error {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.ExecContext(t.Context(), "CREATE TABLE balances (id PRIMARY KEY, amount); INSERT INTO balances VALUES ('old', 101)")
	return err
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"instances: 0":                                            "3: instances: must be from 1 to 16",
		"sweep: {late: 10}":                                       `3: sweep.late: "10" has no unit`,
		"sweep: {skip: [stal]}":                                   `3: sweep.skip[0]: unknown fault "stal"; did you mean "stall"?`,
		"message: {body: plain}":                                  "3: message.body: the body needs {{id}} or {{number}}",
		"message: {body: '{{idd}}'}":                              `3: message.body: unknown placeholder "idd"`,
		"effects: {sql: SELECT 1}":                                "3: effects[0].sql: a query needs a database",
		"effects: {http: true, output: true}":                     "3: effects[0]: an effect needs exactly one of",
		"effects: {http: true, announces: row}":                   `no other effect is called "row"`,
		"effects: {command: a, total: true, each: 1e999999999}":   "each: must be a number",
		"env: {DB: 'postgres://me@db.example/orders'}":            "3: env.DB: this leads to a database that is not a throw-away one",
		"env: {Q: '${AMQP_URL}'}":                                 "3: env.Q: ${AMQP_URL} is not set for this consumer",
		"pass_env: NO-NAME":                                       `3: pass_env[0]: a variable's name has only`,
		"queue: {exchange: orders}":                               "3: queue.exchange:",
		"database: {kind: sqlite, schema: CREATE nonsense}":       "3: database.schema:",
		"database: {schema: missing.sql}":                         "3: database.schema: open",
		"stores: {name: a b, address: 'localhost:1'}":             "3: stores[0].name: a store needs a short name",
		"stores: {name: mongo, address: 'mongodb://localhost:1'}": "3: stores[0].address: write the server's address as HOST:PORT",
		"stores: {name: mongo, address: 'db.invalid:1'}":          "3: stores[0].address: the test does not start the server",
		"ignore: 'http://localhost:8126'":                         "3: ignore[0]: ",
		"queue: {max_length: 5}":                                  "3: queue.max_length: SQS has no such setting",
		"dir: nowhere":                                            "3: dir: there is no folder",
		"version: 2":                                              "upgrade Oncecheck",
	} {
		spec, err := load(t, "broker: SQS\ncommand: [sleep, 600]\n"+text)
		if err == nil {
			_, err = try(t, spec, onSimulator())
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestTheStarterIsValidWithEveryLineSwitchedOn(t *testing.T) {
	t.Parallel()
	var lines []string
	for line := range strings.Lines(string(verify.Starter)) {
		// A line that is switched off begins with a key, or is indented.
		if before, after, _ := strings.Cut(line, "# "); strings.TrimSpace(before) == "" && strings.Contains(after, ":") &&
			(strings.HasPrefix(after, " ") || strings.HasPrefix(after, "- ") || strings.HasSuffix(after, ":\n")) {
			line = before + after
		}
		lines = append(lines, strings.NewReplacer("schema.sql", "SELECT 1", "kind: postgres", "kind: sqlite").Replace(line))
	}
	spec, err := load(t, strings.Join(lines, ""))
	if err == nil {
		_, err = verify.Prepare(t.Context(), spec, onSimulator())
	}
	if err != nil || len(spec.Effects) != 5 || len(spec.Env) != 2 {
		t.Errorf("got %+v, %v", spec, err)
	}
}

func TestTheManualNamesEveryKeyAndFault(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/verify.md")
	if err != nil {
		t.Fatal(err)
	}
	words := slices.Concat(verify.Faults(), slices.Collect(maps.Keys(verify.Query{}.Types())))
	for _, value := range []any{verify.Spec{}, verify.Server{}, verify.Queue{}, verify.Message{}, verify.Database{}, verify.Store{}, verify.Effect{}, verify.Sweep{}} {
		for field := range reflect.TypeOf(value).Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" {
				words = append(words, key)
			}
		}
	}
	for _, word := range words {
		if !strings.Contains(string(manual), "`"+word+"`") && !strings.Contains(string(manual), "."+word+"`") && !strings.Contains(string(manual), "`"+word+".") {
			t.Errorf("docs/verify.md does not mention %q", word)
		}
	}
}
