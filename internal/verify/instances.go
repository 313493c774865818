package verify

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/subject"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// instance is a copy of the consumer, with proxies of its own.
type instance struct {
	*subject.Instance
	// reached says that some life of it has connected to the broker.
	reached atomic.Bool
}

func (i *instance) brokerLink() string { return i.Name + "/broker" }

// addInstance starts one more instance.
func (s *stage) addInstance(ctx context.Context) error {
	i := &instance{Instance: &subject.Instance{Name: fmt.Sprint("c", len(s.instances)+1), Turns: s.turns}}
	i.Tell = func(what string) { s.tell(i, what) }
	var started atomic.Bool // We pass through its proxy too, to introduce the queue.
	var to addresses
	var err error
	to.broker, err = s.network.RouteTapped(i.brokerLink(), s.broker.Dial, func() wire.Session {
		if started.Load() {
			i.reached.Store(true)
			i.Connected()
		}
		return s.protocol.NewSession()
	}, s.tapBroker(i))
	if err != nil {
		return err
	}
	if s.database != nil && s.database.Upstream() != "" {
		if to.database, err = s.network.RouteTapped(i.Name+"/database", s.database.Upstream(), newSQLSession, s.tapDatabase(i)); err != nil {
			return err
		}
	}
	if to.sink, err = s.sink.Open(s.tapSink(i)); err != nil {
		return err
	}
	if i.Program, err = s.program(ctx, i.Name, s.Command, to); err != nil {
		return err
	}
	started.Store(true)
	i.Start()
	s.instances = append(s.instances, i)
	return nil
}

// tell notes something that an instance did or suffered, for the story.
func (s *stage) tell(i *instance, what string) {
	const mostTold = 300
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.told++; s.trace != nil && s.told <= mostTold {
		s.recordLocked(history.Event{Op: history.Step, Client: i.Name, Label: what})
	}
}

// helper returns a line for the shell that runs beside the consumer.
func (s *stage) helper(ctx context.Context, line string) (subject.Program, error) {
	to := addresses{broker: s.broker.Dial}
	if s.database != nil {
		to.database = s.database.Upstream()
	}
	var err error
	if to.sink, err = s.sink.Open(func(*subject.Call) {}); err != nil {
		return subject.Program{}, err
	}
	return s.program(ctx, "setup", shell(line), to)
}

// addresses are those by which a program reaches the stage.
type addresses struct{ broker, database, sink string }

// reference matches the use of one of our variables.
var reference = regexp.MustCompile(`\$\{(\w+)\}`)

func (s *stage) program(ctx context.Context, name string, argv []string, to addresses) (subject.Program, error) {
	given, err := s.variables(ctx, name, to)
	if err != nil {
		return subject.Program{}, err
	}
	env := subject.NewEnvironment(s.id, filepath.Join(s.dir, name), s.fence)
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
	for variable, value := range s.ownEnv() {
		var unknown string
		if _, written := s.Env[variable]; written {
			value, unknown = expand(value)
		}
		if env[variable] = value; unknown != "" {
			return subject.Program{}, s.errorf("env."+variable, "%s is not set for this consumer; it has %s",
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
	return subject.Program{Argv: argv, Env: env.List(), Dir: s.Dir}, nil
}

// variables returns those that lead a program to the stage.
func (s *stage) variables(ctx context.Context, name string, to addresses) (subject.Environment, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	introduce := s.adapter.(adapters.Introducer).Introduce
	queue, err := introduce(ctx, s.broker.Through(to.broker), s.queue)
	if err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	env := subject.Environment{"EFFECT_URL": to.sink, "STATE_DIR": s.dir, "INSTANCE": name, "PORT": port}
	maps.Copy(env, queue.Env)
	leads := slices.DeleteFunc(slices.Sorted(maps.Keys(queue.Env)), func(variable string) bool {
		return variable != queue.QueueVariable && !strings.Contains(queue.Env[variable], to.broker)
	})
	s.brokerVariables = strings.Join(leads, ", ")
	if s.hasOutput() {
		output, err := introduce(ctx, s.broker.Through(to.broker), s.output)
		if err != nil {
			return nil, err
		}
		env["OUTPUT_QUEUE_NAME"], env["OUTPUT_"+output.QueueVariable] = output.Env["QUEUE_NAME"], output.Queue
	}
	if s.database != nil {
		maps.Copy(env, s.database.Env(to.database))
	}
	return env, nil
}

// freePort returns one on which a consumer can serve its health checks.
func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, err
}
