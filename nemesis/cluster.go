package nemesis

import (
	"slices"
	"time"
)

// modelledCluster is a [Cluster] whose links may be part of a simulator, and so
// pass through no proxy.
type modelledCluster interface {
	// ImpairLink delays what one node sends to another or, with no delay, holds
	// it until the heal, which counts the hits. It returns nil for a real link.
	ImpairLink(from, to string, delay time.Duration) (heal func() int)
}

// impairLinks puts a fault on the links between nodes. The function that it
// returns heals them and says how often each was hit.
func (n *Nemesis) impairLinks(fault Fault) func() map[string]int {
	model, _ := n.Cluster.(modelledCluster)
	var proxies []string
	heals := map[string]func() int{}
	for _, from := range n.Cast.Nodes {
		for _, to := range n.Cast.Nodes {
			if from == to || !n.comesBetween(fault, from, to) {
				continue
			}
			name := nodeLink(from, to)
			if model != nil {
				heals[name] = model.ImpairLink(from, to, fault.Delay)
			}
			if heals[name] == nil {
				proxies = append(proxies, name)
			}
		}
	}
	healProxies := func() map[string]int { return map[string]int{} }
	if len(proxies) > 0 {
		effect := Fault{Kind: Partition}
		if fault.Kind == Lag {
			effect = Fault{Kind: Latency, Delay: fault.Delay}
		}
		healProxies = n.Network.impair(effect, proxies)
	}
	return func() map[string]int {
		hits := healProxies()
		for name, heal := range heals {
			if heal == nil {
				continue
			}
			if count := heal(); count > 0 {
				hits[name] = count
			}
		}
		return hits
	}
}

// comesBetween says whether a fault acts on the links between two nodes.
func (n *Nemesis) comesBetween(fault Fault, a, b string) bool {
	targeted := func(node string) bool { return slices.Contains(fault.Target, node) }
	switch fault.Kind {
	case Lag:
		return targeted(a) || targeted(b)
	case Split:
		return targeted(a) != targeted(b)
	default:
		others := slices.DeleteFunc(slices.Clone(n.Cast.Nodes), targeted)
		half := others[:len(others)/2]
		return !targeted(a) && !targeted(b) && slices.Contains(half, a) != slices.Contains(half, b)
	}
}
