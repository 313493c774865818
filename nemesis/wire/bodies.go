package wire

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/oncecheck/oncecheck/internal/amqp10"
)

// sqsBodies decodes a send or a receive's reply, in either of SQS's protocols.
// What the broker would refuse has no bodies.
func sqsBodies(unit Unit) (bodies []string) {
	e := unit.Detail.(*exchange)
	var content struct {
		MessageBody string
		Entries     []struct{ MessageBody string }
		Messages    []struct{ Body string } `xml:"ReceiveMessageResult>Message"`
	}
	switch {
	case unit.Point == Delivery && e.speaksJSON():
		_ = json.Unmarshal(e.answer, &content)
	case unit.Point == Delivery:
		_ = xml.Unmarshal(e.answer, &content)
	case e.speaksJSON():
		_ = json.Unmarshal(e.content, &content)
	default:
		form, _ := url.ParseQuery(e.request.URL.RawQuery + "&" + string(e.content))
		for _, key := range slices.Sorted(maps.Keys(form)) {
			if strings.HasSuffix(key, "MessageBody") {
				bodies = append(bodies, form.Get(key))
			}
		}
	}
	if content.MessageBody != "" {
		bodies = append(bodies, content.MessageBody)
	}
	for _, entry := range content.Entries {
		bodies = append(bodies, entry.MessageBody)
	}
	for _, message := range content.Messages {
		bodies = append(bodies, message.Body)
	}
	return bodies
}

// rabbitBodies joins the body frames of a publish or a delivery.
func rabbitBodies(unit Unit) []string {
	var body bytes.Buffer
	for data := unit.Bytes; ; {
		frame, _ := cutRabbitFrame(data)
		if frame == nil {
			return []string{body.String()}
		}
		if frame.kind() == bodyFrame {
			body.Write(frame.payload())
		}
		data = data[len(frame):]
	}
}

// busBodies decodes the first frame of a transfer. Where the message goes on in
// further frames, its beginning stands for it.
func busBodies(unit Unit) (bodies []string) {
	frame, _ := amqp10.ReadFrame(bytes.NewReader(unit.Bytes), maxHeld) // The session has read it.
	message, err := amqp10.ParseMessage(frame.Payload)
	if err != nil || len(message.Data) == 0 {
		// A body that is a value holds its strings as they are.
		return []string{string(frame.Payload)}
	}
	for _, section := range message.Data {
		// Each section of a batch is a message.
		if inner, err := amqp10.ParseMessage(section); err == nil && len(inner.Data) > 0 {
			section = slices.Concat(inner.Data...)
		}
		bodies = append(bodies, string(section))
	}
	return bodies
}
