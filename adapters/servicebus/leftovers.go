package servicebus

import (
	"context"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"

	"github.com/oncecheck/oncecheck/adapters"
)

// Objects implements [adapters.Inventory]. The dead-letter queue is a part of its queue.
func (m manager) Objects() []adapters.Object {
	return []adapters.Object{{Kind: "queue", Name: m.queue.Name}}
}

// Removal implements [adapters.Inventory].
func (m manager) Removal(ctx context.Context, o adapters.Object) ([]string, error) {
	var found *admin.GetQueueResponse
	err := m.manage(ctx, "look for", func(client *admin.Client) (err error) {
		found, err = client.GetQueue(ctx, o.Name, nil)
		return err
	})
	if err != nil || found == nil {
		return nil, err
	}
	if api := m.at.AdminURL; api != nil && !usesTLS(m.at) {
		queue := url.URL{Scheme: api.Scheme, Host: api.Host, Path: o.Name, RawQuery: "api-version=" + apiVersion}
		return []string{"curl", "-X", "DELETE", queue.String()}, nil
	}
	// Nothing that the namespace tells us names its resource group.
	namespace, _, _ := strings.Cut(m.at.URL.Hostname(), ".")
	return []string{"az", "servicebus", "queue", "delete", "--resource-group", "YOUR-GROUP", "--namespace-name", namespace, "--name", o.Name}, nil
}
