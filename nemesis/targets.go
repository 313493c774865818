package nemesis

import (
	"math/rand/v2"
	"slices"

	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// Leader targets the node that leads the queue when the fault begins. It is the
// one selector that a schedule leaves unresolved.
const Leader = "leader"

const (
	allClients   = "clients"
	allProducers = "producers"
	allConsumers = "consumers"
	oneClient    = "client"
	oneProducer  = "producer"
	oneConsumer  = "consumer"
	allNodes     = "nodes"
	oneNode      = "node"
	eachNode     = "each-node"
	minority     = "minority"
)

// Cast names all that a fault can target.
type Cast struct {
	Producers, Consumers, Nodes []string
}

// Clients returns the producers and then the consumers.
func (c Cast) Clients() []string { return slices.Concat(c.Producers, c.Consumers) }

func (c Cast) targetsFor(kind Kind) []string {
	switch {
	case !kind.targetsNodes():
		return append([]string{allClients, allProducers, allConsumers, oneClient, oneProducer, oneConsumer}, c.Clients()...)
	case len(c.Nodes) == 1:
		return append([]string{oneNode, allNodes}, c.Nodes...)
	default:
		return append([]string{oneNode, allNodes, eachNode, minority, Leader}, c.Nodes...)
	}
}

// seeing returns the clients on whose connections a point can pass.
func (c Cast) seeing(point wire.Point) []string {
	switch point {
	case "":
		return c.Clients()
	case wire.Send, wire.SendReply:
		return c.Producers
	default:
		return c.Consumers
	}
}

// resolve replaces a fault's selectors with names.
func (c Cast) resolve(f Fault, rng *rand.Rand) []string {
	selectors := f.Target
	if len(selectors) == 0 && f.Kind.targetsNodes() {
		selectors = []string{oneNode}
	} else if len(selectors) == 0 {
		selectors = []string{allClients}
	}
	var names []string
	for _, selector := range selectors {
		names = append(names, c.pick(selector, f.On, rng)...)
	}
	if !f.Kind.targetsNodes() {
		names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(c.seeing(f.On), name) })
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (c Cast) pick(selector string, aim wire.Point, rng *rand.Rand) []string {
	sample := func(from []string, n int) []string {
		shuffled := slices.Clone(from)
		rng.Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		return shuffled[:min(n, len(shuffled))]
	}
	switch selector {
	case allClients:
		return c.Clients()
	case allProducers:
		return c.Producers
	case allConsumers:
		return c.Consumers
	case allNodes, eachNode:
		return c.Nodes
	case oneClient:
		return sample(c.seeing(aim), 1)
	case oneProducer:
		return sample(c.Producers, 1)
	case oneConsumer:
		return sample(c.Consumers, 1)
	case oneNode:
		return sample(c.Nodes, 1)
	case minority:
		return sample(c.Nodes, len(c.Nodes)/2)
	default:
		return []string{selector}
	}
}

func newRand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0x6e656d65736973)) }
