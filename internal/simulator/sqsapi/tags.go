package sqsapi

import (
	"maps"
	"unicode/utf8"
)

// Documented limits.
const (
	maxTags     = 50
	maxTagKey   = 128
	maxTagValue = 256
)

// tag adds or replaces tags. After an error the settings are of no use.
func (s *settings) tag(tags map[string]string) error {
	for key, value := range tags {
		if key == "" || utf8.RuneCountInString(key) > maxTagKey || utf8.RuneCountInString(value) > maxTagValue {
			return invalidParameter.with("The tag %.80q must have a key of 1 to %d characters, and a value of up to %d.", key, maxTagKey, maxTagValue)
		}
	}
	if maps.Copy(s.tags, tags); len(s.tags) > maxTags {
		return invalidParameter.with("The queue would have %d tags, but may have %d at most.", len(s.tags), maxTags)
	}
	return nil
}

type tagRequest struct {
	queueRequest
	Tags map[string]string
}

func (c call) tagQueue(q queue, r tagRequest) (any, error) {
	if len(r.Tags) == 0 {
		return nil, missing("Tags")
	}
	return c.reconfigure(q, func(s *settings) error { return s.tag(r.Tags) })
}

type untagRequest struct {
	queueRequest
	TagKeys []string
}

func (c call) untagQueue(q queue, r untagRequest) (any, error) {
	if len(r.TagKeys) == 0 {
		return nil, missing("TagKeys")
	}
	return c.reconfigure(q, func(s *settings) error {
		for _, key := range r.TagKeys {
			delete(s.tags, key)
		}
		return nil
	})
}

type listTagsReply struct {
	Tags map[string]string `json:",omitempty"`
}

func (call) listQueueTags(q queue, _ queueRequest) (any, error) { return listTagsReply{q.tags}, nil }
