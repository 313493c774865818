package sqsapi

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

// Region is the one that ARNs name. Requests may be signed for any.
const Region = "us-east-1"

const (
	account       = "000000000000"
	arnPrefix     = "arn:aws:sqs:" + Region + ":" + account + ":"
	fifoSuffix    = ".fifo"
	maxNameLength = 80
)

// queue is a queue of the model with its settings as this request found them.
type queue struct {
	*simulator.Queue
	*settings
}

// queue finds one by name. Those of other front ends do not exist here.
func (s *Server) queue(name string) (queue, error) {
	q, err := s.broker.Queue(name)
	if err != nil {
		return queue{}, err
	}
	own, ok := q.Config().Meta.(*settings)
	if !ok {
		return queue{}, errNoQueue
	}
	return queue{q, own}, nil
}

// url names the host that the client asked for, since some SDKs send later
// requests there and would otherwise bypass a proxy.
func (c call) url(name string) string { return "http://" + c.host + "/" + account + "/" + name }

// isName says whether s is fit to name a queue or a batch entry.
func isName(s string) bool {
	return s != "" && len(s) <= maxNameLength && !strings.ContainsFunc(s, notInName)
}

func notInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
}

type createQueueRequest struct {
	QueueName  string
	Attributes map[string]string
	Tags       map[string]string `json:"tags"`
}

// CreateQueue adds a queue with the default attributes: a FIFO queue if its
// name ends in .fifo. It returns the URL that leads to the queue through host.
func (s *Server) CreateQueue(host, name string) (string, error) {
	c, r := call{Server: s, host: host}, createQueueRequest{QueueName: name}
	if strings.HasSuffix(name, fifoSuffix) {
		r.Attributes = map[string]string{attrFifo: "true"}
	}
	if _, err := c.createQueue(r); err != nil {
		return "", errors.New(asRefusal(err).message)
	}
	return c.url(name), nil
}

func (c call) createQueue(r createQueueRequest) (any, error) {
	stem, fifo := strings.CutSuffix(r.QueueName, fifoSuffix)
	if !isName(stem) || len(r.QueueName) > maxNameLength {
		return nil, invalidParameter.with("QueueName must be 1 to %d letters, digits, hyphens and underscores.", maxNameLength)
	}
	if fifo != strings.EqualFold(r.Attributes[attrFifo], "true") {
		return nil, invalidParameter.with("QueueName must end in %s if, and only if, %s is true.", fifoSuffix, attrFifo)
	}
	wanted := defaultSettings(fifo)
	if err := cmp.Or(wanted.set(r.Attributes), wanted.tag(r.Tags), c.checkRedrive(r.QueueName, wanted)); err != nil {
		return nil, err
	}
	wanted.deduplicatesByGroup = wanted.attributes[attrScope] == "messageGroup"
	switch q, err := c.broker.CreateQueue(r.QueueName, c.configFor(r.QueueName, wanted)); {
	case errors.Is(err, simulator.ErrQueueExists):
		existing, ok := q.Config().Meta.(*settings)
		if !ok {
			return nil, queueNameExists.with("A queue of another protocol has this name.")
		}
		for _, name := range slices.Sorted(maps.Keys(r.Attributes)) {
			if existing.attributes[name] != wanted.attributes[name] {
				return nil, queueNameExists.with("A queue already exists with this name and another value for %s.", name)
			}
		}
	case err != nil:
		return nil, err
	}
	return queueRequest{c.url(r.QueueName)}, nil
}

func (c call) getQueueURL(r struct{ QueueName string }) (any, error) {
	if r.QueueName == "" {
		return nil, missing("QueueName")
	}
	if _, err := c.queue(r.QueueName); err != nil {
		return nil, err
	}
	return queueRequest{c.url(r.QueueName)}, nil
}

func (c call) deleteQueue(q queue, _ queueRequest) (any, error) {
	return empty{}, c.broker.DeleteQueue(q.Name())
}

func (c call) purgeQueue(q queue, _ queueRequest) (any, error) {
	return c.reconfigure(q, func(s *settings) error {
		if time.Since(s.purged) < c.cooldown {
			return purgeInProgress.with("The queue %s can be purged only once in 60 seconds.", q.Name())
		}
		s.purged = time.Now()
		q.Purge()
		return nil
	})
}

type getAttributesRequest struct {
	queueRequest
	AttributeNames []string
}

type getAttributesReply struct {
	Attributes map[string]string `json:",omitempty"`
}

func (call) getQueueAttributes(q queue, r getAttributesRequest) (any, error) {
	counts := q.Counts()
	all := map[string]string{
		"QueueArn":                              arnPrefix + q.Name(),
		"CreatedTimestamp":                      strconv.FormatInt(q.created.Unix(), 10),
		"LastModifiedTimestamp":                 strconv.FormatInt(q.modified.Unix(), 10),
		"ApproximateNumberOfMessages":           strconv.Itoa(counts.Ready),
		"ApproximateNumberOfMessagesNotVisible": strconv.Itoa(counts.Leased),
		"ApproximateNumberOfMessagesDelayed":    strconv.Itoa(counts.Delayed),
	}
	maps.Copy(all, q.attributes)
	chosen := map[string]string{}
	for _, name := range r.AttributeNames {
		_, settable := attributeRules[name]
		switch value, set := all[name]; {
		case name == "All":
			chosen = all
		case set:
			chosen[name] = value
		case !settable:
			return nil, unknownAttribute(name)
		}
	}
	return getAttributesReply{chosen}, nil
}

type setAttributesRequest struct {
	queueRequest
	Attributes map[string]string
}

func (c call) setQueueAttributes(q queue, r setAttributesRequest) (any, error) {
	if len(r.Attributes) == 0 {
		return nil, missing("Attributes")
	}
	return c.reconfigure(q, func(s *settings) error {
		if err := s.set(r.Attributes); err != nil || r.Attributes[attrRedrive] == "" {
			return err
		}
		return c.checkRedrive(q.Name(), s)
	})
}

// reconfigure has change work on a copy of a queue's settings, and keeps the
// copy if it succeeds.
func (s *Server) reconfigure(q queue, change func(*settings) error) (any, error) {
	s.reconfiguring.Lock()
	defer s.reconfiguring.Unlock()
	next := *q.Config().Meta.(*settings)
	next.attributes, next.tags = maps.Clone(next.attributes), maps.Clone(next.tags)
	if err := change(&next); err != nil {
		return nil, err
	}
	q.Configure(s.configFor(q.Name(), &next))
	return empty{}, nil
}

func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
