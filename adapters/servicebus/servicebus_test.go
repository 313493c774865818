package servicebus

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

func TestResolve(t *testing.T) {
	q, err := Adapter{}.Resolve("q", adapters.Settings{adapters.Type: sessions, adapters.Deduplicate: true})
	want := history.Contract{
		Lease: 5 * time.Second, LeaseEndsOnDisconnect: true, ExclusiveLease: true, FinalAck: true, Ordered: true, GroupLock: true,
		DeduplicationWindow: 5 * time.Minute, HiddenResend: true, MaxDeliveries: 10, DeadLetters: true,
	}
	if err != nil || q.Contract != want || !q.Grouped || !q.CanReject {
		t.Errorf("got %+v, %v", q, err)
	}
	q, err = Adapter{}.Resolve("q", adapters.Settings{adapters.AutoAck: true})
	if want := (history.Contract{HiddenResend: true, AutoAck: true, DeadLetters: true}); err != nil || q.Contract != want || q.CanReject {
		t.Errorf("got %+v, %v", q, err)
	}

	for _, test := range []struct {
		settings adapters.Settings
		want     string
	}{
		{adapters.Settings{adapters.Lease: 1500 * time.Millisecond}, "queue.lease"},
		{adapters.Settings{adapters.Lease: 6 * time.Minute}, "queue.lease"},
		{adapters.Settings{adapters.Lease: -time.Second}, "queue.lease"},
		{adapters.Settings{adapters.MaxDeliveries: -1}, "queue.max_deliveries"},
		{adapters.Settings{adapters.MaxLength: 1}, "queue.max_length"},
		{adapters.Settings{"queue.overflow": "drop-head"}, "queue.overflow"},
		{adapters.Settings{adapters.Expiry: time.Hour}, "queue.expiry"},
		{adapters.Settings{adapters.NoConfirms: true}, "producers.confirms"},
		{adapters.Settings{adapters.Transient: true}, "producers.persistent"},
		{adapters.Settings{adapters.Prefetch: 1}, "consumers.prefetch"},
	} {
		q, key := test.settings, test.want
		_, err := Adapter{}.Resolve("q", q)
		if refusal, ok := errors.AsType[*adapters.SettingError](err); !ok || refusal.Key != key {
			t.Errorf("%+v gives %v, want an error about %s", q, err, key)
		}
	}
}

// Choosing credentials uses no network, and nothing here asks for a token.
func TestCredentials(t *testing.T) {
	const (
		secret = "SharedAccessKeyName=n;SharedAccessKey=hush"
		mine   = "Endpoint=sb://mine.test/;" + secret
	)
	for _, test := range []struct {
		url         string
		external    bool
		environment string
		want        string
	}{
		{"sb://MINE.test:5671", true, mine, "key hush"},
		{"sb://mine.test", false, mine, "key SAS_KEY_VALUE"},
		{"amqp://mine.test", true, mine, "key SAS_KEY_VALUE"},
		{"sb://n:inline@mine.test", true, mine, "key inline"},
		{"sb://n:hush%3BEndpoint=x@mine.test", true, "", "no semicolon"},
		{"sb://other.test", true, mine, "not a connection string for other.test"},
		{"sb://mine.test", true, mine + ";endpoint=sb://other.test", "not a connection string"},
		{"sb://mine.test", true, secret, "not a connection string"},
		{"sb://mine.test", true, "", "not one of Azure's own names"},
		{"sb://a.servicebus.windows.net.test", true, "", "not one of Azure's own names"},
		{"sb://a.servicebus.windows.net", true, "", "tokens"},
		{"sb://a.servicebus.windows.net", false, "", "key SAS_KEY_VALUE"},
	} {
		t.Setenv(connectionStringVariable, test.environment)
		u, err := url.Parse(test.url)
		if err != nil {
			t.Fatal(err)
		}
		creds, err := credentialsFor(adapters.Endpoint{URL: u, External: test.external})
		_, key, _ := strings.Cut(creds.connectionString, "SharedAccessKey=")
		got := "key " + key
		if err != nil {
			got = err.Error()
		} else if creds.tokens != nil {
			got = "tokens"
		}
		if !strings.Contains(got, test.want) || err != nil && strings.Contains(got, "hush") {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestMalformedConnectionStringIsNotQuoted(t *testing.T) {
	m := manager{
		at:    adapters.Endpoint{URL: &url.URL{Scheme: "sb", Host: "mine.test"}},
		creds: credentials{connectionString: "Endpoint=sb://mine.test;UseDevelopmentEmulator=hush"},
	}
	if _, err := m.client(t.Context()); !errors.Is(err, errBadConnectionString) || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v", err)
	}
}

// fakeTokens issues tokens with the given lives, and then hangs.
type fakeTokens struct{ lives []time.Duration }

func (f *fakeTokens) GetToken(ctx context.Context, _ policy.TokenRequestOptions) (azcore.AccessToken, error) {
	if len(f.lives) == 0 {
		<-ctx.Done()
		return azcore.AccessToken{}, ctx.Err()
	}
	life := f.lives[0]
	f.lives = f.lives[1:]
	return azcore.AccessToken{Token: life.String(), ExpiresOn: time.Now().Add(life)}, nil
}

func TestTokenCache(t *testing.T) {
	tokens := newTokenCache(&fakeTokens{[]time.Duration{time.Minute, time.Hour, 2 * time.Hour}}).until(t.Context())
	for _, want := range []string{"1m0s", "1h0m0s", "1h0m0s"} {
		if got, err := tokens.GetToken(t.Context(), policy.TokenRequestOptions{}); err != nil || got.Token != want {
			t.Errorf("got %q, %v; want %q", got.Token, err, want)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := newTokenCache(new(fakeTokens)).until(ctx).GetToken(t.Context(), policy.TokenRequestOptions{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a source that hangs gives %v", err)
	}
}
