package sqsapi

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

// The queue attributes that have an effect.
const (
	attrDelay        = "DelaySeconds"
	attrMaxSize      = "MaximumMessageSize"
	attrRetention    = "MessageRetentionPeriod"
	attrWait         = "ReceiveMessageWaitTimeSeconds"
	attrVisibility   = "VisibilityTimeout"
	attrRedrive      = "RedrivePolicy"
	attrFifo         = "FifoQueue"
	attrContentBased = "ContentBasedDeduplication"
	attrScope        = "DeduplicationScope"
	attrThroughput   = "FifoThroughputLimit"
)

// Documented limits.
const (
	maxDelaySeconds      = 900
	maxWaitSeconds       = 20
	maxVisibilitySeconds = 12 * 60 * 60
	maxMessageBytes      = 1 << 20
	maxReceiveCount      = 1000
	deduplicationWindow  = 5 * time.Minute
)

// attributeRule checks a value and returns its canonical form.
type attributeRule struct {
	canonical func(string) (string, error)
	fifoOnly  bool
}

var attributeRules = map[string]attributeRule{
	attrDelay:        {canonical: integer(0, maxDelaySeconds)},
	attrMaxSize:      {canonical: integer(1024, maxMessageBytes)},
	attrRetention:    {canonical: integer(60, 14*24*60*60)},
	attrWait:         {canonical: integer(0, maxWaitSeconds)},
	attrVisibility:   {canonical: integer(0, maxVisibilitySeconds)},
	attrRedrive:      {canonical: canonicalRedrive},
	attrFifo:         {canonical: boolean},
	attrContentBased: {canonical: boolean, fifoOnly: true},
	attrScope:        {canonical: oneOf("queue", "messageGroup"), fifoOnly: true},
	attrThroughput:   {canonical: oneOf("perQueue", "perMessageGroupId"), fifoOnly: true},

	// These are stored and otherwise ignored.
	"Policy":                       {canonical: anything},
	"RedriveAllowPolicy":           {canonical: anything},
	"KmsMasterKeyId":               {canonical: anything},
	"KmsDataKeyReusePeriodSeconds": {canonical: integer(60, 24*60*60)},
	"SqsManagedSseEnabled":         {canonical: boolean},
}

func integer(low, high int) func(string) (string, error) {
	return func(s string) (string, error) {
		n, err := strconv.Atoi(s)
		if err != nil || n < low || n > high {
			return "", fmt.Errorf("must be a whole number from %d to %d", low, high)
		}
		return strconv.Itoa(n), nil
	}
}

func oneOf(values ...string) func(string) (string, error) {
	return func(s string) (string, error) {
		if !slices.Contains(values, s) {
			return "", errors.New("must be " + strings.Join(values, " or "))
		}
		return s, nil
	}
}

func boolean(s string) (string, error)  { return oneOf("true", "false")(strings.ToLower(s)) }
func anything(s string) (string, error) { return s, nil }

func unknownAttribute(name string) error {
	return invalidAttributeName.with("This queue has no attribute %.80q.", name)
}

// settings is what SQS knows of a queue beyond the model. It is immutable, and
// lives in the queue's [simulator.Config.Meta].
type settings struct {
	attributes        map[string]string // in canonical form
	fifo              bool
	created, modified time.Time
	// idPrefix keeps message IDs from repeating between runs, which would
	// mislead a consumer that remembers them.
	idPrefix string
}

func defaultSettings(fifo bool) *settings {
	var random [8]byte
	rand.Read(random[:])
	s := &settings{
		attributes: map[string]string{
			attrDelay: "0", attrMaxSize: strconv.Itoa(maxMessageBytes), attrRetention: "345600", attrWait: "0", attrVisibility: "30",
		},
		fifo:     fifo,
		created:  time.Now(),
		idPrefix: fmt.Sprintf("%x-%x-4%x0-8%x0-", random[:4], random[4:6], random[6:7], random[7:]),
	}
	if fifo {
		maps.Copy(s.attributes, map[string]string{
			attrFifo: "true", attrContentBased: "false", attrScope: "queue", attrThroughput: "perQueue",
		})
	}
	return s
}

// number reads an attribute that its rule has shown to be one.
func (s *settings) number(name string) int {
	n, _ := strconv.Atoi(s.attributes[name])
	return n
}

// with returns a copy with some attributes changed.
func (s *settings) with(changes map[string]string) (*settings, error) {
	next := *s
	next.attributes, next.modified = maps.Clone(s.attributes), time.Now()
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		rule, known := attributeRules[name]
		if !known || rule.fifoOnly && !s.fifo {
			return nil, unknownAttribute(name)
		}
		value, err := rule.canonical(changes[name])
		switch {
		case err != nil:
			return nil, invalidAttributeValue.with("%s %v.", name, err)
		case name == attrFifo:
			if value != strconv.FormatBool(s.fifo) {
				return nil, invalidAttributeValue.with("%s cannot be changed.", name)
			}
		case value == "":
			delete(next.attributes, name)
		default:
			next.attributes[name] = value
		}
	}
	if next.attributes[attrThroughput] == "perMessageGroupId" && next.attributes[attrScope] != "messageGroup" {
		return nil, invalidAttributeValue.with("%s can be perMessageGroupId only if %s is messageGroup.", attrThroughput, attrScope)
	}
	return &next, nil
}

type redrivePolicy struct {
	Target string `json:"deadLetterTargetArn"`
	Count  int    `json:"maxReceiveCount"`
}

func parseRedrive(s string) (redrivePolicy, error) {
	// The count comes as a number or as a string.
	given := struct {
		Target string      `json:"deadLetterTargetArn"`
		Count  json.Number `json:"maxReceiveCount"`
	}{Count: "10"}
	if err := json.Unmarshal([]byte(s), &given); err != nil || given.Target == "" {
		return redrivePolicy{}, errors.New("must be a JSON object with deadLetterTargetArn and maxReceiveCount")
	}
	count, err := strconv.Atoi(given.Count.String())
	if err != nil || count < 1 || count > maxReceiveCount {
		return redrivePolicy{}, fmt.Errorf("must have a maxReceiveCount from 1 to %d", maxReceiveCount)
	}
	return redrivePolicy{given.Target, count}, nil
}

func canonicalRedrive(s string) (string, error) {
	if s == "" {
		return "", nil
	}
	policy, err := parseRedrive(s)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(policy)
	return string(text), err
}

// configFor translates a queue's settings for the model.
func (s *Server) configFor(name string, own *settings) (simulator.Config, error) {
	config := simulator.Config{
		Lease:         seconds(own.number(attrVisibility)),
		TTL:           seconds(own.number(attrRetention)),
		LateAcks:      !own.fifo,
		MoveOnReceive: true,
		Meta:          own,
	}
	if own.fifo {
		config.Ordering, config.DeduplicationWindow = simulator.Groups, deduplicationWindow
	}
	if own.attributes[attrRedrive] == "" {
		return config, nil
	}
	policy, err := parseRedrive(own.attributes[attrRedrive])
	if err != nil {
		return config, err
	}
	// Any region and account will do: a client may have built the ARN from its own.
	target, err := s.queue(policy.Target[strings.LastIndexByte(policy.Target, ':')+1:])
	switch {
	case err != nil || !strings.HasPrefix(policy.Target, "arn:") || target.Name() == name:
		return config, invalidParameter.with("The deadLetterTargetArn of %s is not the ARN of another existing queue.", attrRedrive)
	case target.fifo != own.fifo:
		return config, invalidParameter.with("The dead-letter queue in %s must be of the same type as its source.", attrRedrive)
	}
	config.DeadLetters, config.MaxDeliveries = target.Queue, policy.Count
	return config, nil
}
