package adapters

// Declared is an [Adapter] of a broker whose consumers declare their queues, and
// are refused if a queue exists with other settings.
type Declared interface {
	// DeclaredType is the [Queue.Type] that a plain declaration asks for.
	DeclaredType() string
}
