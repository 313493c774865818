package adapters

// Sources lists the queues that q stands for, with the dead-letter queue first
// because the main queue refers to it.
func (q Queue) Sources() []Source {
	if q.DeadLetters {
		return []Source{DeadLetterQueue, MainQueue}
	}
	return []Source{MainQueue}
}
