package rabbitmq

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// The frames must settle exactly the chosen deliveries, as the broker reads them.
func TestSettlementsCoverOnlyTheirBatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		atBroker := []uint64{1, 2, 3, 4, 5, 6, 7, 8}
		c := &consumer{unsettled: slices.Clone(atBroker)}
		for range 4 {
			var chosen, kept []uint64
			for _, tag := range atBroker {
				if rapid.Bool().Draw(t, "settle") {
					chosen = append(chosen, tag)
				} else {
					kept = append(kept, tag)
				}
			}
			err := c.writeSettlements(chosen, true, func(tag uint64, multiple bool) error {
				if !slices.Contains(atBroker, tag) {
					t.Fatalf("tag %d is not among %v", tag, atBroker)
				}
				atBroker = slices.DeleteFunc(atBroker, func(held uint64) bool { return held == tag || multiple && held < tag })
				return nil
			})
			if err != nil || !slices.Equal(atBroker, kept) || !slices.Equal(c.unsettled, kept) {
				t.Fatalf("after settling %v (%v), the broker holds %v and the consumer %v, want %v", chosen, err, atBroker, c.unsettled, kept)
			}
		}
	})
}
