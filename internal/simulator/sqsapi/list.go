package sqsapi

import "strings"

const maxListed = 1000

// paging is part of every request for a list of queues.
type paging struct {
	MaxResults *int
	NextToken  string // the last name of the page before
}

// page returns the URLs of some of the queues that match, and the token for the rest.
func (c call) page(p paging, matches func(queue) bool) (urls []string, next string, err error) {
	limit := valueOr(p.MaxResults, maxListed)
	if err := checkRange("MaxResults", limit, 1, maxListed); err != nil {
		return nil, "", err
	}
	last := ""
	for _, name := range c.broker.QueueNames() {
		switch q, err := c.queue(name); {
		case err != nil || name <= p.NextToken || !matches(q):
		case len(urls) < limit:
			urls, last = append(urls, c.url(name)), name
		case p.MaxResults != nil:
			return urls, last, nil
		}
	}
	return urls, "", nil
}

type listQueuesRequest struct {
	paging
	QueueNamePrefix string
}

type listQueuesReply struct {
	QueueURLs []string `json:"QueueUrls,omitempty"`
	NextToken string   `json:",omitempty"`
}

func (c call) listQueues(r listQueuesRequest) (any, error) {
	urls, next, err := c.page(r.paging, func(q queue) bool { return strings.HasPrefix(q.Name(), r.QueueNamePrefix) })
	return listQueuesReply{urls, next}, err
}

type listSourcesRequest struct {
	queueRequest
	paging
}

type listSourcesReply struct {
	QueueURLs []string `json:"queueUrls"` // SDKs require it, even if empty
	NextToken string   `json:",omitempty"`
}

func (c call) listDeadLetterSourceQueues(target queue, r listSourcesRequest) (any, error) {
	urls, next, err := c.page(r.paging, func(q queue) bool { return q.redrive().targetName() == target.Name() })
	return listSourcesReply{append([]string{}, urls...), next}, err
}
