package main

import (
	"bytes"
	"context"
	"log"
	"net/http"
	"os"

	"github.com/oncecheck/oncecheck/examples/consumers/queue"
)

// consume stands in for a user's consumer. It posts each message, with no key.
func consume() {
	ctx := context.Background()
	client, err := queue.Connect(ctx)
	for err == nil {
		var delivery queue.Delivery
		if delivery, err = client.Receive(ctx); err == nil {
			_, err = http.Post(os.Getenv("EFFECT_URL"), "", bytes.NewReader(delivery.Body)) //nolint:bodyclose // It posts only a few.
		}
		if err == nil {
			err = delivery.Ack(ctx)
		}
	}
	log.Fatal(err)
}
