package servicebus_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/adapters/servicebus"
	"github.com/oncecheck/oncecheck/internal/amqp10"
)

// The namespace is the simulator behind two TLS terminators. Its name is in
// httptest's certificate and is never resolved: Dial and AdminURL are local.
func TestExternalNamespace(t *testing.T) {
	const secret = "c2VjcmV0LWtleQ=="
	t.Setenv("SERVICEBUS_CONNECTION_STRING", "Endpoint=sb://example.com/;SharedAccessKeyName=mine;SharedAccessKey="+secret)
	r := &rig{TB: t, ctx: t.Context(), at: startSimulator(t)}
	var err error
	r.queue, err = servicebus.Adapter{}.Resolve("q", adapters.Settings{adapters.Lease: longLease})
	r.ok(err)

	var signedRequests, signedFrames atomic.Int64
	backend := httputil.NewSingleHostReverseProxy(r.at.AdminURL)
	api := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if strings.Contains(request.Header.Get("Authorization"), "skn=mine") {
			signedRequests.Add(1)
		}
		request.Close = true
		backend.ServeHTTP(w, request)
	}))
	api.Config.ErrorLog = log.New(io.Discard, "", 0)
	api.StartTLS()
	defer api.Close()

	at := r.proxy(&tls.Config{Certificates: api.TLS.Certificates}, func(frame amqp10.Frame, _ bool) []amqp10.Frame {
		if bytes.Contains(frame.Payload, []byte("skn=mine")) {
			signedFrames.Add(1)
		}
		return []amqp10.Frame{frame}
	})
	at.External, at.URL = true, &url.URL{Scheme: "sb", Host: "example.com"}
	at.AdminURL = &url.URL{Scheme: "https", Host: api.Listener.Addr().String()}

	at.RootCAs = x509.NewCertPool()
	if err := r.admin(at).Create(r.ctx); err == nil || !strings.Contains(err.Error(), "certificate") || signedRequests.Load() > 0 {
		t.Errorf("an untrusted management API gives %v", err)
	}
	at.RootCAs.AddCert(api.Certificate())

	admin := r.admin(at)
	r.ok(admin.Create(r.ctx))
	r.ok(r.producer(at).Send(r.ctx, messages("", 2))...)
	c := r.consumer(at)
	r.ok(c.Ack(r.ctx, r.next(c, 1))...)
	if got, err := admin.Backlog(r.ctx); err != nil || got.Messages != 1 || got.Lag != 0 {
		t.Errorf("the backlog is %+v, %v", got, err)
	}
	r.ok(admin.Delete(r.ctx))
	if _, err := admin.Backlog(r.ctx); err == nil {
		t.Error("the queue is still there")
	}
	if signedRequests.Load() != 2 || signedFrames.Load() == 0 {
		t.Errorf("the key signed %d requests and %d frames", signedRequests.Load(), signedFrames.Load())
	}

	tooLong := r.queue.Connector.(servicebus.Queue)
	tooLong.Lease *= 10
	r.queue.Connector = tooLong
	const want = "create queue q: 400 Bad Request LockDuration must be from 1s to 5m0s, not 40m0s"
	if err := r.admin(at).Create(r.ctx); err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
