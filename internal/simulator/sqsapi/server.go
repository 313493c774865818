// Package sqsapi serves a simulated broker over the SQS JSON 1.0 protocol and
// the older Query protocol. It validates and translates; what a queue does is up
// to the model. It checks no credentials, so it is for loopback listeners only.
package sqsapi

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-json"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

// maxRequestBytes has room for the largest batch with every byte escaped.
const maxRequestBytes = 8 << 20

// Server is the SQS front end of a broker. It holds no state of the queues, so
// a new Server on the same broker is a restart.
type Server struct {
	broker    *simulator.Broker
	http      http.Server
	stopPolls context.CancelFunc
	// cooldown is the wait between two purges, and before a deleted name is free.
	cooldown time.Duration
	// reconfiguring makes a change of settings one step.
	reconfiguring sync.Mutex
}

// An Option changes how a [Server] behaves.
type Option func(*Server)

// WithoutCooldowns lets a queue be purged again, and the name of a deleted one
// be used again, at once. SQS refuses both for a minute.
func WithoutCooldowns() Option { return func(s *Server) { s.cooldown = 0 } }

// New returns a server that is not listening yet.
func New(b *simulator.Broker, options ...Option) *Server {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{broker: b, stopPolls: cancel, cooldown: time.Minute}
	for _, apply := range options {
		apply(s)
	}
	// No timeouts: a partition may hold a request half sent for as long as it likes.
	s.http.Handler = http.HandlerFunc(s.handle)
	s.http.BaseContext = func(net.Listener) context.Context { return ctx }
	return s
}

// Serve answers connections from l, and returns nil after [Server.Close].
func (s *Server) Serve(l net.Listener) error {
	if err := s.http.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close closes all listeners and connections at once, as a crash would.
func (s *Server) Close() error {
	defer s.stopPolls()
	return s.http.Close()
}

// call is one request in progress.
type call struct {
	*Server
	ctx  context.Context
	host string
	// trace is the request's X-Ray header.
	trace string
}

type action func(c call, body []byte) (any, error)

// empty is the reply of actions that return nothing.
type empty struct{}

var actions = map[string]action{
	"CreateQueue":                  decoded(call.createQueue),
	"GetQueueUrl":                  decoded(call.getQueueURL),
	"ListQueues":                   decoded(call.listQueues),
	"DeleteQueue":                  onQueue(call.deleteQueue),
	"PurgeQueue":                   onQueue(call.purgeQueue),
	"GetQueueAttributes":           onQueue(call.getQueueAttributes),
	"SetQueueAttributes":           onQueue(call.setQueueAttributes),
	"ListDeadLetterSourceQueues":   onQueue(call.listDeadLetterSourceQueues),
	"TagQueue":                     onQueue(call.tagQueue),
	"UntagQueue":                   onQueue(call.untagQueue),
	"ListQueueTags":                onQueue(call.listQueueTags),
	"AddPermission":                onQueue(call.addPermission),
	"RemovePermission":             onQueue(call.removePermission),
	"SendMessage":                  onQueue(call.sendMessage),
	"SendMessageBatch":             onQueue(call.sendMessageBatch),
	"ReceiveMessage":               onQueue(call.receiveMessage),
	"DeleteMessage":                onQueue(single(queue.delete)),
	"DeleteMessageBatch":           onQueue(batched(queue.delete)),
	"ChangeMessageVisibility":      onQueue(single(queue.changeVisibility)),
	"ChangeMessageVisibilityBatch": onQueue(batched(queue.changeVisibility)),
}

func decoded[Request any](do func(call, Request) (any, error)) action {
	return func(c call, body []byte) (any, error) {
		var r Request
		if err := json.Unmarshal(body, &r); err != nil {
			return nil, serialization.with("The request does not have this action's form: %v.", err)
		}
		return do(c, r)
	}
}

// queueRequest is part of every request that names a queue by its URL.
type queueRequest struct {
	QueueURL string `json:"QueueUrl"`
}

func (r queueRequest) url() string { return r.QueueURL }

func onQueue[Request interface{ url() string }](do func(call, queue, Request) (any, error)) action {
	return decoded(func(c call, r Request) (any, error) {
		url := r.url()
		if url == "" {
			return nil, missing("QueueUrl")
		}
		q, err := c.queue(url[strings.LastIndexByte(url, '/')+1:])
		if err != nil {
			return nil, err
		}
		return do(c, q, r)
	})
}

// buffers each hold a request and then its reply. Decoding copies what it keeps.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	name, isJSON := strings.CutPrefix(r.Header.Get("X-Amz-Target"), "AmazonSQS.")
	request, err := readBody(w, r, buffer)
	if err == nil && !isJSON {
		name, request, err = readForm(r, request)
	}
	var reply any
	if err == nil {
		reply, err = call{s, r.Context(), r.Host, r.Header.Get("X-Amzn-Trace-Id")}.perform(name, request)
	}
	if err != nil && r.Context().Err() != nil {
		panic(http.ErrAbortHandler) // the client or the server has gone: answer nothing
	}

	status := http.StatusOK
	var refused *refusal
	if err != nil {
		refused = asRefusal(err)
		status = refused.status()
		w.Header().Set("X-Amzn-Query-Error", refused.code+";Sender")
	}
	buffer.Reset()
	contentType := "application/x-amz-json-1.0"
	if isJSON {
		err = writeJSON(buffer, reply, refused)
	} else {
		contentType, err = "text/xml", writeXML(buffer, name, reply, refused)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(buffer.Len()))
	w.WriteHeader(status)
	_, _ = buffer.WriteTo(w) // to a client that has gone, this is a lost reply
}

// readBody reads to the end, which also makes net/http watch for the client to go away.
func readBody(w http.ResponseWriter, r *http.Request, body *bytes.Buffer) ([]byte, error) {
	if r.ContentLength > maxRequestBytes {
		return nil, errRequestTooLarge
	}
	body.Reset()
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxRequestBytes)); err != nil {
		if errors.As(err, new(*http.MaxBytesError)) {
			return nil, errRequestTooLarge
		}
		return nil, serialization.with("The request could not be read: %v.", err)
	}
	return body.Bytes(), nil
}

func (c call) perform(name string, request []byte) (any, error) {
	do := actions[name]
	if do == nil {
		return nil, unsupported.with("The simulator does not support the action %.80q.", name)
	}
	return do(c, request)
}

func writeJSON(out *bytes.Buffer, reply any, refused *refusal) error {
	if refused != nil {
		reply = errorReply{"com.amazonaws.sqs#" + refused.name, refused.message}
	}
	return json.NewEncoder(out).EncodeWithOption(reply, json.DisableHTMLEscape())
}
