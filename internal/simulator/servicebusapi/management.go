package servicebusapi

import (
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

const (
	maxRequestSize  = 64 << 10
	maxListed       = 100
	countsNamespace = "http://schemas.microsoft.com/netservices/2011/06/servicebus"
	// unknownTime is the service's own spelling of a time that it does not have.
	unknownTime = "0001-01-01T00:00:00"
)

type queueEntry struct {
	XMLName xml.Name `xml:"http://www.w3.org/2005/Atom entry"`
	// ID is the queue's URL, from which the JavaScript SDK takes its name.
	ID      string `xml:"id"`
	Title   string `xml:"title"`
	Content struct {
		Type  string            `xml:"type,attr"`
		Queue *queueDescription `xml:"http://schemas.microsoft.com/netservices/2010/10/servicebus/connect QueueDescription"`
	} `xml:"content"`
}

type queueDescription struct {
	Settings
	MessageCount                     int
	CreatedAt, UpdatedAt, AccessedAt string
	CountDetails                     *countDetails
}

// countDetails spells out its prefix, without which the JavaScript SDK cannot read it.
type countDetails struct {
	Namespace  string `xml:"xmlns:d2p1,attr"`
	Active     int    `xml:"d2p1:ActiveMessageCount"`
	DeadLetter int    `xml:"d2p1:DeadLetterMessageCount"`
	Scheduled  int    `xml:"d2p1:ScheduledMessageCount"`
}

type entityFeed struct {
	XMLName xml.Name      `xml:"http://www.w3.org/2005/Atom feed"`
	Title   string        `xml:"title"`
	Links   []feedLink    `xml:"link"`
	Entries []*queueEntry `xml:"entry"`
}

type feedLink struct {
	Relation string `xml:"rel,attr"`
	URL      string `xml:"href,attr"`
}

type errorReply struct {
	XMLName xml.Name `xml:"Error"`
	Code    int
	Detail  string
}

// manager answers the management API.
type manager struct {
	behaviour
	broker *simulator.Broker
}

// Management returns the part of the management API that creates, describes,
// lists, updates and deletes the queues of broker.
func Management(broker *simulator.Broker, options ...Option) http.Handler {
	return manager{behaviourOf(options), broker}.handler()
}

func (m manager) handler() http.Handler {
	mux := http.NewServeMux()
	route := func(method string, do func(name string, r *http.Request) (any, error)) {
		mux.HandleFunc(method+" /{queue...}", func(w http.ResponseWriter, r *http.Request) {
			body, err := do(strings.ToLower(r.PathValue("queue")), r)
			status := http.StatusOK
			if method == http.MethodPut && !isUpdate(r) {
				status = http.StatusCreated
			}
			respond(w, status, body, err)
		})
	}
	route(http.MethodPut, m.put)
	route(http.MethodGet, m.get)
	route(http.MethodDelete, func(name string, _ *http.Request) (any, error) { return nil, deleteQueue(m.broker, name) })
	return http.MaxBytesHandler(mux, maxRequestSize)
}

func isUpdate(r *http.Request) bool { return r.Header.Get("If-Match") != "" }

func (m manager) put(name string, r *http.Request) (any, error) {
	var entry queueEntry
	if err := xml.NewDecoder(r.Body).Decode(&entry); err != nil {
		return nil, fmt.Errorf("the body is not an ATOM entry: %w", err)
	}
	if entry.Content.Queue == nil {
		return nil, errors.New("the simulator has queues only, and no topics")
	}
	apply := m.createQueue
	if isUpdate(r) {
		apply = m.updateQueue
	}
	if err := apply(m.broker, name, entry.Content.Queue.Settings); err != nil {
		return nil, err
	}
	return m.describe(name, r)
}

func (m manager) get(name string, r *http.Request) (any, error) {
	switch name {
	case "$resources/queues":
		return m.list(r), nil
	case "$resources/topics":
		return entityFeed{Title: "Topics"}, nil
	}
	return m.describe(name, r)
}

// list returns one page of the queues.
func (m manager) list(r *http.Request) entityFeed {
	query := r.URL.Query()
	skip, _ := strconv.Atoi(query.Get("$skip")) // 0 if absent
	top, _ := strconv.Atoi(query.Get("$top"))
	if skip = max(skip, 0); top < 1 || top > maxListed {
		top = maxListed
	}
	page := entityFeed{Title: "Queues", Links: []feedLink{{"self", "http://" + r.Host + r.URL.RequestURI()}}}
	passed := 0
	for _, name := range m.broker.QueueNames() {
		switch entry, err := m.describe(name, r); {
		case err != nil:
		case passed < skip:
			passed++
		case len(page.Entries) < top:
			page.Entries = append(page.Entries, entry)
		default:
			query.Set("$skip", strconv.Itoa(skip+top))
			page.Links = append(page.Links, feedLink{"next", "http://" + r.Host + r.URL.EscapedPath() + "?" + query.Encode()})
			return page
		}
	}
	return page
}

func (m manager) describe(name string, r *http.Request) (*queueEntry, error) {
	queue, settings, err := findQueue(m.broker, name)
	if err != nil {
		return nil, err
	}
	description := &queueDescription{Settings: settings, CreatedAt: unknownTime, UpdatedAt: unknownTime, AccessedAt: unknownTime}
	if !m.withoutCounts {
		// A message that moves between the two readings is counted twice, not missed.
		main := queue.Counts()
		dead := queue.Config().DeadLetters.Counts()
		counts := &countDetails{countsNamespace, main.Ready + main.Leased, dead.Ready + dead.Leased, main.Delayed}
		description.CountDetails, description.MessageCount = counts, counts.Active+counts.DeadLetter+counts.Scheduled
	}
	entry := &queueEntry{ID: "http://" + r.Host + "/" + name, Title: name}
	entry.Content.Type, entry.Content.Queue = "application/xml", description
	return entry, nil
}

func respond(w http.ResponseWriter, status int, body any, err error) {
	if err != nil {
		switch {
		case errors.Is(err, simulator.ErrNoQueue):
			status = http.StatusNotFound
		case errors.Is(err, simulator.ErrQueueExists):
			status = http.StatusConflict
		case errors.Is(err, simulator.ErrFull):
			status = http.StatusForbidden
		default:
			status = http.StatusBadRequest
		}
		body = errorReply{Code: status, Detail: err.Error()}
	}
	w.Header().Set("Content-Type", "application/atom+xml;type=entry;charset=utf-8")
	w.WriteHeader(status)
	_ = xml.NewEncoder(w).Encode(body) // fails only if the client has gone
}
