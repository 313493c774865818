package scenario

import (
	"reflect"

	"github.com/oncecheck/oncecheck/checkers"
	"github.com/oncecheck/oncecheck/checkers/queue"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/nemesis/wire"
	"github.com/oncecheck/oncecheck/workloads"
)

// enumeration is a type that has a fixed set of words.
type enumeration struct {
	of reflect.Type
	// what names one of its words in an error.
	what  string
	words []string
}

// enumerations serves both the reader and the schema.
var enumerations = []enumeration{
	oneOf("runtime", servers.Runtimes()),
	oneOf("guarantee", history.Guarantees()),
	oneOf("ack policy", workloads.AckPolicies()),
	oneOf("fault", nemesis.Kinds()),
	oneOf("direction", nemesis.Directions()),
	oneOf("point", wire.Points()),
	oneOf("anomaly", checkers.Kinds()),
	oneOf("cause", queue.Causes()),
}

func oneOf[S ~string](what string, valid []S) enumeration {
	e := enumeration{of: reflect.TypeFor[S](), what: what}
	for _, word := range valid {
		e.words = append(e.words, string(word))
	}
	return e
}

func enumOf(t reflect.Type) (enumeration, bool) {
	for _, e := range enumerations {
		if e.of == t {
			return e, true
		}
	}
	return enumeration{}, false
}
