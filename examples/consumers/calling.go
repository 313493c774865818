package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
)

// idempotentCall is right, as long as the other service honours the key.
func (s *service) idempotentCall(ctx context.Context, p payment) error {
	return p.ackUnless(ctx, post(ctx, p, http.Header{"Idempotency-Key": {p.ID}}))
}

// call repeats the call on any redelivery. No database of its own could help it.
func (s *service) call(ctx context.Context, p payment) error {
	return p.ackUnless(ctx, post(ctx, p, http.Header{}))
}

func post(ctx context.Context, p payment, header http.Header) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, os.Getenv("EFFECT_URL"), bytes.NewReader(p.Body))
	if err != nil {
		return err
	}
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the payment service answered %s", response.Status)
	}
	return nil
}
