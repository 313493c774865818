package handler

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/oncecheck/oncecheck/internal/sink"
)

const callFormat = "message %d, delivery %d"

// caller makes the handler's HTTP calls, and reads them back.
type caller struct {
	sink.Sink
	client *http.Client
	// path keeps a stranger on this machine from being taken for an effect.
	address, path string
}

func newCaller() (c *caller, err error) {
	c = &caller{path: "/" + rand.Text(), client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}}
	c.address, err = c.Open(func(*sink.Call) {})
	return c, err
}

func (c *caller) call(ctx context.Context, msg, delivery int64) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+c.address+c.path, strings.NewReader(fmt.Sprintf(callFormat, msg, delivery)))
	if err != nil {
		return err
	}
	response, err := c.client.Do(request)
	if err != nil {
		return fmt.Errorf("the HTTP call: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // Or the connection is not used again.
	if response.StatusCode != http.StatusOK {
		return errors.New("the HTTP call: " + response.Status)
	}
	return nil
}

// observe waits for the calls that are under way, and passes on all of them.
func (c *caller) observe(ctx context.Context, see func(msg, delivery int64)) error {
	c.client.CloseIdleConnections()
	unfinished := c.Finish(ctx)
	posts, err := c.Posts()
	for _, post := range posts {
		var msg, delivery int64
		if _, foreign := fmt.Sscanf(post.Body, callFormat, &msg, &delivery); foreign == nil && post.Path == c.path {
			see(msg, delivery)
		}
	}
	return errors.Join(unfinished, err)
}
