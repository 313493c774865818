package sqsapi

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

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

// The queue attributes that are only stored.
const (
	attrPolicy   = "Policy"
	attrKey      = "KmsMasterKeyId"
	attrKeyReuse = "KmsDataKeyReusePeriodSeconds"
	attrManaged  = "SqsManagedSseEnabled"
)

// Documented limits.
const (
	maxDelaySeconds      = 900
	maxWaitSeconds       = 20
	maxVisibilitySeconds = 12 * 60 * 60
	maxMessageBytes      = 1 << 20
	maxReceiveCount      = 1000
	maxPolicyBytes       = 20 << 10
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
	attrFifo:         {canonical: boolean, fifoOnly: true},
	attrContentBased: {canonical: boolean, fifoOnly: true},
	attrScope:        {canonical: oneOf("queue", "messageGroup"), fifoOnly: true},
	attrThroughput:   {canonical: oneOf("perQueue", "perMessageGroupId"), fifoOnly: true},

	attrPolicy:           {canonical: text},
	"RedriveAllowPolicy": {canonical: text},
	attrKey:              {canonical: text},
	attrKeyReuse:         {canonical: integer(60, 24*60*60)},
	attrManaged:          {canonical: boolean},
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

func boolean(s string) (string, error) { return oneOf("true", "false")(strings.ToLower(s)) }

func text(s string) (string, error) {
	if len(s) > maxPolicyBytes {
		return "", fmt.Errorf("may have %d bytes at most", maxPolicyBytes)
	}
	return s, nil
}

func unknownAttribute(name string) error {
	return invalidAttributeName.with("This queue has no attribute %.80q.", name)
}

// settings is what SQS knows of a queue beyond the model. It lives in the
// queue's [simulator.Config.Meta], where it is immutable: see [Server.reconfigure].
type settings struct {
	attributes map[string]string // in canonical form
	tags       map[string]string
	fifo       bool
	// deduplicatesByGroup is the scope that the queue was created with. AWS reports a
	// later change of scope, and goes on as before.
	deduplicatesByGroup       bool
	created, modified, purged time.Time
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
			attrManaged: "true",
		},
		tags:     map[string]string{},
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

// set changes some attributes. After an error the settings are of no use.
func (s *settings) set(changes map[string]string) error {
	s.modified = time.Now()
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		rule, known := attributeRules[name]
		if !known || rule.fifoOnly && !s.fifo {
			return unknownAttribute(name)
		}
		value, err := rule.canonical(changes[name])
		switch {
		case err != nil && name == attrRedrive:
			return invalidParameter.with("%s %v.", name, err)
		case err != nil:
			return invalidAttributeValue.with("%s %v.", name, err)
		case name == attrFifo && value != "true":
			return invalidAttributeValue.with("%s cannot be changed.", name)
		case value == "":
			delete(s.attributes, name)
		default:
			s.attributes[name] = value
		}
	}
	if s.attributes[attrThroughput] == "perMessageGroupId" && s.attributes[attrScope] != "messageGroup" {
		return invalidAttributeValue.with("%s can be perMessageGroupId only if %s is messageGroup.", attrThroughput, attrScope)
	}
	return s.chooseEncryption(changes)
}

// chooseEncryption leaves one kind of encryption on: the one that changes asks for.
func (s *settings) chooseEncryption(changes map[string]string) error {
	wantsKey, wantsManaged := changes[attrKey] != "", strings.EqualFold(changes[attrManaged], "true")
	switch {
	case wantsKey && wantsManaged:
		return invalidAttributeName.with("A queue has one kind of encryption: give %s or %s.", attrKey, attrManaged)
	case wantsKey:
		s.attributes[attrManaged] = "false"
		s.attributes[attrKeyReuse] = cmp.Or(s.attributes[attrKeyReuse], "300")
	case wantsManaged || s.attributes[attrKey] == "":
		delete(s.attributes, attrKey)
		delete(s.attributes, attrKeyReuse)
	}
	return nil
}

// configFor translates a queue's settings for the model.
func (s *Server) configFor(name string, own *settings) simulator.Config {
	config := simulator.Config{
		Lease:          seconds(own.number(attrVisibility)),
		TTL:            seconds(own.number(attrRetention)),
		LateAcks:       !own.fifo,
		LateExtensions: !own.fifo,
		MoveOnReceive:  true,
		NameCooldown:   s.cooldown,
		Meta:           own,
	}
	if own.fifo {
		config.Ordering, config.DeduplicationWindow = simulator.Groups, deduplicationWindow
	}
	// A queue may name itself, and then its messages have nowhere to go.
	policy := own.redrive()
	if target, err := s.queue(policy.targetName()); err == nil && target.Name() != name {
		config.DeadLetters, config.MaxDeliveries = target.Queue, policy.Count
	}
	return config
}
