package pgqueue

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/postgres"
	"github.com/oncecheck/oncecheck/nemesis/wire"
)

// Coordinator commits a receive together with transactions on other servers, by
// two-phase commit with presumed abort. All that it knows of earlier
// transactions is in its log, so a new one can take up after one that crashed.
//
// The log holds one record, the last transaction that was decided. That is
// enough, because no transaction begins until the one before it has been
// committed everywhere, or else [Coordinator.Recover] has succeeded on every
// participant.
type Coordinator struct{ log *os.File }

// NewCoordinator opens the log, or begins one.
func NewCoordinator(logFile string) (*Coordinator, error) {
	log, err := os.OpenFile(logFile, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("open the coordinator's log: %w", err)
	}
	// A new file's name is durable once its folder is. Not every system can sync one.
	if folder, err := os.Open(filepath.Dir(logFile)); err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
	return &Coordinator{log}, nil
}

// Close closes the log.
func (c *Coordinator) Close() error { return c.log.Close() }

// branch is how a participant knows its part of a transaction.
func branch(participant *postgres.Conn, transaction string) string {
	return participant.Name() + " " + transaction
}

// Commit removes a delivery from a [Transactional] queue and commits the
// transactions that are open on the others, all or none. Every connection must
// have been through Recover. After an error, close them and recover on new ones.
func (c *Coordinator) Commit(ctx context.Context, d adapters.Delivery, others ...*postgres.Conn) error {
	queue, err := claim(d)
	if err != nil {
		return err
	}
	participants, transaction := append([]*postgres.Conn{queue}, others...), rand.Text()
	if slices.ContainsFunc(participants, func(p *postgres.Conn) bool { return p.Name() == "" }) {
		return adapters.Definite(errors.New("a participant has not been recovered, so it could not be found again"))
	}
	everywhere := func(statement string) error {
		var group errgroup.Group
		for _, p := range participants {
			group.Go(func() error {
				_, err := p.Run(ctx, statement+postgres.Literal(branch(p, transaction)))
				return err
			})
		}
		return group.Wait()
	}

	if err := cmp.Or(everywhere(wire.PostgresAck+"PREPARE TRANSACTION "), context.Cause(ctx)); err != nil {
		return adapters.Definite(fmt.Errorf("prepare: %w", err))
	}
	// From here on no error is definite, so none is wrapped: once the decision
	// is in the log, recovery carries it out.
	if err := c.decide(transaction); err != nil {
		return errors.New("log the decision: " + err.Error())
	}
	if err := everywhere("COMMIT PREPARED "); err != nil {
		return errors.New("commit what was prepared: " + err.Error())
	}
	return nil
}

// decide overwrites the record. A torn one names no transaction, which is right:
// the old one is finished, and nobody has been told of the new.
func (c *Coordinator) decide(transaction string) error {
	if _, err := c.log.WriteAt([]byte(transaction), 0); err != nil {
		return err
	}
	return c.log.Sync()
}

// decided returns the record, once it is sure to survive a crash.
func (c *Coordinator) decided() (string, error) {
	record, err := io.ReadAll(io.NewSectionReader(c.log, 0, 1<<10))
	return string(record), errors.Join(err, c.log.Sync())
}

// Resolution is what recovery did with a transaction that was in doubt.
type Resolution struct {
	// Branch is its id on the participant.
	Branch    string
	Committed bool
}

// Recover makes a new connection the coordinator's only one to a participant,
// and ends the transactions that earlier ones left in doubt there. The name is
// the same each time, and unique to the coordinator and the participant. It may
// be called for several participants at once.
func (c *Coordinator) Recover(ctx context.Context, participant *postgres.Conn, name string) ([]Resolution, error) {
	// This comes first, or a PREPARE that was held up could arrive after the search.
	if err := participant.TakeOver(ctx, name); err != nil {
		return nil, err
	}
	inDoubt, err := participant.Run(ctx, "SELECT gid FROM pg_prepared_xacts WHERE database = current_database() AND starts_with(gid, "+
		postgres.Literal(branch(participant, ""))+")")
	if err != nil || len(inDoubt) == 0 {
		return nil, err
	}
	decided, err := c.decided()
	if err != nil {
		return nil, fmt.Errorf("read the coordinator's log: %w", err)
	}
	var resolved []Resolution
	for _, row := range inDoubt {
		r, statement := Resolution{Branch: row[0]}, "ROLLBACK PREPARED "
		if r.Committed = strings.TrimPrefix(r.Branch, branch(participant, "")) == decided; r.Committed {
			statement = "COMMIT PREPARED "
		}
		if _, err := participant.Run(ctx, statement+postgres.Literal(r.Branch)); err != nil {
			return resolved, err
		}
		resolved = append(resolved, r)
	}
	return resolved, nil
}
