package servicebus

import (
	"context"

	"github.com/oncecheck/oncecheck/adapters"
)

// Introduce implements [adapters.Introducer], with a connection string in the
// form that makes Microsoft's SDKs do without TLS.
func (q Queue) Introduce(_ context.Context, at adapters.Endpoint) (adapters.Introduction, error) {
	if usesTLS(at) {
		return adapters.Introduction{}, adapters.ErrEncrypted
	}
	at.URL = new(*at.URL)
	at.URL.Host = at.Dial
	creds, err := credentialsFor(at)
	if err != nil {
		return adapters.Introduction{}, err
	}
	env := map[string]string{connectionStringVariable: creds.connectionString, "QUEUE_NAME": q.Name}
	return adapters.Introduction{Env: env, QueueVariable: "QUEUE_NAME", Queue: q.Name}, nil
}
