package wire

import (
	"slices"
	"time"
)

// Step is what a unit means in the work of a client.
type Step struct {
	// Name is the same for every message, such as "the ack" or a statement without
	// its values. It is empty for a unit that is no step.
	Name string
	// After says that the step has taken effect, and this is its answer.
	After bool
	// CanFail says that [ServerError] can take its place.
	CanFail bool
	// Coarse says that steps of one name may do quite different things.
	Coarse bool
	// Asked is when the request that a delivery answers was seen, where one does.
	Asked time.Time
	// Bodies holds those of the messages that a delivery or a send carries.
	Bodies []string
}

// The steps of every broker's protocol.
const (
	DeliveryStep = "the delivery"
	AckStep      = "the ack"
	PublishStep  = "the publish"
)

// brokerStep describes a unit of a broker's protocol. bodies decodes one that
// carries messages.
func brokerStep(unit Unit, canFail []Point, bodies func(Unit) []string) (step Step) {
	switch unit.Point {
	case Delivery:
		return Step{Name: DeliveryStep, Bodies: bodies(unit)}
	case Send:
		step = Step{Name: PublishStep, Bodies: bodies(unit)}
	case SendReply:
		step = Step{Name: PublishStep, After: true}
	case Ack:
		step = Step{Name: AckStep}
	case AckReply:
		step = Step{Name: AckStep, After: true}
	}
	step.CanFail = slices.Contains(canFail, unit.Point)
	return step
}
