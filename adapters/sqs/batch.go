package sqs

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/oncecheck/oncecheck/adapters"
)

var errNotInReply = errors.New("the reply to the batch says nothing of this entry")

// entryID names the entry at index i of a batch.
func entryID(i int) *string { return aws.String(strconv.Itoa(i)) }

// entryResults reads the reply to a batch of n entries. Its HTTP status says
// nothing of them: an entry has succeeded only if the reply lists it so.
func entryResults[E any](n int, successful []E, id func(E) *string, failed []types.BatchResultErrorEntry) []error {
	results := adapters.ForAll(n, errNotInReply)
	record := func(id *string, result error) {
		if i, err := strconv.Atoi(aws.ToString(id)); err == nil && i >= 0 && i < n {
			results[i] = result
		}
	}
	for _, entry := range successful {
		record(id(entry), nil)
	}
	for _, entry := range failed {
		err := fmt.Errorf("%s: %s", aws.ToString(entry.Code), aws.ToString(entry.Message))
		if entry.SenderFault {
			err = adapters.Definite(err)
		}
		record(entry.Id, err)
	}
	return results
}
