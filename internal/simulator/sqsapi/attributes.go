package sqsapi

import (
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxMessageAttributes = 10
	maxAttributeName     = 256
	traceHeader          = "AWSTraceHeader"
)

var decimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

// messageAttributes are the sender's own attributes of a message.
type messageAttributes map[string]attributeValue

type attributeValue struct {
	DataType    string
	StringValue string `json:",omitempty"`
	BinaryValue []byte `json:",omitempty"`
}

// baseType drops the custom label from a type such as Number.float.
func (v attributeValue) baseType() string {
	base, _, _ := strings.Cut(v.DataType, ".")
	return base
}

func (a messageAttributes) check() error {
	if len(a) > maxMessageAttributes {
		return invalidParameter.with("The message has %d attributes, but may have %d at most.", len(a), maxMessageAttributes)
	}
	for name, v := range a {
		if problem := attributeProblem(name, v); problem != "" {
			return invalidParameter.with("The message attribute %.80q %s.", name, problem)
		}
	}
	return nil
}

func attributeProblem(name string, v attributeValue) string {
	lower, base := strings.ToLower(name), v.baseType()
	switch {
	case utf8.RuneCountInString(name) > maxAttributeName || len(v.DataType) > maxAttributeName:
		return "has a name or a type of more than 256 characters"
	case slices.ContainsFunc(strings.Split(name, "."), func(part string) bool { return part == "" || strings.ContainsFunc(part, notInAttributeName) }):
		return "must be named with letters, digits, hyphens, underscores and single inner periods"
	case strings.HasPrefix(lower, "aws.") || strings.HasPrefix(lower, "amazon."):
		return "has a reserved prefix"
	case base != "String" && base != "Number" && base != "Binary" || !isText(v.DataType):
		return "must have the type String, Number or Binary"
	case (len(v.BinaryValue) > 0) != (base == "Binary") || (v.StringValue == "") != (base == "Binary"):
		return "must have one non-empty value, of its type"
	case !isText(v.StringValue):
		return "has characters that SQS does not allow"
	case base == "Number" && !decimal.MatchString(v.StringValue):
		return "is not a number"
	}
	return ""
}

// notInAttributeName allows the letters of every script, as AWS does although its documents name only ASCII.
func notInAttributeName(r rune) bool {
	return notInName(r) && !unicode.In(r, unicode.L, unicode.M, unicode.Nd)
}

// isText says whether s keeps to the characters of XML, as SQS demands.
func isText(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
	})
}

// size is what the attributes add to the size of their message.
func (a messageAttributes) size() (n int) {
	for name, v := range a {
		n += len(name) + len(v.DataType) + len(v.StringValue) + len(v.BinaryValue)
	}
	return n
}

// digest is the MD5 that SDKs check, or empty if there are no attributes.
func (a messageAttributes) digest() string {
	if len(a) == 0 {
		return ""
	}
	var encoded []byte
	field := func(s string) { encoded = append(binary.BigEndian.AppendUint32(encoded, uint32(len(s))), s...) }
	for _, name := range slices.Sorted(maps.Keys(a)) {
		v := a[name]
		field(name)
		field(v.DataType)
		if v.baseType() == "Binary" {
			encoded = append(encoded, 2)
			field(string(v.BinaryValue))
		} else {
			encoded = append(encoded, 1)
			field(v.StringValue)
		}
	}
	return md5Hex(encoded)
}

// matching selects by the names of a receive: exact, "All", or a prefix and ".*".
func (a messageAttributes) matching(patterns []string) messageAttributes {
	chosen := maps.Clone(a)
	maps.DeleteFunc(chosen, func(name string, _ attributeValue) bool {
		return !slices.ContainsFunc(patterns, func(p string) bool {
			prefix, wild := strings.CutSuffix(p, ".*")
			return p == name || p == "All" || p == "*" || wild && strings.HasPrefix(name, prefix)
		})
	})
	return chosen
}

func md5Hex(data []byte) string {
	sum := md5.Sum(data)
	return hex.EncodeToString(sum[:])
}
