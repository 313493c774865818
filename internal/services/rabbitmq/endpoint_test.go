package rabbitmq

import (
	"net"
	"strings"
	"testing"
)

func TestParseURL(t *testing.T) {
	for raw, want := range map[string]string{
		"amqp://broker.test":              "broker.test:5672",
		"AMQPS://me:p%40ss@broker.test\n": "broker.test:5671",
		"amqp://[::1]:99/a%40b":           "[::1]:99",
	} {
		if at, err := parseAMQPURL(raw); err != nil || at.Dial != want || !at.External {
			t.Errorf("%q: got %+v, %v; want to dial %s", raw, at, err, want)
		}
	}
}

func TestBadURLsAreRefusedUnquoted(t *testing.T) {
	for _, raw := range []string{
		"hunter2", "me:hunter2@broker.test", "http://me:hunter2@broker.test", "amqp://me:hunter2@", "amqp://me:hunter2",
		"amqp://me:hunter2%zz@broker.test", "amqp://me:12/hunter2@broker.test", "amqp://me:12#hunter2@broker.test",
		"amqp://me:12?hunter2@broker.test", "amqp://me:hunter2@broker.test:0", "amqp://me:hunter2@broker.test:65536",
		"amqp://me:hunter2@broker.test/?heartbeat=hunter2",
	} {
		if _, err := parseAMQPURL(raw); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", raw, err)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("amqps://me:secret@broker.test:1/vhost?heartbeat=1")
	f.Fuzz(func(t *testing.T, raw string) {
		if at, err := parseAMQPURL(raw); err == nil {
			if host, _, err := net.SplitHostPort(at.Dial); err != nil || host != at.URL.Hostname() {
				t.Errorf("%q is dialled at %q: %v", raw, at.Dial, err)
			}
		}
	})
}
