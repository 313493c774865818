package servicebusapi

import (
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

const (
	maxRequestSize = 64 << 10
	// unknownTime is the service's own spelling of a time that it does not have.
	unknownTime = "0001-01-01T00:00:00"
)

type queueEntry struct {
	XMLName xml.Name `xml:"http://www.w3.org/2005/Atom entry"`
	Title   string   `xml:"title"`
	Content struct {
		Type  string            `xml:"type,attr"`
		Queue *queueDescription `xml:"http://schemas.microsoft.com/netservices/2010/10/servicebus/connect QueueDescription"`
	} `xml:"content"`
}

type queueDescription struct {
	Settings
	MessageCount                     int
	CreatedAt, UpdatedAt, AccessedAt string
	CountDetails                     countDetails
}

type countDetails struct{ ActiveMessageCount, DeadLetterMessageCount, ScheduledMessageCount int }

type errorReply struct {
	XMLName xml.Name `xml:"Error"`
	Code    int
	Detail  string
}

// Management returns the part of the management API that creates, describes
// and deletes a queue of broker.
func Management(broker *simulator.Broker) http.Handler {
	mux := http.NewServeMux()
	route := func(method string, success int, do func(name string, r *http.Request) (any, error)) {
		mux.HandleFunc(method+" /{queue...}", func(w http.ResponseWriter, r *http.Request) {
			body, err := do(strings.ToLower(r.PathValue("queue")), r)
			respond(w, success, body, err)
		})
	}
	route(http.MethodPut, http.StatusCreated, func(name string, r *http.Request) (any, error) {
		var entry queueEntry
		if err := xml.NewDecoder(r.Body).Decode(&entry); err != nil {
			return nil, fmt.Errorf("the body is not an ATOM entry: %w", err)
		}
		if entry.Content.Queue == nil || r.Header.Get("If-Match") != "" {
			return nil, errors.New("the simulator creates queues only, and does not update them")
		}
		if err := CreateQueue(broker, name, entry.Content.Queue.Settings); err != nil {
			return nil, err
		}
		return describe(broker, name)
	})
	route(http.MethodGet, http.StatusOK, func(name string, _ *http.Request) (any, error) {
		return describe(broker, name)
	})
	route(http.MethodDelete, http.StatusOK, func(name string, _ *http.Request) (any, error) {
		if _, err := describe(broker, name); err != nil {
			return nil, err
		}
		return nil, deleteQueue(broker, name)
	})
	return http.MaxBytesHandler(mux, maxRequestSize)
}

func describe(broker *simulator.Broker, name string) (*queueEntry, error) {
	queue, err := broker.Queue(name)
	if err != nil {
		return nil, err
	}
	config := queue.Config()
	settings, ours := config.Meta.(Settings)
	if !ours {
		return nil, simulator.ErrNoQueue // such as a dead-letter queue, which is no entity
	}
	// A message that moves between the two readings is counted twice, not missed.
	main := queue.Counts()
	dead := config.DeadLetters.Counts()
	counts := countDetails{main.Ready + main.Leased, dead.Ready + dead.Leased, main.Delayed}

	entry := &queueEntry{Title: name}
	entry.Content.Type = "application/xml"
	entry.Content.Queue = &queueDescription{
		Settings:     settings,
		MessageCount: counts.ActiveMessageCount + counts.DeadLetterMessageCount + counts.ScheduledMessageCount,
		CreatedAt:    unknownTime, UpdatedAt: unknownTime, AccessedAt: unknownTime,
		CountDetails: counts,
	}
	return entry, nil
}

func respond(w http.ResponseWriter, status int, body any, err error) {
	if err != nil {
		switch {
		case errors.Is(err, simulator.ErrNoQueue):
			status = http.StatusNotFound
		case errors.Is(err, simulator.ErrQueueExists):
			status = http.StatusConflict
		default:
			status = http.StatusBadRequest
		}
		body = errorReply{Code: status, Detail: err.Error()}
	}
	w.Header().Set("Content-Type", "application/atom+xml;type=entry;charset=utf-8")
	w.WriteHeader(status)
	_ = xml.NewEncoder(w).Encode(body) // fails only if the client has gone
}
