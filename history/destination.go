package history

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
)

// MaxDestinations is the most destinations that a history may have.
const MaxDestinations = 256

// Destination is a queue or a subscription that messages are owed to. Each is
// judged by its own contract and its own [Drain].
type Destination struct {
	// Name may be empty if there is only one destination.
	Name     string   `json:"name,omitempty"`
	Contract Contract `json:"contract,omitzero"`
}

// Destinations is a list that has been checked, and is never empty.
type Destinations struct {
	List   []Destination
	places map[string]int
}

// ResolveDestinations checks the header's destinations, and the effects that
// refer to them.
func (h *Header) ResolveDestinations() (Destinations, error) {
	ds := Destinations{List: h.Destinations, places: map[string]int{}}
	if len(ds.List) == 0 {
		ds.List = []Destination{{}}
	}
	if len(ds.List) > MaxDestinations {
		return ds, fmt.Errorf("there are %d destinations, and the limit is %d", len(ds.List), MaxDestinations)
	}
	for i, d := range ds.List {
		if _, twice := ds.places[d.Name]; twice || d.Name == "" && len(ds.List) > 1 {
			return ds, fmt.Errorf(`each of the "destinations" needs a "name" of its own, and %.40q is not one`, d.Name)
		}
		ds.places[d.Name] = i
	}
	for i, effect := range h.Effects {
		if effect.Name == "" || slices.ContainsFunc(h.Effects[:i], func(o Observer) bool { return o.Name == effect.Name }) {
			return ds, fmt.Errorf("each of the header's effects needs a name of its own, and %.40q is not one", effect.Name)
		}
		if _, err := ds.Find(effect.Destination); err != nil {
			return ds, fmt.Errorf("the effect %.40q: %w", effect.Name, err)
		}
	}
	return ds, nil
}

// Find returns the place in the list of the destination with a name.
func (ds *Destinations) Find(name string) (int, error) {
	if name == "" && len(ds.List) == 1 {
		return 0, nil
	}
	return ds.search(name)
}

// ShownName returns what results call the destination at a place: nothing, if it
// is the only one.
func (ds *Destinations) ShownName(place int) string {
	if len(ds.List) == 1 {
		return ""
	}
	return ds.List[place].Name
}

func (ds *Destinations) search(name string) (int, error) {
	if name == "" {
		return 0, errors.New(`it needs a "destination", since the header has several`)
	}
	place, found := ds.places[name]
	if !found {
		return 0, fmt.Errorf("the header has no destination called %.40q", name)
	}
	return place, nil
}

// admit applies the rules for the destinations that an event names.
func (ds *Destinations) admit(e *Event) error {
	if e.Op == Deliver || e.Op == Drain {
		if _, err := ds.Find(e.Destination); err != nil {
			return fmt.Errorf("op %q: %w", e.Op, err)
		}
	} else if e.Destination != "" {
		return fmt.Errorf(`op %q takes no "destination"`, e.Op)
	}
	if len(e.To) == 0 {
		return nil
	}
	if e.Op != Send || e.Phase != Start {
		return errors.New(`only the start of a send takes "to"`)
	}
	_, err := ds.Route(e.To)
	return err
}

// Route is a set of places in a list of destinations.
type Route [MaxDestinations / 64]uint64

// Has says whether the destination at a place is on the route.
func (r *Route) Has(place int) bool { return r[place/64]&(1<<(place%64)) != 0 }

// Len is the number of destinations on the route.
func (r *Route) Len() (n int) {
	for _, word := range r {
		n += bits.OnesCount64(word)
	}
	return n
}

func (r *Route) add(place int) { r[place/64] |= 1 << (place % 64) }

// Route reads an [Event.To].
func (ds *Destinations) Route(to []string) (route Route, err error) {
	if len(to) == 0 {
		for place := range ds.List {
			route.add(place)
		}
	}
	for _, name := range to {
		place, found := ds.places[name]
		if !found {
			return route, fmt.Errorf(`"to": the header has no destination called %.40q`, name)
		}
		route.add(place)
	}
	return route, nil
}
