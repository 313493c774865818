package checkers

import (
	"cmp"
	"slices"

	"github.com/oncecheck/oncecheck/history"
)

// Promise is something that a broker's contract can rule out.
type Promise string

// Promises, in the words that follow "the broker's promise".
const (
	Deduplication   Promise = "to discard resends"
	ExclusiveLeases Promise = "of exclusive leases"
	FinalAcks       Promise = "that a confirmed acknowledgement is final"
	// LeasesOrAcks is for an anomaly that surely goes against one of those two.
	LeasesOrAcks Promise = "of exclusive leases, or that a confirmed acknowledgement is final"
	GroupOrder   Promise = "of order within a group"
	LockedGroups Promise = "to lock a group while one of its messages is held"
)

func (p Promise) madeBy(c history.Contract) bool {
	switch p {
	case Deduplication:
		return c.DeduplicationWindow > 0
	case ExclusiveLeases:
		return c.ExclusiveLease
	case FinalAcks:
		return c.FinalAck
	case LeasesOrAcks:
		return c.ExclusiveLease && c.FinalAck
	case GroupOrder:
		return c.Ordered
	case LockedGroups:
		return c.GroupLock
	default:
		return false
	}
}

// Class is all that the rules ask of an anomaly.
type Class struct {
	Kind Kind
	// Against is the promise that it would break, if that were made.
	Against Promise
	// DeclaredResend marks a duplicate from an SDK that is known to resend.
	DeclaredResend bool
}

// Terms is what one destination is held to.
type Terms struct {
	Guarantee         history.Guarantee
	Contract          history.Contract
	ExpectDeadLetters bool
}

// Rule decides whether an anomaly fails a run, and says why. It is the table in
// docs/verdicts.md, for deliveries and effects alike.
func (t Terms) Rule(c Class) (fails bool, ruling string) {
	if c.Against.madeBy(t.Contract) {
		return true, "Breaks the broker's promise " + string(c.Against)
	}
	allowed, forbidden := "Allowed by "+string(t.Guarantee), "Forbidden by "+string(t.Guarantee)
	switch c.Kind {
	case Undecided:
		return false, "Not proven either way"
	case Lost, Stuck, DeadLettered, Zombie:
		if t.Guarantee == history.AtMostOnce {
			return false, allowed
		}
		if c.Kind == DeadLettered && t.ExpectDeadLetters {
			return false, "Expected by the scenario"
		}
		return true, forbidden
	case Reordered:
		return false, "Allowed, since the broker promises no order"
	case Redelivered:
		return false, "Allowed, since the guarantee applies to effects"
	case Duplicated:
		if t.Guarantee == history.AtLeastOnce {
			return false, allowed
		}
		if t.Guarantee == history.AtMostOnce && c.DeclaredResend {
			return false, allowed + ", since the SDK is known to resend"
		}
		return true, forbidden
	default:
		return true, "Forbidden by every guarantee"
	}
}

// Conclude sets the verdict and its reasons: a failure outranks a doubt, and
// only without either do the reasons for a pass count.
func (r *Result) Conclude(failures, doubts, held []string) {
	switch {
	case len(failures) > 0:
		r.Verdict, r.Reasons = Fail, slices.Concat(failures, doubts)
	case len(doubts) > 0:
		r.Verdict, r.Reasons = Inconclusive, doubts
	default:
		r.Verdict, r.Reasons = Pass, held
	}
}

// SortFindings puts the failing ones first, and the undecided next.
func SortFindings(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()),
			cmp.Compare(slices.Index(Kinds(), a.Kind), slices.Index(Kinds(), b.Kind)),
			cmp.Compare(b.Count, a.Count))
	})
}

func (f Finding) rank() int {
	switch {
	case f.Fails:
		return 0
	case f.Kind == Undecided:
		return 1
	default:
		return 2
	}
}
