package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/process"
	"github.com/oncecheck/oncecheck/internal/subject"
	"github.com/oncecheck/oncecheck/nemesis"
)

// callTimeout bounds each of our own calls to a server, which no fault touches.
const callTimeout = time.Minute

// stage is the world of one case: its queue, its database, the proxies to them
// and the consumer's instances. One goroutine directs it.
type stage struct {
	*Run
	// number is the case's, or 0 for the canary, which is not recorded.
	number int
	name   string
	dir    string

	broker        adapters.Endpoint
	queue, output adapters.Queue
	admin         adapters.Admin
	producer      adapters.Producer
	network       *nemesis.Network
	sink          subject.Sink
	database      subject.Database
	observers     []*observer
	instances     []*instance
	cleanups      []func() error
	// brokerVariables names those that lead to the queue.
	brokerVariables string
	// mayLengthenLease says that a slow canary should get a longer lease.
	mayLengthenLease bool
	// hits counts the faults that touched something.
	hits int
	// stirred has a value when the consumer has done something.
	stirred chan struct{}

	// mu guards what the taps share with the director, and the messages' fields.
	mu       sync.Mutex
	events   []history.Event
	messages []*message
	named    map[string]*message
	traffic
}

// newStage builds a stage with no instance yet. Close it even after an error.
func (r *Run) newStage(ctx context.Context, number int, name string) (*stage, error) {
	s := &stage{Run: r, number: number, name: name, named: map[string]*message{}, stirred: make(chan struct{}, 1)}
	s.network = nemesis.NewNetwork(*r.Seed)
	ctx, cancel := context.WithTimeout(ctx, callTimeout+r.Sweep.Start)
	defer cancel()
	for _, step := range []func(context.Context) error{s.makeFolder, s.makeQueues, s.makeDatabase, s.makeObservers} {
		if err := step(ctx); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (s *stage) onClose(step func() error) { s.cleanups = append(s.cleanups, step) }

// stopConsumer ends every instance and its connections.
func (s *stage) stopConsumer() {
	s.disarm()
	for _, i := range s.instances {
		i.Stop()
	}
	s.network.Close()
	s.sink.Close()
}

func (s *stage) close() {
	s.stopConsumer()
	s.keepOutput()
	for _, step := range slices.Backward(s.cleanups) {
		if err := step(); err != nil {
			s.note(fmt.Sprintf("Could not clean up after a case: %v.", err))
		}
	}
}

func (s *stage) makeFolder(context.Context) (err error) {
	if s.dir, err = process.NewFolder(); err == nil {
		s.onClose(func() error { return process.RemoveFolder(s.dir) })
	}
	return err
}

func (s *stage) makeQueues(ctx context.Context) (err error) {
	server := s.server
	if server == nil {
		if server, err = s.Host.Start(ctx, string(s.folder)); err != nil {
			return err
		}
		s.onClose(server.Stop)
		s.served(server.Info())
	}
	s.broker = server.Nodes()[0].Endpoint()
	name := fmt.Sprintf("oncecheck-%s-%d", s.id, s.lastStage.Add(1))
	if s.queue, _, err = s.resolveQueue("queue", s.Queue, name); err != nil {
		return err
	}
	if s.admin, err = s.create(ctx, s.queue); err != nil {
		return err
	}
	if s.producer, err = s.adapter.Producer(ctx, s.broker, s.queue); err != nil {
		return err
	}
	s.onClose(func() error { _ = s.producer.Close(); return nil }) // Every send has had its answer.
	if !s.hasOutput() {
		return nil
	}
	if s.output, _, err = s.resolveQueue("output", s.Output, name+"-out"); err == nil {
		_, err = s.create(ctx, s.output)
	}
	return err
}

// create makes a queue that lasts as long as the stage.
func (s *stage) create(ctx context.Context, queue adapters.Queue) (adapters.Admin, error) {
	admin, err := s.adapter.Admin(ctx, s.broker, queue)
	if err != nil {
		return nil, err
	}
	s.onClose(func() error { _ = admin.Close(); return nil })
	err = admin.Create(ctx)
	if errors.Is(err, adapters.ErrQueueExists) {
		return nil, s.errorf("queue.name", "%v; a test uses only queues that it makes itself, since it doubles and drains messages", err)
	}
	// A creation that failed may have got part of the way.
	s.onClose(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
		defer cancel()
		return admin.Delete(ctx)
	})
	return admin, err
}

func (s *stage) makeDatabase(ctx context.Context) (err error) {
	if s.newDatabase == nil {
		return nil
	}
	if s.database, err = s.newDatabase(ctx, s.dir); err != nil {
		return s.blameSchema(err)
	}
	s.onClose(s.database.Close)
	return nil
}

func (r *Run) blameSchema(err error) error {
	if errors.As(err, new(*subject.SchemaError)) {
		return r.errorf("database.schema", "%v", err)
	}
	return err
}

// setUp runs the user's set-up commands, with no proxy in their way.
func (s *stage) setUp(ctx context.Context) error {
	for i, line := range s.Setup {
		program, err := s.helper(ctx, line)
		if err != nil {
			return err
		}
		var output subject.Output
		if err = s.runSetup(ctx, program, &output); err != nil {
			return &BrokenLink{fmt.Sprintf("The set-up command %d of %d failed: %v.", i+1, len(s.Setup), err), subject.LastLines(s.secrets.Hide(output.String()))}
		}
	}
	return nil
}

func (s *stage) runSetup(ctx context.Context, program subject.Program, output *subject.Output) error {
	select {
	case s.turns <- struct{}{}:
		defer func() { <-s.turns }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.Sweep.Start, fmt.Errorf("it did not end within %v (sweep.start)", s.Sweep.Start))
	defer cancel()
	stop, err := program.RunSetup(ctx, output)
	s.onClose(func() error { stop(); return nil })
	return err
}

func (s *stage) record(e history.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recordLocked(e)
}

func (s *stage) recordLocked(e history.Event) {
	if s.number == 0 {
		return
	}
	e.Case, e.Error = s.number, s.secrets.Hide(e.Error)
	e.Time = s.recorder.Record(e)
	s.events = append(s.events, e)
}

// during records an operation that spans a call.
func (s *stage) during(op history.Op, do func(end *history.Event) error) error {
	s.record(history.Event{Op: op, Phase: history.Start})
	end := history.Event{Op: op, Phase: history.OK}
	err := do(&end)
	if err != nil {
		end.Phase, end.Error = history.Fail, err.Error()
	}
	s.record(end)
	return err
}

// printed returns what the instances have printed, without secrets.
func (s *stage) printed() string {
	var all strings.Builder
	for _, i := range s.instances {
		if text := i.Output.String(); text != "" {
			if len(s.instances) > 1 {
				fmt.Fprintf(&all, "[oncecheck: the output of %s]\n", i.Name)
			}
			all.WriteString(strings.TrimSuffix(text, "\n") + "\n")
		}
	}
	return s.secrets.Hide(all.String())
}

func (s *stage) keepOutput() {
	if text := s.printed(); text != "" {
		if err := s.folder.PutLog(s.name, text); err != nil {
			s.note(fmt.Sprintf("Could not keep the consumer's output: %v.", err))
		}
	}
}
