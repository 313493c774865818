package verify

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/rig"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/subject"
)

// environment leads the user's programs to the parts of one case.
type environment struct {
	run    *Run
	rig    *rig.Rig
	dir    string
	broker adapters.Endpoint
	// queues holds the consumer's queue, and then its output queue if it has one.
	queues   []adapters.Queue
	stores   []openStore
	boundary *boundary
	// helperPort is the PORT of set-up commands and observers.
	helperPort string
	// hidden is a channel that programs are to find nothing on. emptyDir then stands
	// in for the case's folder.
	hidden   channel
	emptyDir string

	// brokerVariables names those that lead to the queue.
	brokerVariables string
}

// helperName is the INSTANCE of set-up commands and observers.
const helperName = "setup"

// addresses are those by which one program reaches each channel.
type addresses map[channel]string

// reference matches the use of one of our variables.
var reference = regexp.MustCompile(`\$\{(\w+)\}`)

func (e *environment) program(ctx context.Context, name string, argv []string, to addresses) (subject.Program, error) {
	given, err := e.variables(ctx, name, to)
	if err != nil {
		return subject.Program{}, err
	}
	env := subject.NewEnvironment(e.run.id, filepath.Join(e.dir, name), e.boundary.refuser)
	if err := os.MkdirAll(env["HOME"], 0o700); err != nil {
		return subject.Program{}, err
	}
	maps.Copy(env, given)
	ours := maps.Clone(env)
	expand := func(text string) (expanded, unknown string) {
		return reference.ReplaceAllStringFunc(text, func(match string) string {
			value, known := ours[strings.Trim(match, "${}")]
			if !known {
				value, unknown = match, match
			}
			return value
		}), unknown
	}
	for variable, value := range e.run.ownEnv() {
		var unknown string
		if _, written := e.run.Env[variable]; written {
			value, unknown = expand(value)
		}
		if env[variable] = value; unknown != "" {
			return subject.Program{}, e.run.errorf("env."+variable, "%s is not set for this consumer; it has %s",
				unknown, strings.Join(slices.Sorted(maps.Keys(given)), ", "))
		}
	}
	// A shell expands its own line, and knows how to keep a value as text.
	if len(argv) < 2 || argv[1] != "-c" {
		argv = slices.Clone(argv)
		for i := range argv {
			argv[i], _ = expand(argv[i])
		}
	}
	allowed := maps.Clone(to)
	delete(allowed, e.hidden)
	branch, err := e.boundary.branch(ctx, name, allowed)
	return subject.Program{Argv: argv, Env: env.List(), Dir: e.run.Dir, Fence: branch}, err
}

// variables returns those that lead a program to the case.
func (e *environment) variables(ctx context.Context, name string, to addresses) (subject.Environment, error) {
	ctx, cancel := context.WithTimeout(ctx, rig.CallTimeout)
	defer cancel()
	introduce := func(queue adapters.Queue) (adapters.Introduction, error) {
		return queue.Connector.(adapters.Introducer).Introduce(ctx, e.broker.Through(to[viaBroker]))
	}
	queue, err := introduce(e.queues[0])
	if err != nil {
		return nil, err
	}
	port := e.helperPort
	if name != helperName {
		if port, err = e.freePort(); err != nil {
			return nil, err
		}
	}
	env := subject.Environment{"EFFECT_URL": "http://" + to[viaSink] + "/effects", "STATE_DIR": e.dir, "INSTANCE": name, "PORT": port}
	maps.Copy(env, queue.Env)
	leads := slices.DeleteFunc(slices.Sorted(maps.Keys(queue.Env)), func(variable string) bool {
		return variable != queue.QueueVariable && !strings.Contains(queue.Env[variable], to[viaBroker])
	})
	e.brokerVariables = strings.Join(leads, ", ")
	if e.run.hasOutput() {
		output, err := introduce(e.queues[1])
		if err != nil {
			return nil, err
		}
		env["OUTPUT_QUEUE_NAME"], env["OUTPUT_"+output.QueueVariable] = output.Env["QUEUE_NAME"], output.Queue
	}
	for _, s := range e.stores {
		for variable, value := range s.Env(to[s.via]) {
			if env[variable] = value; s.via == e.hidden {
				env[variable] = filepath.Join(e.emptyDir, "hidden")
			}
		}
		if s.via == e.hidden && s.declared {
			env["PORT"] = "hidden"
		}
		if s.via == e.hidden && s.File() != "" {
			env["STATE_DIR"] = e.emptyDir
		}
	}
	if e.hidden == viaFiles {
		env["STATE_DIR"] = e.emptyDir
	}
	return env, nil
}

// freePort returns one on which a program of the case can listen.
func (e *environment) freePort() (string, error) {
	addr, claim, err := servers.ReservePort()
	if err != nil {
		return "", err
	}
	e.rig.OnClose("free a port", func(context.Context) error { return claim.Close() })
	return fmt.Sprint(addr.Port()), nil
}
