//go:build integration && unix

package bench_test

import (
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"golang.org/x/sync/errgroup"
)

func withServiceBus(ctx context.Context, env map[string]string, work func(*azservicebus.Client) error) error {
	client, err := azservicebus.NewClientFromConnectionString(env["SERVICEBUS_CONNECTION_STRING"], nil)
	if err != nil {
		return err
	}
	defer client.Close(context.WithoutCancel(ctx))
	return work(client)
}

func serviceBusProducer(ctx context.Context, r *race, env map[string]string) error {
	return withServiceBus(ctx, env, func(client *azservicebus.Client) error {
		sender, err := client.NewSender(r.Settings.Name, nil)
		if err != nil {
			return err
		}
		if _, err := sender.NewMessageBatch(ctx, nil); err != nil { // attaches the link
			return err
		}
		for r.begin(); r.sending(); {
			batch, err := sender.NewMessageBatch(ctx, nil)
			for i := 0; i < r.Producers.Batch && err == nil; i++ {
				err = batch.AddMessage(&azservicebus.Message{Body: r.body}, nil)
			}
			if err != nil {
				return err
			}
			if err := sender.SendMessageBatch(ctx, batch, nil); err != nil {
				return err
			}
			r.sent.Add(int64(batch.NumMessages()))
		}
		return nil
	})
}

// serviceBusConsumer has all the completions of a batch in flight at once.
func serviceBusConsumer(ctx context.Context, r *race, env map[string]string) error {
	return withServiceBus(ctx, env, func(client *azservicebus.Client) error {
		receiver, err := client.NewReceiverForQueue(r.Settings.Name, nil)
		if err != nil {
			return err
		}
		if _, err := receiver.PeekMessages(ctx, 1, nil); err != nil { // attaches the link
			return err
		}
		for r.begin(); ; {
			messages, err := receiver.ReceiveMessages(ctx, r.Consumers.Batch, &azservicebus.ReceiveMessagesOptions{TimeAfterFirstMessage: 2 * time.Millisecond})
			if err != nil {
				return err
			}
			var completions errgroup.Group
			for _, m := range messages {
				completions.Go(func() error { return receiver.CompleteMessage(ctx, m, nil) })
			}
			if err := completions.Wait(); err != nil {
				return err
			}
			r.acked.Add(int64(len(messages)))
		}
	})
}
