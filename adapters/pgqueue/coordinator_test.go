//go:build integration

package pgqueue_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/pgqueue"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/postgres"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/nemesis"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// TestRecovery stops a commit at each of its steps, and has another coordinator
// take up its log. The message must be gone just if the row is there.
func TestRecovery(t *testing.T) {
	t.Parallel()
	at := start(t, servers.Native)
	for name, c := range map[string]struct {
		// The coordinator dies as this would reach the database, or come from it.
		point wire.Point
		// late lets it arrive after the recovery.
		late, loseLog bool
		outcome       history.Phase
		// want is the messages and the rows that are left.
		want string
	}{
		"no fault":                        {outcome: history.OK, want: "0 1"},
		"before the prepare":              {point: "PREPARE", outcome: history.Fail, want: "1 0"},
		"a prepare that arrives too late": {point: "PREPARE", late: true, outcome: history.Fail, want: "1 0"},
		"between the phases":              {point: "PREPARE reply", outcome: history.Fail, want: "1 0"},
		"before the commit":               {point: "COMMIT", outcome: history.Unknown, want: "0 1"},
		"after the commit":                {point: "COMMIT reply", outcome: history.Unknown, want: "0 1"},
		"a planted bug, the log is lost":  {point: "COMMIT", loseLog: true, outcome: history.Unknown, want: "0 0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBank(t, at, name)
			ctx, crash := context.WithCancel(t.Context())
			defer crash()
			recovered, passed := make(chan struct{}), make(chan struct{})
			network := nemesis.NewNetwork(1)
			defer network.Close()
			proxy := must(network.RouteTapped("db", at.Dial, phases, func(unit *nemesis.Crossing) {
				if unit.Point != c.point {
					return
				}
				defer close(passed)
				if strings.HasPrefix(string(c.point), "COMMIT") {
					b.await("SELECT count(*) = 0 FROM " + b.messages)
				}
				if crash(); c.late {
					<-recovered
				} else {
					unit.Cut()
				}
			}))

			coordinator, consumer, db := b.open(at.Through(proxy))
			held := must(consumer.Receive(ctx, 1, time.Minute))
			must(db.Run(ctx, "BEGIN; INSERT INTO "+b.rows+" DEFAULT VALUES"))
			if err := coordinator.Commit(ctx, held[0], db); adapters.OutcomeOf(err) != c.outcome {
				t.Errorf("Commit gives %v, want the outcome %s", err, c.outcome)
			}
			if c.loseLog {
				must(0, os.Remove(b.log))
			}
			b.open(at)
			if close(recovered); c.point != "" {
				<-passed
			}

			mine := postgres.Literal(name + " ")
			if left := b.ask("SELECT count(*) FROM pg_stat_activity WHERE starts_with(application_name, " + mine + ")"); left != "2" {
				t.Errorf("%s connections are left, want only the two new ones", left)
			}
			if left := b.ask("SELECT count(*) FROM pg_prepared_xacts WHERE starts_with(gid, " + mine + ")"); left != "0" {
				t.Errorf("%s transactions are still in doubt", left)
			}
			if got := b.ask("SELECT (SELECT count(*) FROM " + b.messages + ") || ' ' || count(*) FROM " + b.rows); got != c.want {
				t.Errorf("the messages and rows number %s, want %s", got, c.want)
			}
		})
	}
}

// phases names each round trip of a two-phase commit by its first word.
func phases() wire.Session {
	return wire.NewPostgresSession(func(statement string) (points [2]wire.Point) {
		for _, word := range []wire.Point{"COMMIT", "PREPARE"} {
			if strings.HasPrefix(strings.TrimPrefix(statement, wire.PostgresAck), string(word)) {
				return [2]wire.Point{word, word + " reply"}
			}
		}
		return points
	})
}

// bank is a queue with one message, and a table for its effect.
type bank struct {
	t                   *testing.T
	at                  adapters.Endpoint
	queue               adapters.Queue
	log, messages, rows string
}

func newBank(t *testing.T, at adapters.Endpoint, name string) bank {
	b := bank{t: t, at: at, log: filepath.Join(t.TempDir(), "log"), messages: postgres.Identifier(name), rows: postgres.Identifier(name + " rows")}
	b.queue, _ = pgqueue.Adapter{}.Resolve(name, nil)
	admin, producer := must(b.queue.Admin(t.Context(), at)), must(b.queue.Producer(t.Context(), at))
	must(0, errors.Join(admin.Create(t.Context()), producer.Send(t.Context(), []adapters.Message{{Body: []byte("m")}})[0], admin.Close(), producer.Close()))
	b.ask("CREATE TABLE " + b.rows + " ()")
	return b
}

// open begins a coordinator's life, which lasts until the test ends.
func (b bank) open(database adapters.Endpoint) (*pgqueue.Coordinator, adapters.Consumer, *postgres.Conn) {
	ctx := b.t.Context()
	coordinator, db := must(pgqueue.NewCoordinator(b.log)), must(postgres.Connect(ctx, database))
	consumer := must(b.queue.Consumer(ctx, b.at, adapters.MainQueue))
	b.t.Cleanup(func() { _ = errors.Join(coordinator.Close(), db.Close(), consumer.Close()) })
	must(coordinator.Recover(ctx, pgqueue.ConnOf(consumer), b.queue.Name+" queue"))
	must(coordinator.Recover(ctx, db, b.queue.Name+" db"))
	return coordinator, consumer, db
}

func (b bank) ask(sql string) string {
	conn := must(postgres.Connect(b.t.Context(), b.at))
	defer conn.Close()
	return must(conn.Run(b.t.Context(), sql)).Value()
}

func (b bank) await(condition string) {
	for b.ask(condition) != "t" {
		time.Sleep(10 * time.Millisecond)
	}
}

func TestLateAcknowledgementIsRefused(t *testing.T) {
	t.Parallel()
	b := newBank(t, start(t, servers.Native), "late")
	b.queue = must(pgqueue.Adapter{}.Resolve("late", adapters.Settings{adapters.Type: pgqueue.Leased, adapters.Lease: 100 * time.Millisecond}))
	consumer := must(b.queue.Consumer(t.Context(), b.at, adapters.MainQueue))
	defer consumer.Close()
	first := must(consumer.Receive(t.Context(), 1, time.Minute))
	must(consumer.Receive(t.Context(), 1, time.Minute))
	if err := consumer.Ack(t.Context(), first)[0]; adapters.OutcomeOf(err) != history.Fail || b.ask("SELECT count(*) FROM late") != "1" {
		t.Errorf("an ack after the lease gives %v, want a refusal that leaves the message", err)
	}
}
