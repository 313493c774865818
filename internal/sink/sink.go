// Package sink is an HTTP service that does something each time it is called, and
// has no way to undo it. Consumers have their effects on it.
package sink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
)

const (
	maxBody = 4 << 20
	// perPost allows for what a post takes beyond its own bytes.
	perPost = 64
)

// Sink takes each request with a body as one effect, unless it repeats an
// Idempotency-Key on its path. Its zero value is ready.
type Sink struct {
	// Limit, if set, is the most bytes that it keeps.
	Limit int

	mu      sync.Mutex
	servers []*http.Server
	posts   []Post
	keys    map[[2]string]bool
	held    int
	failure error
}

// Post is one effect.
type Post struct{ Path, Body string }

// Call is a request to the sink, held just before or just after it takes effect.
type Call struct {
	Method, Path string
	After        bool
	// Set Cut to close its connection unanswered, or Fail to answer with an error.
	Cut, Fail bool
}

// Open returns a new address of the sink on loopback, whose calls are shown to tap.
func (s *Sink) Open(tap func(*Call)) (address string, _ error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.handle(w, r, tap) })}
	go func() { _ = server.Serve(listener) }() // It ends when it is closed.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.servers = append(s.servers, server)
	return listener.Addr().String(), nil
}

func (s *Sink) handle(w http.ResponseWriter, r *http.Request, tap func(*Call)) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		if errors.As(err, new(*http.MaxBytesError)) {
			s.mu.Lock()
			s.failure = fmt.Errorf("a request to the sink is larger than its limit of %d MiB", maxBody>>20)
			s.mu.Unlock()
		}
		panic(http.ErrAbortHandler)
	}
	passes := func(after bool) bool {
		call := Call{Method: r.Method, Path: r.URL.Path, After: after}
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
		s.apply(Post{Body: string(body), Path: r.URL.Path}, r.Header.Get("Idempotency-Key"))
	}
	if passes(true) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, "{}") // A consumer that is gone needs no answer.
	}
}

func (s *Sink) apply(post Post, key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	scoped := [2]string{post.Path, key}
	if s.keys[scoped] {
		return
	}
	if s.held += len(post.Body) + len(post.Path) + len(key) + perPost; s.Limit > 0 && s.held > s.Limit {
		s.failure = fmt.Errorf("more was posted than the %d MiB that the sink keeps", s.Limit>>20)
		return
	}
	if s.keys == nil {
		s.keys = map[[2]string]bool{}
	}
	s.keys[scoped], s.posts = key != "", append(s.posts, post)
}

// Posts returns every effect so far, in order.
func (s *Sink) Posts() ([]Post, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.posts), s.failure
}

// Finish waits for the calls that are under way, and takes no more.
func (s *Sink) Finish(ctx context.Context) (err error) {
	s.mu.Lock()
	servers := s.servers
	s.mu.Unlock()
	for _, server := range servers {
		err = errors.Join(err, server.Shutdown(ctx))
	}
	return err
}

// Close closes every address of the sink.
func (s *Sink) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, server := range s.servers {
		_ = server.Close()
	}
}
