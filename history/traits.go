package history

// Target is the sort of thing that a fault acts on.
type Target string

// Targets.
const (
	// OnServer is the broker's nodes, or the links between them.
	OnServer Target = "server"
	// OnStore is a server that holds effects, such as a database.
	OnStore Target = "store"
	// OnClient is a producer or a consumer, ours or one under test.
	OnClient Target = "client"
	// OnChild is the processes that a consumer has started.
	OnChild Target = "child"
	// OnLink is a client's connections, and the requests on them.
	OnLink Target = "link"
	// OnMessage is what is sent. Such a fault disturbs no process or connection.
	OnMessage Target = "message"
)

// Targets lists every target.
func Targets() []Target { return []Target{OnServer, OnStore, OnClient, OnChild, OnLink, OnMessage} }

// Traits is all that a checker knows of a kind of fault.
type Traits struct {
	// Target is empty only for a fault of unknown kind in format 1 or an import.
	Target Target `json:"target,omitempty"`
	// EndsProcess says that the target loses what it held in memory, and Graceful
	// that it was given time to finish first.
	EndsProcess bool `json:"ends_process,omitempty"`
	Graceful    bool `json:"graceful,omitempty"`
	// LosesUnsynced says that it also loses what it had written but not synced.
	LosesUnsynced bool `json:"loses_unsynced,omitempty"`
	// Splits says that some nodes cannot reach others.
	Splits bool `json:"splits,omitempty"`
	// Freezes says that the target stands still, and then goes on.
	Freezes bool `json:"freezes,omitempty"`
	// OnlySlows says that all traffic arrives, if late.
	OnlySlows bool `json:"only_slows,omitempty"`
	// Refuses says that a request is answered with an error.
	Refuses bool `json:"refuses,omitempty"`
	// Resends says that a message is sent again, and Late that this is long after
	// it was processed.
	Resends bool `json:"resends,omitempty"`
	Late    bool `json:"late,omitempty"`
	// Imitates says that a new message has the content of another.
	Imitates bool `json:"imitates,omitempty"`
	// Mixed says that it stands for other faults, which strike at random under load.
	Mixed bool `json:"mixed,omitempty"`
}

// TraitsInRun returns the traits of a kind of fault in a timed run, or none if
// there is no such kind.
func TraitsInRun(kind string) Traits {
	switch kind {
	case "latency", "bandwidth":
		return Traits{Target: OnLink, OnlySlows: true}
	case "cut", "partition", "black-hole", "detach":
		return Traits{Target: OnLink}
	case "throttle", "server-error", "partial-batch":
		return Traits{Target: OnLink, Refuses: true}
	case "crash":
		return Traits{Target: OnClient, EndsProcess: true}
	case "stall":
		return Traits{Target: OnClient, Freezes: true}
	case "kill":
		return Traits{Target: OnServer, EndsProcess: true}
	case "restart":
		return Traits{Target: OnServer, EndsProcess: true, Graceful: true}
	case "pause":
		return Traits{Target: OnServer, Freezes: true}
	case "split", "bridge":
		return Traits{Target: OnServer, Splits: true}
	case "lag":
		return Traits{Target: OnServer}
	default:
		return Traits{}
	}
}

// TraitsInSweep is [TraitsInRun] for the faults of a consumer's test, where
// "kill" strikes the consumer.
func TraitsInSweep(kind string) Traits {
	switch kind {
	case "kill":
		return Traits{Target: OnClient, EndsProcess: true}
	case "kill-child":
		return Traits{Target: OnChild, EndsProcess: true}
	case "sigterm":
		return Traits{Target: OnClient, EndsProcess: true, Graceful: true}
	case "stall":
		return Traits{Target: OnClient, Freezes: true}
	case "cut", "half-open":
		return Traits{Target: OnLink}
	case "fail", "partial-batch":
		return Traits{Target: OnLink, Refuses: true}
	case "resend":
		return Traits{Target: OnMessage, Resends: true}
	case "late-duplicate":
		return Traits{Target: OnMessage, Resends: true, Late: true}
	case "twin":
		return Traits{Target: OnMessage, Imitates: true}
	case "chaos":
		return Traits{Target: OnClient, Mixed: true}
	default:
		return Traits{}
	}
}
