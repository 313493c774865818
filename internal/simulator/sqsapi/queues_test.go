package sqsapi

import (
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
)

func TestLifeOfAQueue(t *testing.T) {
	t.Parallel()
	f := start(t)
	url := f.create("q", attrs{attrVisibility: "5"})
	equal(t, *url, f.endpoint+"/000000000000/q")
	equal(t, *f.create("q", attrs{attrVisibility: "05"}), *url)
	equal(t, *must(f.GetQueueUrl(f.ctx, &sqs.GetQueueUrlInput{QueueName: new("q")})).QueueUrl, *url)
	_, err := f.CreateQueue(f.ctx, &sqs.CreateQueueInput{QueueName: new("q"), Attributes: attrs{attrVisibility: "6"}})
	equal(t, errors.As(err, new(*types.QueueNameExists)), true)

	f.send(url, "a b c")
	f.receive(url, 1)
	must(f.SetQueueAttributes(f.ctx, &sqs.SetQueueAttributesInput{QueueUrl: url, Attributes: attrs{attrDelay: "900"}}))
	equal(t, f.attributes(url)[attrVisibility], "5")
	f.send(url, "d")
	equal(t, f.attributes(url)["ApproximateNumberOfMessagesDelayed"], "1")
	must(f.PurgeQueue(f.ctx, &sqs.PurgeQueueInput{QueueUrl: url}))
	equal(t, f.counts(url), "0 0 0")

	must(f.DeleteQueue(f.ctx, &sqs.DeleteQueueInput{QueueUrl: url}))
	_, err = f.ReceiveMessage(f.ctx, &sqs.ReceiveMessageInput{QueueUrl: url})
	equal(t, errors.As(err, new(*types.QueueDoesNotExist)), true)
	equal(t, code(err), "NonExistentQueue")
}

func TestListingIsPaged(t *testing.T) {
	t.Parallel()
	f := start(t)
	for _, name := range []string{"a3", "b", "a1", "a2"} {
		f.create(name, nil)
	}
	var pages [][]string
	for p := sqs.NewListQueuesPaginator(f, &sqs.ListQueuesInput{QueueNamePrefix: new("a"), MaxResults: new(int32(2))}); p.HasMorePages(); {
		var names []string
		for _, url := range must(p.NextPage(f.ctx)).QueueUrls {
			names = append(names, path.Base(url))
		}
		pages = append(pages, names)
	}
	equal(t, fmt.Sprint(pages), "[[a1 a2] [a3]]")
}

func TestURLsNameTheHostThatWasAsked(t *testing.T) {
	t.Parallel()
	_, reply := start(t).post("CreateQueue", strings.NewReader(`{"QueueName":"q"}`), func(r *http.Request) { r.Host = "localhost:1234" })
	equal(t, strings.TrimSpace(reply), `{"QueueUrl":"http://localhost:1234/000000000000/q"}`)
}
