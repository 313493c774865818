// Command consumers runs one of several ways to handle a payment message, most of
// them wrong. ../README.md says which fault exposes each.
package main

import (
	"context"
	"encoding/json"
	"log"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/oncecheck/oncecheck/examples/consumers/queue"
)

// payment is a message.
type payment struct {
	ID       string `json:"id"`
	Customer string `json:"customer"`
	Amount   int    `json:"amount"`

	queue.Delivery `json:"-"`
}

// service is what a handler works with.
type service struct {
	db    *pgx.Conn
	queue queue.Client
	// seen is the memory of the memory pattern.
	seen map[string]bool
}

// handler processes a payment, and acknowledges it.
type handler func(*service, context.Context, payment) error

var patterns = map[string]handler{
	"no-deduplication": (*service).noDeduplication,
	"ack-first":        (*service).ackFirst,
	"memory":           (*service).memory,
	"check-then-act":   (*service).checkThenAct,
	"mark-first":       (*service).markFirst,
	"mark-last":        (*service).markLast,
	"broker-id":        (*service).brokerID,
	"short-memory":     (*service).shortMemory,
	"content":          (*service).content,
	"inbox":            (*service).inbox,

	"commit-then-publish": (*service).commitThenPublish,
	"publish-then-commit": (*service).publishThenCommit,
	"outbox":              (*service).outbox,

	"http":            (*service).call,
	"http-idempotent": (*service).idempotentCall,
}

func main() {
	if len(os.Args) != 2 || patterns[os.Args[1]] == nil {
		log.Fatalf("usage: consumers PATTERN, one of %v", slices.Sorted(maps.Keys(patterns)))
	}
	// After any error the program ends, and counts on being started again.
	log.Fatal(consume(context.Background(), os.Args[1]))
}

func consume(ctx context.Context, pattern string) (err error) {
	s := &service{seen: map[string]bool{}}
	if url := os.Getenv("DATABASE_URL"); url != "" {
		if s.db, err = pgx.Connect(ctx, url); err != nil {
			return err
		}
	}
	if s.queue, err = queue.Connect(ctx); err != nil {
		return err
	}
	for {
		var p payment
		if p.Delivery, err = s.queue.Receive(ctx); err != nil {
			return err
		}
		if err := json.Unmarshal(p.Body, &p); err != nil {
			return err
		}
		if err := s.handle(ctx, patterns[pattern], p); err != nil {
			return err
		}
	}
}

func (s *service) handle(ctx context.Context, pattern handler, p payment) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	return pattern(s, ctx, p)
}
