package servicebus

import (
	"context"
	"crypto/tls"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"

	"github.com/oncecheck/oncecheck/adapters"
)

// apiVersion is older than the SDK's own, which the emulator is not known to take.
const apiVersion = "2021-05"

// A manager keeps nothing open between calls, which spares one of the
// emulator's ten connections and lets it outlive any fault.
type manager struct {
	at    adapters.Endpoint
	queue Queue
	creds credentials
}

// Admin implements [adapters.Connector].
func (q Queue) Admin(_ context.Context, at adapters.Endpoint) (adapters.Admin, error) {
	creds, err := credentialsFor(at)
	if err != nil {
		return nil, err
	}
	return manager{at, q, creds}, nil
}

// Create implements [adapters.Admin].
func (m manager) Create(ctx context.Context) error {
	return m.manage(ctx, "create", func(client *admin.Client) error {
		options := &admin.CreateQueueOptions{Properties: new(Properties(m.queue))}
		if m.at.Expiry > 0 {
			options.Properties.AutoDeleteOnIdle = isoDuration(m.at.Expiry)
		}
		_, err := client.CreateQueue(ctx, m.queue.Name, options)
		if m.at.Expiry > 0 && statusOf(err) == http.StatusBadRequest { // The Basic tier has no such setting.
			options.Properties.AutoDeleteOnIdle = nil
			_, err = client.CreateQueue(ctx, m.queue.Name, options)
		}
		if statusOf(err) == http.StatusConflict {
			return adapters.ErrQueueExists
		}
		return err
	})
}

// Delete implements [adapters.Admin].
func (m manager) Delete(ctx context.Context) error {
	return m.manage(ctx, "delete", func(client *admin.Client) error {
		_, err := client.DeleteQueue(ctx, m.queue.Name, nil)
		if statusOf(err) == http.StatusNotFound {
			return nil
		}
		return err
	})
}

// Close implements [adapters.Admin].
func (manager) Close() error { return nil }

// manage uses the management API, unless the queue came with the server.
func (m manager) manage(ctx context.Context, verb string, do func(*admin.Client) error) error {
	if m.at.Provisioned {
		return nil
	}
	client, err := m.client(ctx)
	if err == nil {
		err = do(client)
	}
	if err != nil {
		return fmt.Errorf("%s queue %s: %w", verb, m.queue.Name, condense(err))
	}
	return nil
}

func (m manager) client(ctx context.Context) (*admin.Client, error) {
	api := m.at.AdminURL
	if api == nil {
		api = &url.URL{Scheme: "https", Host: strings.TrimSuffix(m.at.URL.Host, ":"+m.at.URL.Port())}
	}
	options := &admin.ClientOptions{ClientOptions: azcore.ClientOptions{
		APIVersion: apiVersion,
		Retry:      policy.RetryOptions{MaxRetries: -1},
		Transport: redirected{api, &http.Transport{
			TLSClientConfig:   &tls.Config{RootCAs: m.at.RootCAs},
			DisableKeepAlives: true,
		}},
	}}
	if m.creds.tokens != nil {
		return admin.NewClient(m.at.URL.Hostname(), m.creds.tokens.until(ctx), options)
	}
	client, err := admin.NewClientFromConnectionString(m.creds.connectionString, options)
	if err != nil {
		return nil, errBadConnectionString
	}
	return client, nil
}

// redirected sends requests to the management API. The SDK knows only https on
// the connection string's host and port.
type redirected struct {
	api       *url.URL
	transport *http.Transport
}

func (r redirected) Do(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Scheme, request.URL.Host, request.Host = r.api.Scheme, r.api.Host, ""
	return r.transport.RoundTrip(request)
}

func statusOf(err error) int {
	if response, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return response.StatusCode
	}
	return 0
}

// condense reduces the SDK's dump of an HTTP exchange to the service's words.
func condense(err error) error {
	response, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return err
	}
	var reply struct{ Detail string }
	if body, err := runtime.Payload(response.RawResponse); err == nil {
		_ = xml.Unmarshal(body, &reply) // the status has to do if there is no detail
	}
	return errors.New(strings.TrimSpace(response.RawResponse.Status + " " + reply.Detail))
}
