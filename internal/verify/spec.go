// Package verify tests the user's own consumer: it learns the consumer's steps
// from a canary, and then tries each fault at each step. docs/verify.md lists
// every key of its file.
package verify

import (
	"cmp"
	_ "embed" // For the starter.
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/internal/simulator"
)

// Starter is a commented file to begin from.
//
//go:embed starter.yaml
var Starter []byte

// Spec describes a consumer and how to test it.
type Spec struct {
	Version int    `yaml:"version"`
	Name    string `yaml:"name,omitempty"`
	Broker  string `yaml:"broker"`
	// Command is a program and its arguments, or one line for the shell.
	Command []string `yaml:"command,flow"`
	// Dir is where every command runs.
	Dir       string            `yaml:"dir,omitempty"`
	Instances int               `yaml:"instances"`
	Env       map[string]string `yaml:"env,omitempty"`
	// PassEnv names variables to take from our own environment.
	PassEnv []string `yaml:"pass_env,omitempty,flow"`
	// Setup holds lines for the shell, which run before each case.
	Setup []string `yaml:"setup,omitempty"`

	Guarantee history.Guarantee `yaml:"guarantee"`
	Seed      *uint64           `yaml:"seed,omitempty"`

	Server   Server   `yaml:"server,omitempty"`
	Queue    Queue    `yaml:"queue,omitempty"`
	Output   Queue    `yaml:"output,omitempty"`
	Message  Message  `yaml:"message"`
	Database Database `yaml:"database,omitempty"`
	Stores   []Store  `yaml:"stores,omitempty"`
	// Ignore lists addresses that stay refused, and do not keep the run from passing.
	Ignore  []string `yaml:"ignore,omitempty,flow"`
	Effects []Effect `yaml:"effects"`
	Sweep   Sweep    `yaml:"sweep"`

	// ExpectDeadLetters says that dead-lettered messages do not fail the run.
	ExpectDeadLetters bool `yaml:"expect_dead_letters,omitempty"`

	// SecretsFrom, in a stored spec, is the file that has what is hidden in it.
	SecretsFrom string `yaml:"secrets_from,omitempty"`
	// CommandGiven, in a stored spec, says that the command is not that file's.
	CommandGiven bool `yaml:"command_given,omitempty"`

	file        string
	source      scenario.Places
	dirIsChosen bool
}

// Server picks and configures the broker's server.
type Server struct {
	Name     string              `yaml:"name,omitempty"`
	Image    string              `yaml:"image,omitempty"`
	Bugs     []string            `yaml:"bugs,omitempty,flow"`
	Replicas *simulator.Replicas `yaml:"replicas,omitempty"`
}

// Queue holds a queue's settings. Without a name, each case has one of its own.
type Queue struct {
	Name     string         `yaml:"name,omitempty"`
	Settings scenario.Queue `yaml:",inline"`
}

// Message holds the templates of a message's parts.
type Message struct {
	Body            string            `yaml:"body"`
	Headers         map[string]string `yaml:"headers,omitempty"`
	ContentType     string            `yaml:"content_type,omitempty"`
	ContentEncoding string            `yaml:"content_encoding,omitempty"`
	RoutingKey      string            `yaml:"routing_key,omitempty"`
	Group           string            `yaml:"group,omitempty"`
	// ID is the id that the broker is given. Without it each send has a new one.
	ID string `yaml:"id,omitempty"`
}

// Database describes the consumer's database.
type Database struct {
	Kind string `yaml:"kind,omitempty"`
	// Schema is SQL, or the name of a .sql file.
	Schema string `yaml:"schema,omitempty"`
	// Existing says that it is the user's, which only a flag can name.
	Existing bool `yaml:"existing,omitempty"`
}

// Store is a server that the consumer uses, in a protocol that we do not know.
type Store struct {
	Name    string `yaml:"name"`
	Address string `yaml:"address"`
}

// Effect says how to observe one effect. It has one of HTTP, Command, Output and Query.
type Effect struct {
	Name    string `yaml:"name,omitempty"`
	HTTP    bool   `yaml:"http,omitempty"`
	Command string `yaml:"command,omitempty"`
	Output  bool   `yaml:"output,omitempty"`
	Query   Query  `yaml:",inline"`

	// Path is a pattern for the paths of the only requests that count.
	Path string `yaml:"path,omitempty"`
	// Each is what one message adds to a counter or a sum.
	Each  string `yaml:"each,omitempty"`
	Total bool   `yaml:"total,omitempty"`
	// Key is the field of a JSON body under which a repeat is no new effect.
	Key       string `yaml:"key,omitempty"`
	Announces string `yaml:"announces,omitempty"`
	Ordered   bool   `yaml:"ordered,omitempty"`
}

// Query holds a read of a store, under the key that the store declares, such as sql.
type Query map[string]string

// Types implements [scenario.Declared].
func (Query) Types() map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for _, name := range catalog.Stores() {
		types[catalog.Named(name).Store.QueryKey] = reflect.TypeFor[string]()
	}
	return types
}

// query returns the effect's query and its key, if it has one.
func (e *Effect) query() (key, text string) {
	for key, text := range e.Query {
		if text != "" {
			return key, text
		}
	}
	return "", ""
}

// Sweep holds the bounds of the test.
type Sweep struct {
	Skip []string `yaml:"skip,omitempty,flow"`
	// Late is the delay of the late duplicate.
	Late time.Duration `yaml:"late"`
	// Twin lists the placeholders in which a twin differs, besides its ids.
	Twin []string `yaml:"twin,omitempty,flow"`
	// Chaos is how long the random faults last.
	Chaos time.Duration `yaml:"chaos"`
	// Silent keeps a half-open connection silent even if it has TCP keep-alive.
	Silent bool `yaml:"silent,omitempty"`

	// Start is the time allowed for connecting, and Grace for ending after SIGTERM.
	// Settle is how long the consumer is watched after a fault. It and Patience
	// lengthen the wait for progress, if they exceed [LongWait].
	Start    time.Duration `yaml:"start"`
	Patience time.Duration `yaml:"patience"`
	Settle   time.Duration `yaml:"settle"`
	Grace    time.Duration `yaml:"grace"`
	// Parallel is how many cases run at once.
	Parallel int `yaml:"parallel,omitempty"`
}

// Defaults returns the spec of a test that has no file.
func Defaults() Spec {
	return Spec{
		Version: scenario.Version, Instances: 1, Guarantee: history.ExactlyOnce,
		Message: Message{Body: `{"id":"{{id}}","customer":"{{text}}","amount":5}`},
		Effects: []Effect{{HTTP: true}},
		Sweep: Sweep{
			Late: 10 * time.Second, Chaos: 5 * time.Second,
			Start: 30 * time.Second, Patience: 20 * time.Second, Settle: 3 * time.Second, Grace: 3 * time.Second,
		},
	}
}

// Load reads a file. The paths in it are relative to its folder.
func Load(file string) (Spec, error) {
	s := Defaults()
	var err error
	if s.source, err = scenario.ReadInto(file, &s); err != nil {
		return Spec{}, err
	}
	if s.file, err = filepath.Abs(cmp.Or(s.SecretsFrom, file)); err != nil {
		return Spec{}, err
	}
	beside := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(filepath.Dir(file), path)
	}
	s.dirIsChosen, s.Dir = s.Dir != "", beside(s.Dir)
	if strings.EqualFold(filepath.Ext(s.Database.Schema), ".sql") && !strings.Contains(s.Database.Schema, "\n") {
		if s.Database.Schema, err = scenario.ReadText(beside(s.Database.Schema)); err != nil {
			return Spec{}, s.errorf("database.schema", "%v", err)
		}
	}
	return s, nil
}

// UseCommand takes the consumer from a command line, whose paths are relative to
// the working directory.
func (s *Spec) UseCommand(command []string) {
	if s.Command, s.CommandGiven = command, true; !s.dirIsChosen {
		s.Dir = ""
	}
}

func (s *Spec) errorf(key, format string, args ...any) error {
	return s.source.Errorf(key, format, args...)
}
