package sweep

import (
	"fmt"
	"slices"

	"github.com/oncecheck/oncecheck/checkers"
)

// NoTimeout advises on a silent connection that only TCP keep-alive would have ended.
const NoTimeout checkers.AdvisoryKind = "no-timeout"

var advisories = map[checkers.AdvisoryKind]checkers.Advisory{
	NoTimeout: {
		Explanation: "A connection to the broker went silent, and the consumer was still waiting on it after 15 s. " +
			"Only TCP keep-alive is known to end that, which can take hours and fails behind a proxy.",
		Advice: "Give every call to the broker a timeout a little longer than its longest poll, or use the protocol's heartbeats.",
	},
}

// advise notes an advisory in this case.
func (c *record) advise(kind checkers.AdvisoryKind) error {
	advisory, known := advisories[kind]
	if !known {
		return fmt.Errorf("there is no advisory called %.40q", kind)
	}
	i := slices.IndexFunc(c.advised, func(a checkers.Advisory) bool { return a.Kind == kind })
	if i < 0 {
		advisory.Kind = kind
		i, c.advised = len(c.advised), append(c.advised, advisory)
	}
	if !slices.Contains(c.advised[i].Cases, c.Name) {
		c.advised[i].Cases = append(c.advised[i].Cases, c.Name)
	}
	return nil
}
