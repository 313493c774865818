package sqs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncecheck/oncecheck/adapters"
	"github.com/oncecheck/oncecheck/history"
)

// stub is a server that knows every queue, and gives one canned reply to all
// other requests.
type stub struct {
	at adapters.Endpoint

	mu       sync.Mutex
	requests []request
}

type request struct {
	action, authorization string
	WaitTimeSeconds       int
}

func newStub(t *testing.T, status int, reply string) *stub {
	s := new(stub)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		req := request{action: strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AmazonSQS."), authorization: r.Header.Get("Authorization")}
		if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
			t.Errorf("decode a request: %v", err)
		}
		if req.action == "GetQueueUrl" {
			fmt.Fprint(w, `{"QueueUrl": "http://stub.test/q"}`)
			return
		}
		s.mu.Lock()
		s.requests = append(s.requests, req)
		s.mu.Unlock()
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(server.Close)
	address := server.Listener.Addr().String()
	s.at = adapters.Endpoint{URL: &url.URL{Scheme: "http", Host: address}, Dial: address}
	return s
}

func (s *stub) seen() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// send sends n messages through a new producer.
func (s *stub) send(t *testing.T, n int) []error {
	p, err := Queue{Name: "stubbed"}.Producer(t.Context(), s.at)
	if err != nil {
		return []error{err}
	}
	defer p.Close()
	return p.Send(t.Context(), slices.Repeat([]adapters.Message{{Body: []byte("m")}}, n))
}

func TestSendOutcomes(t *testing.T) {
	const ok, fail, unknown = history.OK, history.Fail, history.Unknown
	tests := []struct {
		name   string
		status int
		reply  string
		want   []history.Phase
	}{
		{"accepted", 200, `{"MessageId": "1"}`, []history.Phase{ok}},
		{"throttled", 400, `{"__type": "com.amazonaws.sqs#RequestThrottled"}`, []history.Phase{fail}},
		{"denied", 403, `{"__type": "AccessDenied"}`, []history.Phase{fail, fail}},
		{"internal error", 500, `{"__type": "InternalFailure"}`, []history.Phase{unknown}},
		{"unavailable", 503, `{"__type": "ServiceUnavailable"}`, []history.Phase{unknown, unknown}},
		{"timed out", 408, `{"__type": "RequestTimeoutException"}`, []history.Phase{unknown}},
		{"gateway's page", 499, `<html>closed</html>`, []history.Phase{unknown}},
		{"bare status", 460, ``, []history.Phase{unknown}},
		{"redirect", 307, ``, []history.Phase{unknown}},
		{"unreadable", 200, `{"Successful": [`, []history.Phase{unknown, unknown}},
		{
			"mixed batch", 200,
			`{"Successful": [{"Id": "2"}, {"Id": "7"}, {"Id": "-1"}, {}],
			  "Failed": [{"Id": "0", "SenderFault": true}, {"Id": "1", "SenderFault": false}]}`,
			[]history.Phase{fail, unknown, ok, unknown},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := newStub(t, tt.status, tt.reply)
			results := s.send(t, len(tt.want))
			if !slices.EqualFunc(results, tt.want, func(err error, want history.Phase) bool { return adapters.OutcomeOf(err) == want }) {
				t.Errorf("Send = %v, want the outcomes %v", results, tt.want)
			}
			action := "SendMessage"
			if len(tt.want) > 1 {
				action += "Batch"
			}
			if seen := s.seen(); len(seen) != 1 || seen[0].action != action {
				t.Errorf("the server saw %+v, want one %s", seen, action)
			}
		})
	}
}

func TestWaitBecomesLongPolls(t *testing.T) {
	tests := map[time.Duration][]int{0: {0}, time.Millisecond: {1}, 20 * time.Second: {20}, 41500 * time.Millisecond: {20, 20, 2}}
	for wait, want := range tests {
		s := newStub(t, 200, `{}`)
		c, err := Queue{Name: "stubbed"}.Consumer(t.Context(), s.at, adapters.MainQueue)
		if err != nil {
			t.Fatal(err)
		}
		defer c.Close()
		_, err = c.Receive(t.Context(), 1, wait)
		if seen := s.seen(); err != nil || !slices.EqualFunc(seen, want, func(r request, s int) bool { return r.WaitTimeSeconds == s }) {
			t.Errorf("a wait of %v gives %v and the polls %+v, want %v seconds", wait, err, seen, want)
		}
	}
}

func TestBacklog(t *testing.T) {
	const counts = `{"Attributes": {"ApproximateNumberOfMessages": "1",
		"ApproximateNumberOfMessagesNotVisible": "20", "ApproximateNumberOfMessagesDelayed": "300"}}`
	backlog := func(host, reply string) (adapters.Backlog, error) {
		s := newStub(t, 200, reply)
		s.at.URL.Host = host
		admin, err := Queue{Name: "stubbed"}.Admin(t.Context(), s.at)
		if err != nil {
			t.Fatal(err)
		}
		defer admin.Close()
		return admin.Backlog(t.Context())
	}
	for host, lag := range map[string]time.Duration{"sqs.test": 0, "sqs.eu-west-2.amazonaws.com": 5 * time.Minute} {
		if got, err := backlog(host, counts); err != nil || got != (adapters.Backlog{Messages: 321, Lag: lag}) {
			t.Errorf("at %s, Backlog = %+v, %v; want 321 messages and a lag of %v", host, got, err, lag)
		}
	}
	if got, err := backlog("sqs.test", `{}`); err == nil {
		t.Errorf("a reply without counts gives %+v, want an error", got)
	}
}

func TestConnectingDoesTheHandshakeOfTheFirstCall(t *testing.T) {
	var handshakes atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"QueueUrl": "https://stub.test/q"}`) }))
	server.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { handshakes.Add(1); return nil, nil }}
	server.StartTLS()
	defer server.Close()
	address := server.Listener.Addr().String()
	at := adapters.Endpoint{URL: &url.URL{Scheme: "https", Host: address}, Dial: address, RootCAs: x509.NewCertPool()}
	at.RootCAs.AddCert(server.Certificate())
	for want := int64(1); want <= 2; want++ { // The second knows the queue's URL already.
		p, err := Queue{Name: "q"}.Producer(t.Context(), at)
		if err != nil {
			t.Fatal(err)
		}
		connected := handshakes.Load()
		if err := p.Send(t.Context(), []adapters.Message{{Body: []byte("a")}})[0]; err != nil || connected != want || handshakes.Load() != want {
			t.Errorf("%d handshakes at the connection and %d after a send, want %d: %v", connected, handshakes.Load(), want, err)
		}
		p.Close()
	}
}

func TestAWSGetsASecondAfterEachNewQueue(t *testing.T) {
	var calls []time.Time
	var actions []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		action := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AmazonSQS.")
		if action == "GetQueueUrl" {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"__type": "com.amazonaws.sqs#QueueDoesNotExist"}`)
			return
		}
		calls, actions = append(calls, time.Now()), append(actions, action)
		fmt.Fprint(w, `{"QueueUrl": "http://stub.test/q"}`)
	}))
	// Every socket goes to Dial, whatever the URL says.
	at := adapters.Endpoint{URL: &url.URL{Scheme: "http", Host: "sqs.eu-west-1.amazonaws.com"}, Dial: server.Listener.Addr().String()}
	admin, err := Queue{Name: "q", DeadLetters: true}.Admin(t.Context(), at)
	if err == nil {
		err = errors.Join(admin.Create(t.Context()), admin.Close())
	}
	server.Close()
	if err != nil || !slices.Equal(actions, []string{"CreateQueue", "GetQueueAttributes", "CreateQueue"}) || calls[1].Sub(calls[0]) < time.Second || time.Since(calls[2]) < time.Second {
		t.Errorf("%v at %v: %v", actions, calls, err)
	}
}
