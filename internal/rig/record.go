package rig

import (
	"context"
	"fmt"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

// Recorder takes events, and returns the time that it gave them.
type Recorder interface {
	Record(events ...history.Event) time.Duration
}

// Record writes the history of what drive does, and ends it with drive's error.
// The context of drive ends if the history cannot be written.
func Record(ctx context.Context, file string, header history.Header, drive func(context.Context, *history.Recorder) error) error {
	header.Started = time.Now().UTC()
	recorder, err := history.Create(file, header)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-recorder.Failed():
			cancel()
		case <-ctx.Done():
		}
	}()
	end := history.Event{Op: history.End, Phase: history.OK}
	if err := drive(ctx, recorder); err != nil {
		end.Phase, end.Error = history.Fail, err.Error()
	}
	recorder.Record(end)
	if err := recorder.Close(); err != nil {
		return fmt.Errorf("write the history: %w", err)
	}
	return nil
}

// Span records an operation around a call, which may add to its last event.
func Span(recorder Recorder, operation history.Event, do func(end *history.Event) error) error {
	operation.Phase = history.Start
	recorder.Record(operation)
	operation.Phase = history.OK
	err := do(&operation)
	if err != nil {
		operation.Phase, operation.Error = history.Unknown, err.Error()
	}
	recorder.Record(operation)
	return err
}

// Destinations describes, for a history's header, where a queue's messages are owed.
func Destinations(queue adapters.Queue) (destinations []history.Destination) {
	for _, d := range queue.Destinations() {
		destinations = append(destinations, history.Destination{Name: d.Subscription, Contract: d.Contract})
	}
	return destinations
}
