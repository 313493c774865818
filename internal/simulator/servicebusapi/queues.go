package servicebusapi

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/oncecheck/oncecheck/internal/simulator"
)

const (
	deadLetterSuffix = "/$deadletterqueue"

	// minLock is below the service's five seconds, to let tests be quick.
	minLock = time.Second
	maxLock = 5 * time.Minute
	// forever stands for every longer duration, such as .NET's greatest.
	forever = 100 * 365 * 24 * time.Hour
)

var (
	queueName   = regexp.MustCompile(`^[a-z0-9]([a-z0-9._/-]{0,258}[a-z0-9])?$`)
	isoDuration = regexp.MustCompile(`^P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?$`)
)

// Settings holds the properties of a queue under the service's names for them.
// Durations are in ISO 8601, and a zero field has the service's default.
type Settings struct {
	LockDuration                        string
	RequiresDuplicateDetection          bool
	RequiresSession                     bool
	DefaultMessageTimeToLive            string `xml:",omitempty"`
	DeadLetteringOnMessageExpiration    bool
	DuplicateDetectionHistoryTimeWindow string
	MaxDeliveryCount                    int
	// These are refused.
	ForwardTo, ForwardDeadLetteredMessagesTo string `xml:",omitempty"`
}

// CreateQueue adds a queue and its dead-letter queue to broker.
func CreateQueue(broker *simulator.Broker, name string, s Settings) error {
	if name = strings.ToLower(name); !queueName.MatchString(name) {
		return fmt.Errorf("%.300q is not a valid queue name", name)
	}
	config, err := s.config()
	if err != nil {
		return err
	}
	// The dead-letter queue claims the name, so that of two rivals one wins both.
	if config.DeadLetters, err = broker.CreateQueue(name+deadLetterSuffix, simulator.Config{Lease: config.Lease}); err != nil {
		return err
	}
	_, err = broker.CreateQueue(name, config)
	return err
}

func deleteQueue(broker *simulator.Broker, name string) error {
	if err := broker.DeleteQueue(name); err != nil {
		return err
	}
	return broker.DeleteQueue(name + deadLetterSuffix)
}

func (s Settings) config() (simulator.Config, error) {
	s.LockDuration = cmp.Or(s.LockDuration, "PT1M")
	s.DuplicateDetectionHistoryTimeWindow = cmp.Or(s.DuplicateDetectionHistoryTimeWindow, "PT10M")
	s.MaxDeliveryCount = cmp.Or(s.MaxDeliveryCount, 10)

	lease, leaseErr := parseDuration("LockDuration", s.LockDuration)
	window, windowErr := parseDuration("DuplicateDetectionHistoryTimeWindow", s.DuplicateDetectionHistoryTimeWindow)
	ttl, ttlErr := parseDuration("DefaultMessageTimeToLive", cmp.Or(s.DefaultMessageTimeToLive, "PT0S"))
	switch err := errors.Join(leaseErr, windowErr, ttlErr); {
	case err != nil:
		return simulator.Config{}, err
	case lease < minLock || lease > maxLock:
		return simulator.Config{}, fmt.Errorf("LockDuration must be from %v to %v, not %v", minLock, maxLock, lease)
	case s.ForwardTo != "" || s.ForwardDeadLetteredMessagesTo != "":
		return simulator.Config{}, errors.New("the simulator does not support forwarding")
	case s.MaxDeliveryCount < 1:
		return simulator.Config{}, fmt.Errorf("MaxDeliveryCount must be at least 1, not %d", s.MaxDeliveryCount)
	}

	config := simulator.Config{
		Lease:             lease,
		MaxDeliveries:     s.MaxDeliveryCount,
		TTL:               ttl,
		DeadLetterExpired: s.DeadLetteringOnMessageExpiration,
		Meta:              s,
	}
	if s.RequiresSession {
		config.Ordering = simulator.Sessions
	}
	if s.RequiresDuplicateDetection {
		config.DeduplicationWindow = window
	}
	return config, nil
}

func parseDuration(property, text string) (time.Duration, error) {
	parts := isoDuration.FindStringSubmatch(text)
	if parts == nil || strings.Join(parts[1:], "") == "" {
		return 0, fmt.Errorf("%s must be a duration such as PT30S, not %.40q", property, text)
	}
	var total float64
	for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
		count, _ := strconv.ParseFloat(parts[i+1], 64) // 0 if absent, infinite if vast
		total += count * float64(unit)
	}
	return time.Duration(min(total, float64(forever))), nil
}
