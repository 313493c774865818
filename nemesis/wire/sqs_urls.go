package wire

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
)

// urlActions are those whose replies hold the URLs of queues, and no other text.
var urlActions = []string{"GetQueueUrl", "CreateQueue", "ListQueues", "ListDeadLetterSourceQueues"}

// urlOrigin matches the scheme and the host of a URL that begins a value, in XML or
// in JSON, which may escape its slashes. The = keeps XML's namespaces out.
var urlOrigin = regexp.MustCompile(`([^=]"|>)https?:\\?/\\?/[^/\\"<]+`)

// withOwnURLs returns a reply whose queue URLs name the host that the client asked,
// or nil if there is nothing to change. LocalStack names a host of its own, and some
// SDKs follow a queue's URL, which would lead them past the proxy.
func (e *exchange) withOwnURLs(m *httpMessage, reply []byte) []byte {
	if !slices.Contains(urlActions, e.action) || !plainHost.MatchString(e.request.Host) {
		return nil
	}
	content := m.content(reply)
	changed := urlOrigin.ReplaceAll(content, []byte("${1}http://"+e.request.Host))
	if bytes.Equal(changed, content) {
		return nil
	}
	header := e.reply.Header.Clone()
	header.Del("X-Amz-Crc32")
	return e.forgeReply(http.StatusOK, header, changed)
}

// plainHost matches a host that needs no escaping.
var plainHost = regexp.MustCompile(`^[\w.:\[\]-]+$`)
