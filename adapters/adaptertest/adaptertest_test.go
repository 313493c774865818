package adaptertest

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/sqs"
	"github.com/oncecheck/oncecheck/history"
	"github.com/oncecheck/oncecheck/internal/servers"
	"github.com/oncecheck/oncecheck/internal/services/servicestest"
)

type (
	sendFunc    = func(context.Context, adapters.Producer, []adapters.Message) []error
	receiveFunc = func(context.Context, adapters.Consumer, int, time.Duration) ([]adapters.Delivery, error)
	settleFunc  = func(adapters.Consumer, context.Context, []adapters.Delivery) []error
)

// flawed is the SQS adapter with a planted bug.
type flawed struct {
	sqs.Adapter
	adapters.Connector
	claim       func(*history.Contract)
	redirect    func(*adapters.Endpoint)
	send        sendFunc
	receive     receiveFunc
	ack, extend settleFunc
}

func TestChecksCatchPlantedBugs(t *testing.T) {
	doNothing := func(_ adapters.Consumer, _ context.Context, batch []adapters.Delivery) []error {
		return make([]error, len(batch))
	}
	mapErrors := func(change func(error) error) sendFunc {
		return func(ctx context.Context, p adapters.Producer, batch []adapters.Message) []error {
			results := p.Send(ctx, batch)
			if results[0] != nil {
				return adapters.ForAll(len(batch), change(results[0]))
			}
			return results
		}
	}
	tests := []struct {
		bug, check, symptom string
		queue               adapters.Settings
		adapter             flawed
	}{
		{bug: "ignores deadlines", check: "black-hole", symptom: "outlived its deadline", adapter: flawed{
			send: func(ctx context.Context, p adapters.Producer, batch []adapters.Message) []error {
				return p.Send(context.WithoutCancel(ctx), batch)
			},
		}},
		{bug: "retries", check: "dropped-reply", symptom: "the outcome is ok", adapter: flawed{
			send: func(ctx context.Context, p adapters.Producer, batch []adapters.Message) []error {
				if results := p.Send(ctx, batch); results[0] == nil {
					return results
				}
				return p.Send(ctx, batch)
			},
		}},
		{bug: "is always sure", check: "dropped-reply", symptom: "the outcome is fail", adapter: flawed{send: mapErrors(adapters.Definite)}},
		{bug: "is never sure", check: "dead-port", symptom: "the outcome is unknown", adapter: flawed{
			send: mapErrors(func(err error) error { return errors.New(err.Error()) }),
		}},
		{bug: "reverses batches", check: "order", symptom: "out of order", queue: adapters.Settings{adapters.Type: "fifo"}, adapter: flawed{
			send: func(ctx context.Context, p adapters.Producer, batch []adapters.Message) []error {
				batch = slices.Clone(batch)
				slices.Reverse(batch)
				return p.Send(ctx, batch)
			},
		}},
		{bug: "hides errors", check: "lost-connection", symptom: "gave no error", adapter: flawed{
			receive: func(ctx context.Context, c adapters.Consumer, limit int, wait time.Duration) ([]adapters.Delivery, error) {
				deliveries, _ := c.Receive(ctx, limit, wait)
				return deliveries, nil
			},
		}},
		{bug: "ignores the limit", check: "batches", symptom: "over the limit", adapter: flawed{
			receive: func(ctx context.Context, c adapters.Consumer, _ int, wait time.Duration) ([]adapters.Delivery, error) {
				return c.Receive(ctx, 10, wait)
			},
		}},
		{bug: "forgets acks", check: "ack-outlasts-lease", symptom: "unexpected delivery", adapter: flawed{ack: doNothing}},
		{
			bug: "releases for extending", check: "extension", symptom: "too early",
			queue: adapters.Settings{adapters.Lease: 9 * time.Second}, adapter: flawed{extend: adapters.Consumer.Release},
		},
		{bug: "overstates the lease", check: "lease-expiry", symptom: "too early", adapter: flawed{
			claim: func(c *history.Contract) { c.Lease = time.Hour },
		}},
		{bug: "claims deduplication", check: "resend", symptom: "unexpected delivery", adapter: flawed{
			claim: func(c *history.Contract) { c.DeduplicationWindow = time.Hour },
		}},
		{bug: "verifies the wrong name", check: "tls", symptom: "another name", adapter: flawed{
			redirect: func(at *adapters.Endpoint) { at.URL = &url.URL{Scheme: at.URL.Scheme, Host: serverName} },
		}},
	}

	at := servicestest.Start(t, servers.Spec{Service: "sqs", Runtime: servers.Builtin}).Nodes()[0].Endpoint()
	var running sync.WaitGroup
	for _, tt := range tests {
		running.Go(func() {
			t.Run(tt.bug, func(t *testing.T) {
				c := checks()[slices.IndexFunc(checks(), func(c check) bool { return c.name == tt.check })]
				f, err := Suite{Adapter: tt.adapter, Endpoint: at}.newFixture(c, tt.queue)
				if f.t = t; err != nil {
					t.Fatal(err)
				}
				if err := f.run(c.run); err == nil || !strings.Contains(err.Error(), tt.symptom) {
					t.Errorf("%s gives %v, want %q", tt.check, err, tt.symptom)
				}
			})
		})
	}
	running.Wait()
}

func TestDeviationExcusesOnlyItsSymptom(t *testing.T) {
	known := Deviation{Symptom: "came back", Reason: "it forgets"}
	tests := []struct {
		deviation Deviation
		failure   error
		excused   bool
	}{
		{known, errors.New("the message came back"), true},
		{known, errors.New("connection refused"), false},
		{known, nil, false},
		{Deviation{Symptom: "came back"}, errors.New("the message came back"), false},
		{Deviation{Reason: "it forgets"}, errors.New("the message came back"), false},
	}
	for _, tt := range tests {
		if err := tt.deviation.expect(tt.failure); (err == nil) != tt.excused {
			t.Errorf("%+v, on the failure %v, gives %v", tt.deviation, tt.failure, err)
		}
	}
}

func (a flawed) Resolve(name string, settings adapters.Settings) (adapters.Queue, error) {
	q, err := a.Adapter.Resolve(name, settings)
	if a.claim != nil {
		a.claim(&q.Contract)
	}
	a.Connector = q.Connector
	q.Connector = a
	return q, err
}

func (a flawed) Producer(ctx context.Context, at adapters.Endpoint) (adapters.Producer, error) {
	if a.redirect != nil {
		a.redirect(&at)
	}
	p, err := a.Connector.Producer(ctx, at)
	if err != nil || a.send == nil {
		return p, err
	}
	return flawedProducer{p, a.send}, nil
}

type flawedProducer struct {
	adapters.Producer
	send sendFunc
}

func (p flawedProducer) Send(ctx context.Context, batch []adapters.Message) []error {
	return p.send(ctx, p.Producer, batch)
}

func (a flawed) Consumer(ctx context.Context, at adapters.Endpoint, from adapters.Source) (adapters.Consumer, error) {
	c, err := a.Connector.Consumer(ctx, at, from)
	return flawedConsumer{c, a}, err
}

type flawedConsumer struct {
	adapters.Consumer
	bug flawed
}

func (c flawedConsumer) Receive(ctx context.Context, limit int, wait time.Duration) ([]adapters.Delivery, error) {
	if c.bug.receive != nil {
		return c.bug.receive(ctx, c.Consumer, limit, wait)
	}
	return c.Consumer.Receive(ctx, limit, wait)
}

func (c flawedConsumer) Ack(ctx context.Context, batch []adapters.Delivery) []error {
	if c.bug.ack != nil {
		return c.bug.ack(c.Consumer, ctx, batch)
	}
	return c.Consumer.Ack(ctx, batch)
}

func (c flawedConsumer) Extend(ctx context.Context, batch []adapters.Delivery) []error {
	if c.bug.extend != nil {
		return c.bug.extend(c.Consumer, ctx, batch)
	}
	return c.Consumer.(adapters.Extender).Extend(ctx, batch)
}
