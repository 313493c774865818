package servicebusapi

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"

	"github.com/oncecheck/oncecheck/internal/amqp10"
)

func TestTheEmulatorsLimitsOnQueues(t *testing.T) {
	r := newRig(t, Settings{LockDuration: "PT5S", MaxDeliveryCount: 10}, AsEmulator())
	r.expectError(CreateQueue(r.broker, "a", Settings{LockDuration: "PT4S"}, AsEmulator()), "LockDuration must be from 5s")
	client := r.admin()
	_, err := client.CreateQueue(r.ctx, "a", &admin.CreateQueueOptions{Properties: &admin.QueueProperties{MaxDeliveryCount: new(int32(11))}})
	r.expectError(err, "MaxDeliveryCount must be from 1 to 10")
	must(client.CreateQueue(r.ctx, "a", nil))

	// Only a peek shows what is there.
	r.fill(1, 1)
	_, err = client.GetQueueRuntimeProperties(r.ctx, "q", nil)
	r.expectError(err, "CountDetails")
	if n := len(must(r.receiver(azservicebus.ReceiverOptions{}).PeekMessages(r.ctx, 10, nil))); n != 1 {
		t.Errorf("peeked at %d messages, want 1", n)
	}
}

func TestTheEmulatorTakesTenConnections(t *testing.T) {
	r := newRig(t, Settings{}, AsEmulator())
	var last *peer
	for range 10 {
		last = r.dial(amqp10.Open{}, window)
	}
	refused := must(azservicebus.NewClientFromConnectionString(r.connectionString(),
		&azservicebus.ClientOptions{RetryOptions: azservicebus.RetryOptions{MaxRetries: -1}}))
	r.expectError(must(refused.NewSender("q", nil)).SendMessage(r.ctx, text("a"), nil), "ConnectionsQuotaExceeded")
	_ = refused.Close(r.ctx) // it may repeat the refusal

	last.say(new(amqp10.Close))
	await[*amqp10.Close](last)
	r.ok(r.send(text("a")))
}

func TestManagementCanShareThePort(t *testing.T) {
	r := newRig(t, Settings{}, WithManagement())
	r.ok(r.send(text("a")))
	// The connection stays open, and must not hold up the server's Close.
	reply, err := (&http.Client{Transport: new(http.Transport)}).Get("http://" + r.addr + "/q")
	r.ok(err)
	defer reply.Body.Close()
	if body := string(must(io.ReadAll(reply.Body))); !strings.Contains(body, "<MessageCount>1<") {
		t.Errorf("the queue is described as %s", body)
	}
}
