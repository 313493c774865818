package secret_test

import (
	"testing"

	"github.com/oncecheck/oncecheck/internal/secret"
)

func TestHide(t *testing.T) {
	for text, want := range map[string]string{
		"dial amqp://me:p@ss/w@host:5672 failed":     "dial amqp://me:[secret]@host:5672 failed",
		`"amqps://me:cut-sho…"`:                      `"amqps://me:[secret]…"`,
		"Endpoint=sb://x;SharedAccessKey=abc=;Use=1": "Endpoint=sb://x;SharedAccessKey=[secret];Use=1",
		"worker --api-token abc --queue orders":      "worker --api-token [secret] --queue orders",
		"PGPASSWORD='abc' psql":                      "PGPASSWORD='[secret]' psql",
		"postgres://${PGUSER}:${PGPASSWORD}@host":    "postgres://${PGUSER}:${PGPASSWORD}@host",
		"http://127.0.0.1:80/a --token=$TOKEN":       "http://127.0.0.1:80/a --token=$TOKEN",
	} {
		if got := secret.Hide(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
