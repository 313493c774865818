package verify

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/checkers/sweep"
	"github.com/oncecheck/oncecheck/internal/scenario"
	"github.com/oncecheck/oncecheck/internal/services"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
)

// Limits, set above what a test on one machine can use.
const (
	maxInstances = 16
	maxEffects   = 16
	maxWait      = time.Hour
)

// MaxParallel is the most cases that run at once.
const MaxParallel = 64

// Brokers lists those that a foreign program can be led to.
func Brokers() []string {
	return slices.DeleteFunc(catalog.Brokers(), func(name string) bool {
		plain, _ := catalog.Named(name).Broker.Resolve("q", nil) // Every broker has defaults.
		_, introduces := plain.Connector.(adapters.Introducer)
		return !introduces
	})
}

// Faults lists those that a sweep can skip.
func Faults() []string {
	var names []string
	for _, fault := range stepFaults() {
		names = append(names, fault.name)
	}
	return append(names, sweep.Resend, sweep.LateDuplicate, sweep.Twin, sweep.PartialBatch, sweep.HalfOpen, sweep.Chaos)
}

// validate checks the spec and settles its spelling and its defaults.
func (s *Spec) validate() error {
	for _, check := range []func() error{s.checkCommand, s.checkEnv, s.checkWords, s.checkRanges, s.checkMessage, s.checkStores, s.checkEffects} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Spec) checkCommand() (err error) {
	if len(s.Command) == 0 || s.Command[0] == "" {
		return s.errorf("command", "name the consumer to test, after -- or in the file, as in: checker verify --broker sqs -- python3 consumer.py")
	}
	if s.Dir, err = filepath.Abs(s.Dir); err != nil {
		return err
	}
	if info, err := os.Stat(s.Dir); err != nil || !info.IsDir() {
		return s.errorf("dir", "there is no folder %s", s.Dir)
	}
	program := s.Command[0]
	if strings.ContainsRune(program, filepath.Separator) && !filepath.IsAbs(program) {
		program = s.Dir + string(filepath.Separator) + program
	}
	_, err = exec.LookPath(program)
	switch {
	case err == nil:
	case len(s.Command) == 1 && strings.ContainsAny(program, " \n"):
		s.Command = shell(s.Command[0])
	case len(s.Setup) == 0: // A set-up command may yet build it.
		return s.errorf("command", "the consumer cannot be started: %v", err)
	}
	s.Name = cmp.Or(s.Name, "verify")
	return nil
}

func shell(line string) []string { return []string{"sh", "-c", line} }

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (s *Spec) checkEnv() error {
	for i, name := range s.PassEnv {
		if !variableName.MatchString(name) {
			return s.errorf(fmt.Sprintf("pass_env[%d]", i), "a variable's name has only letters, digits and underscores")
		}
	}
	for name, value := range s.ownEnv() {
		switch {
		case !variableName.MatchString(name):
			return s.errorf("env."+name, "a variable's name has only letters, digits and underscores")
		case len(storesAt(value)) > 0 && !reference.MatchString(value):
			return s.errorf("env."+name, "this leads to a database that is not a throw-away one, and effects are doubled on purpose. "+
				`Set it to "${DATABASE_URL}", and name a database of your own, if you must, with --existing-database`)
		}
	}
	return nil
}

// ownEnv returns the variables that the user adds.
func (s *Spec) ownEnv() map[string]string {
	env := map[string]string{}
	for _, name := range s.PassEnv {
		if value, set := os.LookupEnv(name); set {
			env[name] = value
		}
	}
	maps.Copy(env, s.Env)
	return env
}

func (s *Spec) checkWords() (err error) {
	choose := func(key, what string, word *string, valid []string) {
		if err != nil {
			return
		}
		if *word, err = scenario.Choose(what, *word, valid); err != nil {
			err = s.errorf(key, "%v", err)
		}
	}
	if s.Broker == "" {
		return s.errorf("broker", "name the consumer's broker, with --broker or in the file: one of %s", strings.Join(Brokers(), ", "))
	}
	choose("broker", "broker", &s.Broker, Brokers())
	if s.Server.Name != "" {
		choose("server.name", "server", &s.Server.Name, catalog.Named(s.Broker).Names())
	}
	if s.Database != (Database{}) {
		s.Database.Kind = cmp.Or(catalog.Named(strings.ToLower(s.Database.Kind)).Name, s.Database.Kind, catalog.Stores()[0])
		choose("database.kind", "database", &s.Database.Kind, catalog.Stores())
	}
	for i := range s.Sweep.Skip {
		choose(fmt.Sprintf("sweep.skip[%d]", i), "fault", &s.Sweep.Skip[i], Faults())
	}
	for i := range s.Sweep.Twin {
		choose(fmt.Sprintf("sweep.twin[%d]", i), "placeholder", &s.Sweep.Twin[i], placeholders)
	}
	return err
}

func (s *Spec) checkRanges() error {
	switch {
	case s.Instances < 1 || s.Instances > maxInstances:
		return s.errorf("instances", "must be from 1 to %d, not %d", maxInstances, s.Instances)
	case s.Sweep.Parallel > MaxParallel:
		return s.errorf("sweep.parallel", "must be from 1 to %d, not %d", MaxParallel, s.Sweep.Parallel)
	}
	for key, wait := range map[string]time.Duration{
		"late": s.Sweep.Late, "chaos": s.Sweep.Chaos, "start": s.Sweep.Start,
		"patience": s.Sweep.Patience, "settle": s.Sweep.Settle, "grace": s.Sweep.Grace,
	} {
		if wait <= 0 || wait > maxWait {
			return s.errorf("sweep."+key, "must be more than zero and at most %v, not %v", maxWait, wait)
		}
	}
	return nil
}

func (s *Spec) checkMessage() error {
	m, named := s.Message, false
	templates := map[string]string{"body": m.Body, "routing_key": m.RoutingKey, "group": m.Group, "id": m.ID}
	for name, value := range m.Headers {
		templates["headers."+name] = value
	}
	for key, template := range templates {
		for _, match := range placeholder.FindAllStringSubmatch(template, -1) {
			word, err := scenario.Choose("placeholder", match[1], placeholders)
			if err != nil {
				return s.errorf("message."+key, "%v", err)
			}
			named = named || key == "body" && (word == "id" || word == "number")
		}
	}
	if !named {
		return s.errorf("message.body", "the body needs {{id}} or {{number}}, by which its effects are told from others")
	}
	return nil
}

func (s *Spec) checkEffects() error {
	if len(s.Effects) == 0 || len(s.Effects) > maxEffects {
		return s.errorf("effects", "list 1 to %d effects to observe", maxEffects)
	}
	for i := range s.Effects {
		e := &s.Effects[i]
		sources := e.sources()
		if len(sources) != 1 {
			return s.errorf(fmt.Sprintf("effects[%d]", i), "an effect needs exactly one of http, %s, command and output",
				strings.Join(slices.Sorted(maps.Keys(Query{}.Types())), ", "))
		}
		if e.Name == "" {
			if e.Name = sources[0]; s.effect(e.Name) != e {
				e.Name += fmt.Sprint("-", i+1)
			}
		}
	}
	for i := range s.Effects {
		if key, problem := s.problemOf(&s.Effects[i]); problem != "" {
			return s.errorf(fmt.Sprintf("effects[%d].%s", i, key), "%s", problem)
		}
	}
	if (s.Output.Name != "" || len(s.Output.Settings.With(nil)) > 0) && !s.hasOutput() {
		return s.errorf("output", `no effect has "output: true"`)
	}
	return nil
}

func (s *Spec) problemOf(e *Effect) (key, problem string) {
	partner := s.effect(e.Announces)
	hasBody := e.HTTP || e.Output
	queryKey, _ := e.query()
	readers := catalog.Names(func(s services.Service) bool { return s.Store != nil && s.Store.QueryKey == queryKey })
	_, badPath := path.Match(e.Path, "")
	if e.Each != "" {
		if each, err := parseAmount(e.Each); err != nil || each.Sign() == 0 {
			return "each", "must be a number other than zero: what one message adds"
		}
	}
	switch {
	case s.effect(e.Name) != e:
		return "name", "another effect has this name"
	case queryKey != "" && !slices.Contains(readers, s.Database.Kind):
		return queryKey, `a query needs a database: add "database: {kind: ` + strings.Join(readers, `}" or "database: {kind: `) + `}"`
	case e.Path != "" && (!e.HTTP || badPath != nil || e.Path[0] != '/'):
		return "path", "only an http effect has one, such as /effects/charges or /customers/*/mail"
	case e.Total && hasBody:
		return "total", "only a query or a command can give a total"
	case e.Each != "" && queryKey == "" && !e.Total:
		return "each", "only a query, or a command's total, can be a counter or a sum"
	case e.Key != "" && !hasBody:
		return "key", "this names a field of a JSON body, which only http and output have"
	case e.Output && s.Server.Replicas != nil && e.Key == "" && e.Announces == "":
		return "output", "replicas repeat the output queue's messages too, so this effect needs a key"
	case e.Announces == "":
	case partner == nil || partner == e:
		return "announces", fmt.Sprintf("no other effect is called %.60q", e.Announces)
	case partner.Announces != "" || partner.Total || e.Total:
		return "announces", "a pair is two effects that are told by message, of which one announces the other"
	case (e.Key != "") != (partner.Key != "" || len(partner.Query) > 0 && s.keyed(partner)):
		return "key", "both effects of a pair need a key, or neither; a query gives its key as its second column"
	}
	return "", ""
}

func (e *Effect) sources() (names []string) {
	for name, set := range map[string]bool{"http": e.HTTP, "command": e.Command != "", "output": e.Output} {
		if set {
			names = append(names, name)
		}
	}
	for key, text := range e.Query {
		if text != "" {
			names = append(names, key)
		}
	}
	return names
}

// effect returns the first effect of a name, or nil.
func (s *Spec) effect(name string) *Effect {
	if i := slices.IndexFunc(s.Effects, func(e Effect) bool { return e.Name == name }); i >= 0 {
		return &s.Effects[i]
	}
	return nil
}

// keyed says whether an effect is announced under a key.
func (s *Spec) keyed(e *Effect) bool {
	return slices.ContainsFunc(s.Effects, func(other Effect) bool { return other.Announces == e.Name && other.Key != "" })
}

func (s *Spec) hasPairs() bool {
	return slices.ContainsFunc(s.Effects, func(e Effect) bool { return e.Announces != "" })
}

func (s *Spec) hasOutput() bool {
	return slices.ContainsFunc(s.Effects, func(e Effect) bool { return e.Output })
}
