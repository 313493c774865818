package adapters

import (
	"context"
	"time"
)

// Object is one thing that [Admin.Create] makes on a server.
type Object struct {
	// Kind is the broker's own word, such as queue, exchange or table.
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Inventory is an [Admin] that can tell the user how to remove what a killed run has left.
type Inventory interface {
	// Objects lists all that Create makes.
	Objects() []Object
	// Removal returns the words of a command that removes any run's object, or none
	// if the server has no such object. They hold no credentials.
	Removal(ctx context.Context, o Object) ([]string, error)
}

// Marker is an [Inventory] of a server that can list its objects, but not expire
// them. A run marks its own as in use, so that one on another machine can tell
// when it has gone.
type Marker interface {
	// Mark says that the objects are in use for [MarkLasts] from now.
	Mark(ctx context.Context) error
	// Marked returns the marks of every run, even those that it read before an error.
	Marked(ctx context.Context) (map[Object]string, error)
}

// MarkKey names a mark on a server.
const MarkKey = "oncecheck-in-use-until"

// MarkLasts is how long a mark holds.
const MarkLasts = 10 * time.Minute

// NewMark returns the text of a mark that is made now.
func NewMark() string { return time.Now().Add(MarkLasts).UTC().Format(time.RFC3339) }

// MarkIsOver says whether a text is a mark that no longer holds.
func MarkIsOver(mark string) bool {
	until, err := time.Parse(time.RFC3339, mark)
	return err == nil && time.Now().After(until)
}
