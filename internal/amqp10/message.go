package amqp10

// The descriptors of a message's sections, in the order that they come.
const (
	sectionHeader uint64 = 0x70 + iota
	sectionDeliveryAnnotations
	sectionAnnotations
	sectionProperties
	sectionApplicationProperties
	sectionData
	sectionSequence
	sectionValue
	sectionFooter
)

// Header holds a message's delivery details.
type Header struct {
	isComposite
	Durable  bool
	Priority *uint8
	// TTL is in milliseconds.
	TTL           *uint32
	FirstAcquirer bool
	// DeliveryCount is the number of earlier deliveries that failed.
	DeliveryCount uint32
}

// Properties holds a message's standard properties.
type Properties struct {
	isComposite
	MessageID          any
	UserID             any
	To                 any
	Subject            any
	ReplyTo            string
	CorrelationID      any
	ContentType        any
	ContentEncoding    any
	AbsoluteExpiryTime any
	CreationTime       any
	GroupID            string
	GroupSequence      any
	ReplyToGroupID     any
}

// Message is the payload of a delivery. Its delivery annotations, which are
// meant for one hop, are not kept.
type Message struct {
	Header                Header
	Annotations           Map
	Properties            Properties
	ApplicationProperties Map
	// The body is one of Data, Sequences and Value.
	Data      [][]byte
	Sequences [][]any
	Value     any
	Footer    Map
}

// ParseMessage decodes a whole message. The result shares memory with b.
func ParseMessage(b []byte) (*Message, error) {
	m := new(Message)
	for d := newDecoder(b); len(b) > 0; {
		v, rest, err := d.value(b, 0)
		if err != nil {
			return nil, err
		}
		if err := m.setSection(v); err != nil {
			return nil, err
		}
		b = rest
	}
	return m, nil
}

func (m *Message) setSection(v any) error {
	section, _ := v.(Described)
	k := section.kind()
	ok := true
	switch k.code {
	case sectionHeader, sectionProperties:
		resolved, err := resolve(section)
		switch resolved := resolved.(type) {
		case *Header:
			m.Header = *resolved
		case *Properties:
			m.Properties = *resolved
		}
		return err
	case sectionDeliveryAnnotations:
	case sectionAnnotations:
		m.Annotations, ok = section.Value.(Map)
	case sectionApplicationProperties:
		m.ApplicationProperties, ok = section.Value.(Map)
	case sectionFooter:
		m.Footer, ok = section.Value.(Map)
	case sectionData:
		var data []byte
		data, ok = section.Value.([]byte)
		m.Data = append(m.Data, data)
	case sectionSequence:
		var sequence []any
		sequence, ok = section.Value.([]any)
		m.Sequences = append(m.Sequences, sequence)
	case sectionValue:
		m.Value = section.Value
	default:
		return malformed("a message holds something that is not a section")
	}
	if !ok && section.Value != nil {
		return malformed("%s is a %T", k.name, section.Value)
	}
	return nil
}

// Append appends the message's encoding.
func (m *Message) Append(b []byte) []byte {
	b = Append(b, &m.Header)
	b = appendMapSection(b, sectionAnnotations, m.Annotations)
	b = Append(b, &m.Properties)
	b = appendMapSection(b, sectionApplicationProperties, m.ApplicationProperties)
	for _, data := range m.Data {
		b = Append(b, Described{sectionData, data})
	}
	for _, sequence := range m.Sequences {
		b = Append(b, Described{sectionSequence, sequence})
	}
	if m.Value != nil || len(m.Data)+len(m.Sequences) == 0 {
		b = Append(b, Described{sectionValue, m.Value})
	}
	return appendMapSection(b, sectionFooter, m.Footer)
}

func appendMapSection(b []byte, section uint64, m Map) []byte {
	if len(m) == 0 {
		return b
	}
	return Append(b, Described{section, m})
}
