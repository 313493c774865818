package subject

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
)

const (
	maxSinkBody = 4 << 20
	maxSinkHeld = 256 << 20
)

var errSinkFull = errors.New("the consumer posted more than the sink keeps: 4 MiB at once, or 256 MiB in one case")

// Sink is the HTTP service that a consumer has its effects on. Each request with
// a body is one, unless it repeats an Idempotency-Key on its path.
// Its zero value is ready.
type Sink struct {
	mu      sync.Mutex
	servers []*http.Server
	posts   []Sighting
	keys    map[[2]string]bool
	held    int
	failure error
}

// Call is a request to the sink, held just before or just after it takes effect.
type Call struct {
	// What is its method and path.
	What  string
	After bool
	// Set Cut to close its connection unanswered, or Fail to answer with an error.
	Cut, Fail bool
}

// Open returns a new URL of the sink, whose calls are shown to tap.
func (s *Sink) Open(tap func(*Call)) (string, error) {
	server, address, err := serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.handle(w, r, tap) }))
	if err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.servers = append(s.servers, server)
	return "http://" + address + "/effects", nil
}

func (s *Sink) handle(w http.ResponseWriter, r *http.Request, tap func(*Call)) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxSinkBody))
	if err != nil {
		if errors.As(err, new(*http.MaxBytesError)) {
			s.mu.Lock()
			s.failure = errSinkFull
			s.mu.Unlock()
		}
		panic(http.ErrAbortHandler)
	}
	passes := func(after bool) bool {
		call := Call{What: r.Method + " " + r.URL.Path, After: after}
		if tap(&call); call.Cut {
			panic(http.ErrAbortHandler)
		}
		if call.Fail {
			http.Error(w, "injected by Oncecheck", http.StatusServiceUnavailable)
		}
		return !call.Fail
	}
	if !passes(false) {
		return
	}
	if len(body) > 0 {
		s.apply(Sighting{Text: string(body), Path: r.URL.Path}, r.Header.Get("Idempotency-Key"))
	}
	if passes(true) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, "{}") // A consumer that is gone needs no answer.
	}
}

func (s *Sink) apply(post Sighting, key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	scoped := [2]string{post.Path, key}
	if s.keys[scoped] {
		return
	}
	if s.held += len(post.Text) + len(post.Path) + len(key) + 64; s.held > maxSinkHeld {
		s.failure = errSinkFull
		return
	}
	if s.keys == nil {
		s.keys = map[[2]string]bool{}
	}
	s.keys[scoped], s.posts = key != "", append(s.posts, post)
}

// Read implements [Observer].
func (s *Sink) Read(context.Context) ([]Sighting, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.posts), s.failure
}

// Close closes every URL of the sink.
func (s *Sink) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, server := range s.servers {
		_ = server.Close()
	}
}
