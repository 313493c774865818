package handler

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

// sink is a service that does something each time it is called, and has no way
// to undo it.
type sink struct {
	server *http.Server
	client *http.Client
	url    string

	mu    sync.Mutex
	calls []call
}

type call struct{ msg, delivery int64 }

const callFormat = "message %d, delivery %d"

func startSink() (*sink, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	// The path keeps a stranger on this machine from being taken for an effect.
	path := "/" + rand.Text()
	s := &sink{url: "http://" + listener.Addr().String() + path, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}}
	routes := http.NewServeMux()
	routes.HandleFunc("POST "+path, s.serve)
	s.server = &http.Server{Handler: routes, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.server.Serve(listener) }() // If it ends early, the calls fail.
	return s, nil
}

func (s *sink) serve(w http.ResponseWriter, r *http.Request) {
	var c call
	if _, err := fmt.Fscanf(r.Body, callFormat, &c.msg, &c.delivery); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, c)
}

func (s *sink) call(ctx context.Context, msg, delivery int64) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, strings.NewReader(fmt.Sprintf(callFormat, msg, delivery)))
	if err != nil {
		return err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return fmt.Errorf("the HTTP call: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New("the HTTP call: " + response.Status)
	}
	return nil
}

// finish waits for the calls that are under way, and returns all of them.
func (s *sink) finish(ctx context.Context) ([]call, error) {
	s.client.CloseIdleConnections()
	err := s.server.Shutdown(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls, err
}
