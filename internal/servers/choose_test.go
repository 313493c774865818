package servers_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/catalog"
	"github.com/oncecheck/oncecheck/internal/services/sqs"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

var someBug = simulator.Bugs()[0]

// sqsWith is the SQS broker on a machine that has only the named servers.
func sqsWith(present ...string) servers.Kind {
	b := sqs.Service().Kind
	for i, o := range b.Offers {
		if o.Runtime == servers.Docker || o.Runtime == servers.Native {
			b.Offers[i].Find = func(context.Context) (string, error) {
				if slices.Contains(present, o.Name) {
					return "here", nil
				}
				return "", errors.New("install " + o.Name)
			}
		}
	}
	return b
}

func TestChoose(t *testing.T) {
	all := []string{"localstack", "fauxqs", "moto"}
	for name, c := range map[string]struct {
		present []string
		spec    servers.Spec
		want    string
		notes   int
	}{
		"docker first":         {all, servers.Spec{}, "docker localstack", 0},
		"then native":          {all[1:], servers.Spec{Runtime: servers.Auto}, "native fauxqs", 1},
		"never moto unasked":   {all[2:], servers.Spec{}, "builtin simulator", 2},
		"moto by name":         {all, servers.Spec{Name: "moto"}, "native moto", 0},
		"only what is allowed": {all, servers.Spec{Allowed: []servers.Runtime{servers.Builtin, servers.Native}}, "native fauxqs", 0},
		"bugs mean builtin":    {all, servers.Spec{Bugs: []string{someBug}}, "builtin simulator", 0},
		"an image":             {all, servers.Spec{Image: "example.test/sqs:1"}, "docker localstack", 0},
		"an endpoint":          {all, servers.Spec{Endpoint: "http://127.0.0.1:1"}, "external external", 0},
	} {
		choice, err := sqsWith(c.present...).Choose(t.Context(), c.spec)
		if got := fmt.Sprint(choice.Runtime, " ", choice.Name); err != nil || got != c.want || len(choice.Notes) != c.notes {
			t.Errorf("%s: got %s, notes %q, error %v; want %s with %d notes", name, got, choice.Notes, err, c.want, c.notes)
		}
		if choice.Controlled == (choice.Runtime == servers.External) {
			t.Errorf("%s: Controlled is %t", name, choice.Controlled)
		}
	}
}

func TestChooseRefuses(t *testing.T) {
	for want, spec := range map[string]servers.Spec{
		`runtime: "podman" is not one of`:                      {Runtime: "podman"},
		"runtime: this scenario can use only builtin, not doc": {Runtime: servers.Docker, Allowed: []servers.Runtime{servers.Builtin}},
		"runtime: this scenario can use only native, not exte": {Endpoint: "http://127.0.0.1:1", Allowed: []servers.Runtime{servers.Native}},
		"endpoint: the external runtime needs":                 {Runtime: servers.External},
		"endpoint: the external runtime needs the server":      {Allowed: []servers.Runtime{servers.External}},
		"endpoint: only the external runtime":                  {Runtime: servers.Builtin, Endpoint: "http://127.0.0.1:1"},
		"endpoint: the URL must begin with http:// or https":   {Endpoint: "amqp://127.0.0.1"},
		"server.bugs: only the builtin runtime":                {Runtime: servers.Native, Bugs: []string{someBug}},
		"server.bugs: ":                                        {Bugs: []string{"no-such-bug"}},
		"server.image: only the docker runtime":                {Bugs: []string{someBug}, Image: "sqs"},
		"server.image: not the name of an image":               {Image: "two words"},
		`server.name: "elastic" is not a server for sqs`:       {Name: "elastic"},
		"server.name: moto does not run in the docker":         {Runtime: servers.Docker, Name: "moto"},
	} {
		_, err := sqsWith().Choose(t.Context(), spec)
		if !errors.As(err, new(*servers.SpecError)) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want a SpecError that begins %q", err, want)
		}
	}
	for _, spec := range []servers.Spec{{Service: "kafka"}, {Service: "rabbitmq", Runtime: servers.Builtin}} {
		if _, err := catalog.Choose(t.Context(), spec); !errors.As(err, new(*servers.SpecError)) {
			t.Errorf("%+v: got %v, want a SpecError", spec, err)
		}
	}
}

func TestChooseSaysHowToGetEachAbsentServer(t *testing.T) {
	_, err := sqsWith("moto").Choose(t.Context(), servers.Spec{Allowed: []servers.Runtime{servers.Docker, servers.Native}})
	if !errors.As(err, new(*servers.AbsentError)) || !strings.HasSuffix(err.Error(), "docker (localstack): install localstack\n  native (fauxqs): install fauxqs") {
		t.Errorf("got %v", err)
	}
}

func TestNames(t *testing.T) {
	if got, want := catalog.Named("sqs").Names(), []string{"localstack", "fauxqs", "moto", "simulator"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := catalog.Named("rabbitmq").Names(); !slices.Equal(got, []string{"rabbitmq", "rabbitmq-3.13"}) {
		t.Errorf("got %v", got)
	}
}
