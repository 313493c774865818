package queue

import (
	"slices"
	"time"

	"github.com/oncecheck/oncecheck/history"
)

// clients follows the clients of a history and their connections.
type clients struct {
	byName      map[string]*client
	rows        column[*client]
	connections column[connection]
	// recent saves a look-up, since a batch is one client's events in a row.
	recent *client
}

type client struct {
	name string
	row  ref
	// connection is the one that is open, or 0.
	connection ref
	// idleSince is when the one before it ended.
	idleSince    time.Duration
	receiveStart time.Duration
	// destinations are those that have delivered to it: as a rule, one.
	destinations []*destination
	// faults are those that name this client.
	faults faultSet
	recoverer
}

func (c *client) reads(q *destination) {
	if !slices.Contains(c.destinations, q) {
		c.destinations = append(c.destinations, q)
	}
}

type connection struct {
	// end is when the client gave it up, or never.
	start, end time.Duration
	// alive is the latest time at which the broker surely still had it.
	alive  time.Duration
	client ref
	// troubled says that it ended in error, or left an operation unanswered.
	troubled bool
}

func (c *connection) wasAlive(t time.Duration) { c.alive = max(c.alive, t) }

func (cs *clients) at(row ref) *client { return *cs.rows.at(row) }

func (cs *clients) named(name string) *client {
	if cs.recent != nil && cs.recent.name == name {
		return cs.recent
	}
	c := cs.byName[name]
	if c == nil {
		c = &client{name: name}
		c.row = cs.rows.add(c)
		cs.byName[name] = c
	}
	cs.recent = c
	return c
}

// connectionOf returns a client's open connection. If the history recorded
// none, it is taken to have begun as early as it can have.
func (cs *clients) connectionOf(c *client) *connection {
	if c.connection == 0 {
		c.connection = cs.connections.add(connection{start: c.idleSince, end: never, client: c.row})
	}
	return cs.connections.at(c.connection)
}

func (cs *clients) disconnect(e *history.Event) {
	cs.hangUp(cs.named(e.Client), e.Time, e.Error != "")
}

func (cs *clients) hangUp(c *client, t time.Duration, inError bool) {
	if c.connection != 0 {
		conn := cs.connections.at(c.connection)
		conn.end = t
		conn.troubled = conn.troubled || inError
	}
	c.connection, c.idleSince = 0, t
}

func (l *ledger) connect(e *history.Event, is outcome) {
	switch is {
	case pending:
		// A connection that is replaced without a word ended in an unknown way.
		l.clients.hangUp(l.clients.named(e.Client), e.Time, true)
	case failed, unknown:
		l.outages.connectFailed(e.Time)
	}
}
