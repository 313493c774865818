package sqsapi

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-json"
)

// The older Query protocol has the same members as the JSON protocol, but
// flattens lists and maps under singular names. So a form is rewritten as the
// JSON request, and the JSON reply as XML.

// queryLists and queryMaps give the JSON name of each flattened member.
var (
	queryLists = map[string]string{
		"AttributeName":                            "AttributeNames",
		"MessageAttributeName":                     "MessageAttributeNames",
		"MessageSystemAttributeName":               "MessageSystemAttributeNames",
		"TagKey":                                   "TagKeys",
		"AWSAccountId":                             "AWSAccountIds",
		"ActionName":                               "Actions",
		"SendMessageBatchRequestEntry":             "Entries",
		"DeleteMessageBatchRequestEntry":           "Entries",
		"ChangeMessageVisibilityBatchRequestEntry": "Entries",
	}
	queryMaps = map[string]string{
		"Attribute": "Attributes", "MessageAttribute": "MessageAttributes", "MessageSystemAttribute": "MessageSystemAttributes",
		"Tag": "Tags",
	}
	queryNumbers = []string{"DelaySeconds", "VisibilityTimeout", "WaitTimeSeconds", "MaxNumberOfMessages", "MaxResults"}
)

// keyName is what the entries of a flattened map call their key.
func keyName(member string) string {
	if member == "Tag" {
		return "Key"
	}
	return "Name"
}

// maxKeyParts is more than the deepest parameter has.
const maxKeyParts = 8

// formNode is the parameters that share a prefix, by their next dotted part.
type formNode struct {
	value    string
	children map[string]*formNode
}

// readForm returns the action of a Query request, and its JSON equivalent.
func readForm(r *http.Request, body []byte) (action string, request []byte, err error) {
	form, err := url.ParseQuery(r.URL.RawQuery + "&" + string(body))
	if err != nil {
		return "", nil, serialization.with("The request is not a valid form: %.200v.", err)
	}
	if action = form.Get("Action"); action == "" {
		return "", nil, missing("Action")
	}
	// A request may name its queue by being sent to it.
	form.Set("QueueUrl", cmp.Or(form.Get("QueueUrl"), strings.Trim(r.URL.Path, "/")))
	var root formNode
	for key, values := range form {
		if !utf8.ValidString(values[0]) {
			return action, nil, invalidMessageContents.with("The parameter %.80q is not UTF-8.", key)
		}
		// An empty list is written as an empty value, but an empty ID is a mistake to refuse.
		if values[0] != "" || strings.HasSuffix(key, "Id") {
			root.put(strings.SplitN(key, ".", maxKeyParts), values[0])
		}
	}
	request, err = json.Marshal(root.asJSON(""))
	return action, request, err
}

func (n *formNode) put(path []string, value string) {
	for _, part := range path {
		if n.children == nil {
			n.children = map[string]*formNode{}
		}
		if n.children[part] == nil {
			n.children[part] = new(formNode)
		}
		n = n.children[part]
	}
	n.value = value
}

// asJSON returns the value of the member with this name.
func (n *formNode) asJSON(name string) any {
	if n == nil {
		return ""
	}
	if n.children == nil {
		if number, err := strconv.Atoi(n.value); err == nil && slices.Contains(queryNumbers, name) {
			return number
		}
		return n.value
	}
	object := map[string]any{}
	for member, child := range n.children {
		switch {
		case queryLists[member] != "":
			var list []any
			for _, item := range child.items() {
				list = append(list, item.asJSON(""))
			}
			object[queryLists[member]] = list
		case queryMaps[member] != "":
			pairs := map[string]any{}
			for _, pair := range child.items() {
				key, _ := pair.children[keyName(member)].asJSON("").(string)
				pairs[key] = pair.children["Value"].asJSON("")
			}
			object[queryMaps[member]] = pairs
		default:
			object[member] = child.asJSON(member)
		}
	}
	return object
}

// items returns the children in the order of their numbers.
func (n *formNode) items() (items []*formNode) {
	byNumber := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
	for _, number := range slices.SortedFunc(maps.Keys(n.children), byNumber) {
		items = append(items, n.children[number])
	}
	return items
}

// writeXML writes the Query protocol's form of an action's reply or refusal.
func writeXML(out *bytes.Buffer, action string, reply any, refused *refusal) error {
	x := xmlWriter{out, action}
	out.WriteString(xml.Header)
	if refused != nil {
		x.element("ErrorResponse", map[string]any{
			"Error": map[string]any{"Type": "Sender", "Code": refused.code, "Message": refused.message}, "RequestId": rand.Text(),
		})
		return nil
	}
	var result map[string]any
	text, err := json.Marshal(reply)
	if err == nil {
		err = json.Unmarshal(text, &result)
	}
	fmt.Fprintf(out, `<%sResponse xmlns="http://queue.amazonaws.com/doc/2012-11-05/">`, action)
	if _, nothing := reply.(empty); !nothing {
		x.element(action+"Result", result)
	}
	x.element("ResponseMetadata", map[string]any{"RequestId": rand.Text()})
	fmt.Fprintf(out, "</%sResponse>", action)
	return err
}

type xmlWriter struct {
	out    *bytes.Buffer
	action string
}

// element writes a decoded JSON value. Its name is always one of ours.
func (x xmlWriter) element(name string, value any) {
	fmt.Fprintf(x.out, "<%s>", name)
	if object, ok := value.(map[string]any); ok {
		for _, member := range slices.Sorted(maps.Keys(object)) {
			x.member(member, object[member])
		}
	} else {
		_ = xml.EscapeText(x.out, fmt.Append(nil, value)) // A buffer takes all.
	}
	fmt.Fprintf(x.out, "</%s>", name)
}

func (x xmlWriter) member(name string, value any) {
	singular := strings.TrimSuffix(name, "s")
	switch name {
	case "Successful":
		singular = x.action + "ResultEntry"
	case "queueUrls":
		singular = "QueueUrl"
	case "Failed":
		singular = "BatchResultErrorEntry"
	}
	if list, ok := value.([]any); ok {
		for _, item := range list {
			x.element(singular, item)
		}
	} else if pairs, ok := value.(map[string]any); ok && queryMaps[singular] == name {
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			x.element(singular, map[string]any{keyName(singular): key, "Value": pairs[key]})
		}
	} else {
		x.element(name, value)
	}
}
