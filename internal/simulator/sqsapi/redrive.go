package sqsapi

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/goccy/go-json"
)

type redrivePolicy struct {
	Target string `json:"deadLetterTargetArn"`
	Count  int    `json:"maxReceiveCount"`
}

// targetName ignores the region and the account: a client may have built the
// ARN from its own.
func (p redrivePolicy) targetName() string { return p.Target[strings.LastIndexByte(p.Target, ':')+1:] }

func parseRedrive(s string) (redrivePolicy, error) {
	// The count comes as a number or as a string.
	var given struct {
		Target string      `json:"deadLetterTargetArn"`
		Count  json.Number `json:"maxReceiveCount"`
	}
	if err := json.Unmarshal([]byte(s), &given); err != nil || !strings.HasPrefix(given.Target, "arn:") {
		return redrivePolicy{}, errors.New("must be a JSON object with an ARN in deadLetterTargetArn, and a maxReceiveCount")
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
	canonical, err := json.Marshal(policy)
	return string(canonical), err
}

// redrive returns the queue's policy, which is zero if it has none.
func (s *settings) redrive() redrivePolicy {
	policy, _ := parseRedrive(s.attributes[attrRedrive])
	return policy
}

// checkRedrive demands that the named queue's dead-letter queue, if it has one, can serve.
func (s *Server) checkRedrive(name string, own *settings) error {
	policy := own.redrive()
	if policy.Target == "" {
		return nil
	}
	switch target, err := s.queue(policy.targetName()); {
	case err != nil:
		return invalidParameter.with("The deadLetterTargetArn in the %s of %s names no existing queue.", attrRedrive, name)
	case target.fifo != own.fifo:
		return invalidParameter.with("The dead-letter queue in %s must be of the same type as its source.", attrRedrive)
	}
	return nil
}
