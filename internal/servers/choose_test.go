package servers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

var someBug = simulator.Bugs()[0]

// sqsWith is the SQS broker on a machine that has only the named servers.
func sqsWith(present ...string) broker {
	b := sqsBroker()
	for i, o := range b.offers {
		if o.runtime == Docker || o.runtime == Native {
			b.offers[i].find = func(context.Context) (string, error) {
				if slices.Contains(present, o.name) {
					return "here", nil
				}
				return "", errors.New("install " + o.name)
			}
		}
	}
	return b
}

func TestChoose(t *testing.T) {
	all := []string{"localstack", "fauxqs", "moto"}
	for name, c := range map[string]struct {
		present []string
		spec    Spec
		want    string
		notes   int
	}{
		"docker first":         {all, Spec{}, "docker localstack", 0},
		"then native":          {all[1:], Spec{Runtime: Auto}, "native fauxqs", 1},
		"never moto unasked":   {all[2:], Spec{}, "builtin simulator", 2},
		"moto by name":         {all, Spec{Name: "moto"}, "native moto", 0},
		"only what is allowed": {all, Spec{Allowed: []Runtime{Builtin, Native}}, "native fauxqs", 0},
		"bugs mean builtin":    {all, Spec{Bugs: []string{someBug}}, "builtin simulator", 0},
		"an image":             {all, Spec{Image: "example.test/sqs:1"}, "docker localstack", 0},
		"an endpoint":          {all, Spec{Endpoint: "http://127.0.0.1:1"}, "external external", 0},
	} {
		plan, err := sqsWith(c.present...).choose(t.Context(), c.spec)
		if got := fmt.Sprint(plan.Runtime, " ", plan.Name); err != nil || got != c.want || len(plan.Notes) != c.notes {
			t.Errorf("%s: got %s, notes %q, error %v; want %s with %d notes", name, got, plan.Notes, err, c.want, c.notes)
		}
		if plan.Controlled == (plan.Runtime == External) {
			t.Errorf("%s: Controlled is %t", name, plan.Controlled)
		}
	}
}

func TestChooseRefuses(t *testing.T) {
	for want, spec := range map[string]Spec{
		`runtime: "podman" is not one of`:                      {Runtime: "podman"},
		"runtime: this scenario can use only builtin, not doc": {Runtime: Docker, Allowed: []Runtime{Builtin}},
		"runtime: this scenario can use only native, not exte": {Endpoint: "http://127.0.0.1:1", Allowed: []Runtime{Native}},
		"endpoint: the external runtime needs":                 {Runtime: External},
		"endpoint: the external runtime needs the server":      {Allowed: []Runtime{External}},
		"endpoint: only the external runtime":                  {Runtime: Builtin, Endpoint: "http://127.0.0.1:1"},
		"endpoint: the URL must begin with http:// or https":   {Endpoint: "amqp://127.0.0.1"},
		"server.bugs: only the builtin runtime":                {Runtime: Native, Bugs: []string{someBug}},
		"server.bugs: ":                                        {Bugs: []string{"no-such-bug"}},
		"server.image: only the docker runtime":                {Bugs: []string{someBug}, Image: "sqs"},
		"server.image: not the name of an image":               {Image: "two words"},
		`server.name: "elastic" is not a server for sqs`:       {Name: "elastic"},
		"server.name: moto does not run in the docker":         {Runtime: Docker, Name: "moto"},
	} {
		_, err := sqsWith().choose(t.Context(), spec)
		if !errors.As(err, new(*SpecError)) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want a SpecError that begins %q", err, want)
		}
	}
	for _, spec := range []Spec{{Broker: "kafka"}, {Broker: "rabbitmq", Runtime: Builtin}} {
		if _, err := Choose(t.Context(), spec); !errors.As(err, new(*SpecError)) {
			t.Errorf("%+v: got %v, want a SpecError", spec, err)
		}
	}
}

func TestChooseSaysHowToGetEachAbsentServer(t *testing.T) {
	_, err := sqsWith("moto").choose(t.Context(), Spec{Allowed: []Runtime{Docker, Native}})
	if !errors.As(err, new(*AbsentError)) || !strings.HasSuffix(err.Error(), "docker (localstack): install localstack\n  native (fauxqs): install fauxqs") {
		t.Errorf("got %v", err)
	}
}

func TestNames(t *testing.T) {
	if got, want := Names("sqs"), []string{"localstack", "fauxqs", "moto", "simulator"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := Names("rabbitmq"); !slices.Equal(got, []string{"rabbitmq", "rabbitmq-3.13"}) {
		t.Errorf("got %v", got)
	}
}

func TestOnlyLocalEnginesCount(t *testing.T) {
	for host, want := range map[string]bool{
		"unix:///run/engine.sock": true, "npipe:////./pipe/engine": true, "tcp://127.0.0.1:2375": true,
		"tcp://localhost:2375": true, "tcp://docker:2375": false, "ssh://me@192.0.2.1": false,
	} {
		if onThisMachine(host) != want {
			t.Errorf("onThisMachine(%q) = %t", host, !want)
		}
	}
}
