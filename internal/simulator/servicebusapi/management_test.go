package servicebusapi

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

func (r *rig) admin() *admin.Client {
	server := httptest.NewTLSServer(Management(r.broker, r.options...))
	r.Cleanup(server.Close)
	connectionString := "Endpoint=sb://" + server.Listener.Addr().String() + ";SharedAccessKeyName=name;SharedAccessKey=key"
	return must(admin.NewClientFromConnectionString(connectionString, &admin.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: server.Client()}}))
}

func TestManagement(t *testing.T) {
	r := newRig(t, Settings{})
	client := r.admin()
	create := func(name string, p admin.QueueProperties) error {
		_, err := client.CreateQueue(r.ctx, name, &admin.CreateQueueOptions{Properties: &p})
		return err
	}
	r.ok(create("Orders", admin.QueueProperties{LockDuration: new("PT1M30S"), RequiresSession: new(true), MaxDeliveryCount: new(int32(3))}))
	if c := must(r.broker.Queue("orders")).Config(); c.Lease != 90*time.Second || c.Ordering != simulator.Sessions || c.MaxDeliveries != 3 {
		t.Errorf("the queue has %+v", c)
	}
	if got := must(client.GetQueue(r.ctx, "orders", nil)); *got.LockDuration != "PT1M30S" || !*got.RequiresSession {
		t.Errorf("the queue is described as %+v", got)
	}
	r.expectError(create("orders", admin.QueueProperties{}), "409")
	r.expectError(create("a", admin.QueueProperties{LockDuration: new("PT6M")}), "LockDuration must be from 1s to 5m0s")
	r.expectError(create("a", admin.QueueProperties{LockDuration: new("5s")}), "LockDuration must be a duration")
	r.expectError(create("a", admin.QueueProperties{MaxDeliveryCount: new(int32(-1))}), "MaxDeliveryCount")
	r.expectError(create("a", admin.QueueProperties{DuplicateDetectionHistoryTimeWindow: new("P8D")}), "7 days at most")
	r.expectError(create("a", admin.QueueProperties{Status: new(admin.EntityStatusDisabled)}), "does not support the Status")
	r.expectError(create("a", admin.QueueProperties{ForwardTo: new("q")}), "does not support forwarding")
	r.expectError(create("a", admin.QueueProperties{UserMetadata: new(strings.Repeat("x", maxRequestSize))}), "too large")
	r.expectError(create("$cbs", admin.QueueProperties{}), "not a valid queue name")

	r.fill(3, 1)
	leased := must(r.queue().TryReceive(simulator.ReceiveOptions{Max: 2}))
	r.ok(r.queue().DeadLetter(leased[0].Token, "", ""))
	counts := must(client.GetQueueRuntimeProperties(r.ctx, "q", nil))
	if counts.ActiveMessageCount != 2 || counts.DeadLetterMessageCount != 1 || counts.TotalMessageCount != 3 {
		t.Errorf("the counts are %+v", counts)
	}

	must(client.DeleteQueue(r.ctx, "q", nil))
	if got := must(client.GetQueue(r.ctx, "q", nil)); got != nil || len(r.broker.QueueNames()) != 2 {
		t.Errorf("after the deletion there are %+v and %q", got, r.broker.QueueNames())
	}
	_, err := client.DeleteQueue(r.ctx, "orders"+deadLetterSuffix, nil)
	r.expectError(err, "404")
}

func TestQueuesAreListedAndUpdated(t *testing.T) {
	r := newRig(t, Settings{})
	client := r.admin()
	for _, name := range []string{"b", "a"} {
		must(client.CreateQueue(r.ctx, name, nil))
	}
	var names string
	for pager := client.NewListQueuesPager(&admin.ListQueuesOptions{MaxPageSize: 2}); pager.More(); names += "," {
		for _, queue := range must(pager.NextPage(r.ctx)).Queues {
			names += queue.QueueName
		}
	}
	if names != "ab,q," {
		t.Errorf("the pages are %q", names)
	}

	properties := must(client.GetQueue(r.ctx, "q", nil)).QueueProperties
	properties.LockDuration = new("PT7S")
	must(client.UpdateQueue(r.ctx, "q", properties, nil))
	if c := r.queue().Config(); c.Lease != 7*time.Second || c.DeadLetters.Config().Lease != c.Lease || c.TTL != 0 {
		t.Errorf("the queue has %+v", c)
	}
	_, err := client.UpdateQueue(r.ctx, "none", properties, nil)
	r.expectError(err, "404")
	properties.RequiresSession = new(true)
	_, err = client.UpdateQueue(r.ctx, "q", properties, nil)
	r.expectError(err, "cannot be changed")
	_, err = client.CreateTopic(r.ctx, "t", nil)
	r.expectError(err, "no topics")
}

func FuzzParseDuration(f *testing.F) {
	for text, want := range map[string]time.Duration{
		"PT5S": 5 * time.Second, "P1DT1H1M0.5S": 25*time.Hour + time.Minute + time.Second/2, "P10675199DT2H48M5.4775807S": forever,
	} {
		if got, err := parseDuration("", text); got != want {
			f.Errorf("%s is %v, %v; want %v", text, got, err, want)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got, _ := parseDuration("", text); got < 0 || got > forever {
			t.Errorf("%q is %v", text, got)
		}
	})
}
