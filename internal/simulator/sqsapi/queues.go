package sqsapi

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

const (
	account       = "000000000000"
	arnPrefix     = "arn:aws:sqs:us-east-1:" + account + ":"
	fifoSuffix    = ".fifo"
	maxNameLength = 80
	maxListed     = 1000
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
}

func (c call) createQueue(r createQueueRequest) (any, error) {
	stem, fifo := strings.CutSuffix(r.QueueName, fifoSuffix)
	if !isName(stem) || len(r.QueueName) > maxNameLength {
		return nil, invalidParameter.with("QueueName must be 1 to %d letters, digits, hyphens and underscores.", maxNameLength)
	}
	if fifo != strings.EqualFold(r.Attributes[attrFifo], "true") {
		return nil, invalidParameter.with("QueueName must end in %s if, and only if, %s is true.", fifoSuffix, attrFifo)
	}
	wanted, err := defaultSettings(fifo).with(r.Attributes)
	if err != nil {
		return nil, err
	}
	config, err := c.configFor(r.QueueName, wanted)
	if err != nil {
		return nil, err
	}
	if q, err := c.broker.CreateQueue(r.QueueName, config); errors.Is(err, simulator.ErrQueueExists) {
		existing, ok := q.Config().Meta.(*settings)
		if !ok {
			return nil, queueNameExists.with("A queue of another protocol has this name.")
		}
		for _, name := range slices.Sorted(maps.Keys(r.Attributes)) {
			if existing.attributes[name] != wanted.attributes[name] {
				return nil, queueNameExists.with("A queue already exists with this name and another value for %s.", name)
			}
		}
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

type listQueuesRequest struct {
	QueueNamePrefix string
	MaxResults      *int
	NextToken       string // the last name of the page before
}

type listQueuesReply struct {
	QueueURLs []string `json:"QueueUrls,omitempty"`
	NextToken string   `json:",omitempty"`
}

func (c call) listQueues(r listQueuesRequest) (any, error) {
	limit := valueOr(r.MaxResults, maxListed)
	if err := checkRange("MaxResults", limit, 1, maxListed); err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(c.broker.QueueNames(), func(name string) bool {
		_, err := c.queue(name)
		return err != nil || name <= r.NextToken || !strings.HasPrefix(name, r.QueueNamePrefix)
	})
	var reply listQueuesReply
	if len(names) > limit && r.MaxResults != nil {
		reply.NextToken = names[limit-1]
	}
	for _, name := range names[:min(limit, len(names))] {
		reply.QueueURLs = append(reply.QueueURLs, c.url(name))
	}
	return reply, nil
}

func (c call) deleteQueue(q queue, _ queueRequest) (any, error) {
	return empty{}, c.broker.DeleteQueue(q.Name())
}

func (call) purgeQueue(q queue, _ queueRequest) (any, error) {
	q.Purge()
	return empty{}, nil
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
	c.reconfiguring.Lock()
	defer c.reconfiguring.Unlock()
	changed, err := q.Config().Meta.(*settings).with(r.Attributes)
	if err != nil {
		return nil, err
	}
	config, err := c.configFor(q.Name(), changed)
	if err != nil {
		return nil, err
	}
	q.Configure(config)
	return empty{}, nil
}

func valueOr(given *int, otherwise int) int {
	if given == nil {
		return otherwise
	}
	return *given
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }
