package servicebus

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/internal/simulator"
	"github.com/oncecheck/oncecheck/internal/simulator/servicebusapi"
)

func TestAQueueExpiresWhereItsTierAllows(t *testing.T) {
	for _, basicTier := range []bool{false, true} {
		model, err := simulator.New(simulator.Options{})
		if err != nil {
			t.Fatal(err)
		}
		asked := false
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			expires := bytes.Contains(body, []byte("<AutoDeleteOnIdle>PT3600S<"))
			if asked = asked || expires; expires && basicTier || r.URL.Query().Get("api-version") != "2021-05" {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
			servicebusapi.Management(model).ServeHTTP(w, r)
		}))
		api, _ := url.Parse(server.URL)
		q, _ := Adapter{}.Resolve("q", nil)
		admin, err := q.Admin(t.Context(), adapters.Endpoint{URL: &url.URL{Scheme: "amqp", Host: api.Host}, AdminURL: api, Expiry: time.Hour})
		if err == nil {
			err = admin.Create(t.Context())
		}
		if server.Close(); err != nil || !asked || len(model.QueueNames()) == 0 {
			t.Errorf("on the Basic tier: %t; asked for an expiry: %t; made %q; %v", basicTier, asked, model.QueueNames(), err)
		}
	}
}
