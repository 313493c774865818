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

	maxLock            = 5 * time.Minute
	maxDetectionWindow = 7 * 24 * time.Hour
	// never is .NET's greatest duration, by which the service says so.
	never = "P10675199DT2H48M5.4775807S"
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
	DefaultMessageTimeToLive            string
	DeadLetteringOnMessageExpiration    bool
	DuplicateDetectionHistoryTimeWindow string
	MaxDeliveryCount                    int
	// These are stored and have no effect.
	MaxSizeInMegabytes                                         int
	EnableBatchedOperations, EnablePartitioning, EnableExpress bool
	AutoDeleteOnIdle                                           string
	UserMetadata                                               string `xml:",omitempty"`
	// Any but Active is refused.
	Status string
	// These are refused.
	ForwardTo, ForwardDeadLetteredMessagesTo string `xml:",omitempty"`
}

// CreateQueue adds a queue and its dead-letter queue to broker.
func CreateQueue(broker *simulator.Broker, name string, s Settings, options ...Option) error {
	return behaviourOf(options).createQueue(broker, name, s)
}

func (b behaviour) createQueue(broker *simulator.Broker, name string, s Settings) error {
	if name = strings.ToLower(name); !queueName.MatchString(name) {
		return fmt.Errorf("%.300q is not a valid queue name", name)
	}
	config, err := b.config(s)
	if err != nil {
		return err
	}
	// The dead-letter queue claims the name, so that of two rivals one wins both.
	if config.DeadLetters, err = broker.CreateQueue(name+deadLetterSuffix, simulator.Config{Lease: config.Lease}); err != nil {
		return err
	}
	if _, err = broker.CreateQueue(name, config); err != nil {
		return errors.Join(err, broker.DeleteQueue(name+deadLetterSuffix))
	}
	return nil
}

// findQueue returns a queue and its settings. A dead-letter queue is no entity.
func findQueue(broker *simulator.Broker, name string) (*simulator.Queue, Settings, error) {
	queue, err := broker.Queue(name)
	if err != nil {
		return nil, Settings{}, err
	}
	settings, ours := queue.Config().Meta.(Settings)
	if !ours {
		return nil, Settings{}, simulator.ErrNoQueue
	}
	return queue, settings, nil
}

func (b behaviour) updateQueue(broker *simulator.Broker, name string, s Settings) error {
	queue, old, err := findQueue(broker, name)
	if err != nil {
		return err
	}
	if s.RequiresSession != old.RequiresSession || s.RequiresDuplicateDetection != old.RequiresDuplicateDetection {
		return errors.New("RequiresSession and RequiresDuplicateDetection cannot be changed")
	}
	config, err := b.config(s)
	if err != nil {
		return err
	}
	config.DeadLetters = queue.Config().DeadLetters
	config.DeadLetters.Configure(simulator.Config{Lease: config.Lease})
	queue.Configure(config)
	return nil
}

func deleteQueue(broker *simulator.Broker, name string) error {
	if _, _, err := findQueue(broker, name); err != nil {
		return err
	}
	if err := broker.DeleteQueue(name); err != nil {
		return err
	}
	return broker.DeleteQueue(name + deadLetterSuffix)
}

func (b behaviour) config(s Settings) (simulator.Config, error) {
	s.LockDuration = cmp.Or(s.LockDuration, "PT1M")
	s.DuplicateDetectionHistoryTimeWindow = cmp.Or(s.DuplicateDetectionHistoryTimeWindow, "PT10M")
	s.MaxDeliveryCount = cmp.Or(s.MaxDeliveryCount, 10)
	s.DefaultMessageTimeToLive, s.AutoDeleteOnIdle = cmp.Or(s.DefaultMessageTimeToLive, never), cmp.Or(s.AutoDeleteOnIdle, never)
	s.MaxSizeInMegabytes, s.Status = cmp.Or(s.MaxSizeInMegabytes, 1024), cmp.Or(s.Status, "Active")

	lease, leaseErr := parseDuration("LockDuration", s.LockDuration)
	window, windowErr := parseDuration("DuplicateDetectionHistoryTimeWindow", s.DuplicateDetectionHistoryTimeWindow)
	ttl, ttlErr := parseDuration("DefaultMessageTimeToLive", s.DefaultMessageTimeToLive)
	switch err := errors.Join(leaseErr, windowErr, ttlErr); {
	case err != nil:
		return simulator.Config{}, err
	case lease < b.minLock || lease > maxLock:
		return simulator.Config{}, fmt.Errorf("LockDuration must be from %v to %v, not %v", b.minLock, maxLock, lease)
	case s.ForwardTo != "" || s.ForwardDeadLetteredMessagesTo != "":
		return simulator.Config{}, errors.New("the simulator does not support forwarding")
	case s.Status != "Active":
		return simulator.Config{}, fmt.Errorf("the simulator does not support the Status %.40q", s.Status)
	case window > maxDetectionWindow:
		return simulator.Config{}, fmt.Errorf("DuplicateDetectionHistoryTimeWindow may be 7 days at most, not %v", window)
	case s.MaxDeliveryCount < 1 || s.MaxDeliveryCount > b.maxDeliveries:
		return simulator.Config{}, fmt.Errorf("MaxDeliveryCount must be from 1 to %d, not %d", b.maxDeliveries, s.MaxDeliveryCount)
	case ttl == forever:
		ttl = 0 // which spares each message a timer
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
