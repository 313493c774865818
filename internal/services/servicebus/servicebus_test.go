package servicebus

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/servicebus"
	"github.com/oncecheck/oncecheck/internal/servers"
)

func serviceBusSpec(runtime servers.Runtime, settings adapters.Settings, connections int) (servers.Spec, error) {
	q, err := servicebus.Adapter{}.Resolve("run-1", settings)
	return servers.Spec{Service: "servicebus", Runtime: runtime, Queue: q, Connections: connections}, err
}

func TestEmulatorIsAbsentUntilBothLicencesAreAccepted(t *testing.T) {
	for _, answers := range [][2]string{{"", ""}, {"Y", ""}, {"", "Y"}, {"Y", "N"}} {
		t.Setenv(emulatorLicenceVariable, answers[0])
		t.Setenv(sqlLicenceVariable, answers[1])
		const advice = emulatorLicenceVariable + "=Y and " + sqlLicenceVariable + "=Y"

		spec, _ := serviceBusSpec(servers.Docker, adapters.Settings{}, 10)
		if _, err := Service().Choose(t.Context(), spec); !errors.As(err, new(*servers.AbsentError)) || !strings.Contains(err.Error(), advice) {
			t.Errorf("%q: docker gives %v", answers, err)
		}
		spec, _ = serviceBusSpec(servers.Auto, adapters.Settings{adapters.Lease: time.Second}, 100)
		if plan, err := Service().Choose(t.Context(), spec); err != nil || plan.Runtime != servers.Builtin || !strings.Contains(strings.Join(plan.Notes, ""), advice) {
			t.Errorf("%q: auto gives %s with %q, %v", answers, plan.Runtime, plan.Notes, err)
		}
	}
}

func TestEmulatorLimitsAreSpecErrors(t *testing.T) {
	for key, test := range map[string]struct {
		queue       adapters.Settings
		connections int
	}{
		"runtime":              {connections: 11},
		"queue.lease":          {queue: adapters.Settings{adapters.Lease: 4 * time.Second}},
		"queue.max_deliveries": {queue: adapters.Settings{adapters.MaxDeliveries: 11}},
	} {
		spec, invalid := serviceBusSpec(servers.Docker, test.queue, test.connections)
		_, err := Service().Choose(t.Context(), spec)
		if refusal, ok := errors.AsType[*servers.SpecError](cmp.Or(invalid, err)); !ok || refusal.Key != key {
			t.Errorf("%+v gives %v, want an error about %s", test, err, key)
		}
	}
}

// The ranges are those of Config-schema.json in Microsoft's
// azure-service-bus-emulator-installer repository.
func TestEmulatorConfigIsWithinThePublishedRanges(t *testing.T) {
	wholeUnits := regexp.MustCompile(`^PT(\d+H)?(\d+M)?(\d+S)?$`)
	rapid.Check(t, func(t *rapid.T) {
		spec, err := serviceBusSpec(servers.Docker, adapters.Settings{
			adapters.Type:          rapid.SampledFrom([]string{"", "sessions"}).Draw(t, "type"),
			adapters.Lease:         time.Duration(rapid.IntRange(0, 310).Draw(t, "lease")) * time.Second,
			adapters.MaxDeliveries: rapid.IntRange(0, 12).Draw(t, "deliveries"),
			adapters.Deduplicate:   rapid.Bool().Draw(t, "deduplicate"),
		}, 10)
		if err != nil || checkEmulatorLimits(spec) != nil {
			return
		}
		var config struct {
			UserConfig struct {
				Logging    struct{ Type string }
				Namespaces []struct {
					Name   string
					Topics []any
					Queues []struct {
						Name       string
						Properties struct {
							LockDuration, DefaultMessageTimeToLive, DuplicateDetectionHistoryTimeWindow   string
							MaxDeliveryCount                                                              int
							RequiresSession, RequiresDuplicateDetection, DeadLetteringOnMessageExpiration bool
						}
					}
				}
			}
		}
		text, err := emulatorConfig(spec.Queue)
		decoder := json.NewDecoder(strings.NewReader(string(text)))
		decoder.DisallowUnknownFields()
		if err := errors.Join(err, decoder.Decode(&config)); err != nil {
			t.Fatal(err)
		}
		namespaces := config.UserConfig.Namespaces
		if config.UserConfig.Logging.Type != "Console" || len(namespaces) != 1 || namespaces[0].Name != "sbemulatorns" ||
			namespaces[0].Topics == nil || len(namespaces[0].Queues) != 2 {
			t.Fatalf("the configuration is %s", text)
		}
		within := func(iso string, least, most time.Duration) time.Duration {
			d, err := time.ParseDuration(strings.ToLower(strings.TrimPrefix(iso, "PT")))
			if err != nil || !wholeUnits.MatchString(iso) || d < least || d > most {
				t.Fatalf("%q is not from %v to %v", iso, least, most)
			}
			return d
		}
		probe := servicebus.Queue{Name: servers.ProbeQueueName, Lease: 5 * time.Second, MaxDeliveries: 10}
		for i, want := range []servicebus.Queue{spec.Queue.Connector.(servicebus.Queue), probe} {
			got := namespaces[0].Queues[i]
			p := got.Properties
			within(p.DefaultMessageTimeToLive, 5*time.Minute, time.Hour)
			within(p.DuplicateDetectionHistoryTimeWindow, 5*time.Second, 5*time.Minute)
			if got.Name != want.Name || within(p.LockDuration, 5*time.Second, 5*time.Minute) != want.Lease ||
				p.MaxDeliveryCount != want.MaxDeliveries || p.MaxDeliveryCount < 1 || p.MaxDeliveryCount > 10 ||
				p.RequiresSession != (want.Type == "sessions") || p.RequiresDuplicateDetection != want.Deduplicate {
				t.Fatalf("%+v is configured as %+v", want, got)
			}
		}
	})
}

func TestParseServiceBusURL(t *testing.T) {
	for raw, want := range map[string]string{
		"sb://name.servicebus.windows.net/":   "name.servicebus.windows.net:5671 https://name.servicebus.windows.net",
		"amqp://localhost":                    "localhost:5672 http://localhost:5300",
		"amqp://[::1]:1?admin-port=2":         "[::1]:1 http://[::1]:2",
		"amqp://localhost?admin-port=70000":   "endpoint: the URL's admin-port must be from 1 to 65535",
		"https://name.servicebus.windows.net": "endpoint: the URL must begin with amqp:// or sb://",
	} {
		at, err := parseServiceBusURL(raw)
		got := fmt.Sprint(at.Dial, " ", at.AdminURL)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", raw, got, want)
		}
	}
}

// The simulator plays the part of an emulator that the user has started.
func TestExternalServiceBusEmulator(t *testing.T) {
	start := func(spec servers.Spec) servers.Server {
		plan, err := Service().Choose(t.Context(), spec)
		if err != nil {
			t.Fatal(err)
		}
		server, err := plan.Start(t.Context(), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = server.Stop() })
		return server
	}
	own := start(servers.Spec{Service: "servicebus", Runtime: servers.Builtin}).Nodes()[0].Endpoint()
	named := url.URL{Scheme: "amqp", Host: own.Dial, RawQuery: "admin-port=" + own.AdminURL.Port()}
	info := start(servers.Spec{Service: "servicebus", Endpoint: named.String()}).Info()
	if info.Runtime != string(servers.External) || !strings.Contains(info.Name, own.Dial) {
		t.Errorf("the server is %+v", info)
	}
}
