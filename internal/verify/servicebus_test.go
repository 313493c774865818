package verify_test

import (
	"context"
	"log"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/oncecheck/oncecheck/internal/services/servicestest"
	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/simulator/servicebusapi"
	"github.com/oncecheck/oncecheck/internal/verify"
)

// The Service Bus consumer forwards each message, which is correct if the readers
// of its output go by the id.
const (
	byID      = "effects: {output: true, key: id}\n"
	everyCopy = "effects: {output: true}\n"
	sessions  = "queue: {type: sessions}\n"
)

func succeed[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

type serviceBusReceiver interface {
	ReceiveMessages(context.Context, int, *azservicebus.ReceiveMessagesOptions) ([]*azservicebus.ReceivedMessage, error)
	CompleteMessage(context.Context, *azservicebus.ReceivedMessage, *azservicebus.CompleteMessageOptions) error
	Close(context.Context) error
}

func (c consumer) runOnServiceBus() {
	ctx, queue := context.Background(), os.Getenv("QUEUE_NAME")
	options := &azservicebus.ClientOptions{RetryOptions: azservicebus.RetryOptions{MaxRetries: -1}}
	client := succeed(azservicebus.NewClientFromConnectionString(os.Getenv("SERVICEBUS_CONNECTION_STRING"), options))
	output := succeed(client.NewSender(os.Getenv("OUTPUT_QUEUE_NAME"), nil))
	forward := func(receiver serviceBusReceiver, wait time.Duration) {
		for {
			waiting, cancel := context.WithTimeout(ctx, wait)
			batch, _ := receiver.ReceiveMessages(waiting, 1, nil)
			if cancel(); len(batch) == 0 {
				succeed(0, receiver.Close(ctx))
				return
			}
			if c.has("slow") {
				time.Sleep(3 * time.Second)
			}
			// Whatever its options say, the SDK retries a completion on a lost connection for most of a minute.
			working, cancel := context.WithTimeout(ctx, 10*time.Second)
			succeed(0, output.SendMessage(working, &azservicebus.Message{Body: batch[0].Body}, nil))
			succeed(0, receiver.CompleteMessage(working, batch[0], nil))
			cancel()
		}
	}
	for c.has("sessions") {
		forward(succeed(client.AcceptNextSessionForQueue(ctx, queue, nil)), 500*time.Millisecond)
	}
	forward(succeed(client.NewReceiverForQueue(queue, nil)), time.Hour)
	os.Exit(1)
}

func onServiceBus(t *testing.T, habits, text string) verify.Spec {
	t.Helper()
	spec := specFor(t, habits, text)
	spec.Broker = "servicebus"
	return spec
}

func TestServiceBusCountsThatAreStaleOrAbsent(t *testing.T) {
	t.Parallel()
	type row struct {
		stale                     bool
		habits, file, cases, want string
	}
	sideBySide(t, 6, map[string]row{
		"stale":              {true, "", byID, "twin kill@before-ack", "pass"},
		"stale, sessions":    {true, "sessions", byID + sessions, "twin kill@before-ack", "pass"},
		"stale, broken":      {true, "", everyCopy, "kill@before-ack", repeated},
		"emulator":           {false, "", byID, "twin kill@before-ack", "pass"},
		"emulator, sessions": {false, "sessions", byID + sessions, "twin kill@before-ack", "pass"},
		"emulator, broken":   {false, "", everyCopy, "kill@before-ack", repeated},
	}, func(t *testing.T, r row) {
		var behaviour []servicebusapi.Option
		if !r.stale {
			behaviour = append(behaviour, servicebusapi.AsEmulator())
		}
		mock := servicestest.MockServiceBus(t, simulator.Options{StaleCounts: r.stale}, behaviour...)
		expect(t, execute(t, onServiceBus(t, r.habits, r.file), atEndpoint(mock.Endpoint, strings.Fields(r.cases)...)), r.want)
	})
}
