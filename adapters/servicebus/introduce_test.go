package servicebus_test

import (
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/servicebus"
)

// A program that knows only its environment finds all that a template can hold.
func TestForeignConsumer(t *testing.T) {
	r := newRig(t, adapters.Settings{})
	var err error
	r.queue, err = servicebus.Adapter{}.Resolve("Shop/Orders.v2", nil)
	r.ok(err)
	r.ok(r.admin(r.at).Create(r.ctx))
	r.send([]adapters.Message{{ID: "7", Body: []byte("größe\n"), Headers: map[string]string{"task": "add"}, ContentType: "text/plain", RoutingKey: "paid"}})

	intro, err := r.queue.Connector.(adapters.Introducer).Introduce(r.ctx, r.at)
	r.ok(err)
	client, err := azservicebus.NewClientFromConnectionString(intro.Env["SERVICEBUS_CONNECTION_STRING"], nil)
	r.ok(err)
	defer client.Close(r.ctx)
	receiver, err := client.NewReceiverForQueue(intro.Env[intro.QueueVariable], nil)
	r.ok(err)
	got, err := receiver.ReceiveMessages(r.ctx, 1, nil)
	r.ok(err)
	if m := got[0]; string(m.Body) != "größe\n" || m.ApplicationProperties["task"] != "add" || *m.ContentType != "text/plain" || *m.Subject != "paid" {
		t.Errorf("received %+v", m)
	}
}
