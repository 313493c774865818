package servicebus

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"github.com/oncecheck/oncecheck/adapters"
)

const connectionStringVariable = "SERVICEBUS_CONNECTION_STRING"

// azureDomains are those of the public, US government and Chinese clouds. An
// Entra token is good for every namespace of its owner, so no other host gets one.
var azureDomains = []string{".servicebus.windows.net", ".servicebus.usgovcloudapi.net", ".servicebus.chinacloudapi.cn"}

// errBadConnectionString stands in for the SDK's error, which can quote it.
var errBadConnectionString = errors.New("the connection string is malformed, or lacks a shared access key and its name")

// credentials holds a connection string, or else a source of tokens.
type credentials struct {
	connectionString string
	tokens           *tokenCache
}

func usesTLS(at adapters.Endpoint) bool { return at.URL.Scheme != "amqp" }

func credentialsFor(at adapters.Endpoint) (credentials, error) {
	if user := at.URL.User; user != nil {
		key, _ := user.Password()
		if key == "" || strings.Contains(user.Username()+key, ";") {
			return credentials{}, errors.New("the endpoint's user info must be KEY-NAME:KEY, with no semicolon")
		}
		return sharedKey(at, user.Username(), key), nil
	}
	if !at.External || !usesTLS(at) {
		// These are the emulator's published placeholders.
		return sharedKey(at, "RootManageSharedAccessKey", "SAS_KEY_VALUE"), nil
	}

	host := strings.ToLower(at.URL.Hostname())
	if text := strings.TrimSpace(os.Getenv(connectionStringVariable)); text != "" {
		if !namesOnly(text, host) {
			return credentials{}, fmt.Errorf("%s is not a connection string for %s", connectionStringVariable, host)
		}
		return credentials{connectionString: text}, nil
	}
	if !slices.ContainsFunc(azureDomains, func(domain string) bool { return strings.HasSuffix(host, domain) }) {
		return credentials{}, fmt.Errorf("%s is not one of Azure's own names, so it needs %s", host, connectionStringVariable)
	}
	tokens, err := defaultTokens()
	return credentials{tokens: tokens}, err
}

func sharedKey(at adapters.Endpoint, name, key string) credentials {
	return credentials{connectionString: fmt.Sprintf(
		"Endpoint=sb://%s/;SharedAccessKeyName=%s;SharedAccessKey=%s;UseDevelopmentEmulator=%t", at.URL.Host, name, key, !usesTLS(at))}
}

// namesOnly reports whether a connection string is for host and no other.
func namesOnly(connectionString, host string) (named bool) {
	for part := range strings.SplitSeq(connectionString, ";") {
		if key, value, _ := strings.Cut(part, "="); strings.EqualFold(key, "Endpoint") {
			if u, err := url.Parse(value); err != nil || !strings.EqualFold(u.Hostname(), host) {
				return false
			}
			named = true
		}
	}
	return named
}

// defaultTokens is shared by all clients. Making it contacts nothing.
var defaultTokens = sync.OnceValues(func() (*tokenCache, error) {
	chain, err := azidentity.NewDefaultAzureCredential(nil)
	return newTokenCache(chain), err
})

// A tokenCache keeps the token for Service Bus, the only one ever asked for.
// The SDK wants it twice for each link, and some sources run a program each time.
type tokenCache struct {
	source azcore.TokenCredential
	// slot holds the token, or is empty while someone fetches one.
	slot chan azcore.AccessToken
}

func newTokenCache(source azcore.TokenCredential) *tokenCache {
	cache := &tokenCache{source, make(chan azcore.AccessToken, 1)}
	cache.slot <- azcore.AccessToken{}
	return cache
}

// until returns a credential that gives up when ctx ends. The SDK's own context
// for a token never does.
func (c *tokenCache) until(ctx context.Context) azcore.TokenCredential { return boundTokens{c, ctx} }

type boundTokens struct {
	*tokenCache
	ctx context.Context
}

func (b boundTokens) GetToken(_ context.Context, options policy.TokenRequestOptions) (token azcore.AccessToken, err error) {
	const margin = 5 * time.Minute
	select {
	case token = <-b.slot:
	case <-b.ctx.Done():
		return token, b.ctx.Err()
	}
	if time.Until(token.ExpiresOn) < margin {
		token, err = b.source.GetToken(b.ctx, options)
	}
	b.slot <- token
	return token, err
}
