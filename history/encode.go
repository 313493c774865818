package history

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// appendTo writes an event as encoding/json would, several times faster.
func (e *Event) appendTo(line []byte) (_ []byte, err error) {
	line = strconv.AppendInt(append(line, `{"t":`...), int64(e.Time), 10)
	line = appendText(line, `,"op":`, string(e.Op))
	line = appendText(line, `,"is":`, string(e.Phase))
	line = appendText(line, `,"client":`, e.Client)
	line = appendNumber(line, `,"case":`, e.Case)
	line = appendText(line, `,"destination":`, e.Destination)
	if len(e.To) > 0 {
		lead := `,"to":[`
		for _, name := range e.To {
			line, lead = appendQuoted(append(line, lead...), name), ","
		}
		line = append(line, ']')
	}
	line = appendNumber(line, `,"msg":`, e.Msg)
	line = appendNumber(line, `,"attempt":`, e.Attempt)
	line = appendText(line, `,"group":`, e.Group)
	line = appendNumber(line, `,"seq":`, e.Seq)
	line = appendNumber(line, `,"due":`, e.Due)
	line = appendText(line, `,"label":`, e.Label)
	line = appendNumber(line, `,"delivery":`, e.Delivery)
	line = appendNumber(line, `,"since":`, e.Since)
	line = appendNumber(line, `,"copy":`, e.Copy)
	line = appendNumber(line, `,"count":`, e.Count)
	if e.Corrupt {
		line = append(line, `,"corrupt":true`...)
	}
	if e.Dead {
		line = append(line, `,"dead":true`...)
	}
	line = appendText(line, `,"reason":`, e.Reason)
	line = appendText(line, `,"key":`, e.Key)
	line = appendNumber(line, `,"remaining":`, e.Remaining)
	if e.Fault != nil {
		line, err = appendJSON(append(line, `,"fault":`...), e.Fault)
	}
	line = appendText(line, `,"error":`, e.Error)
	return append(line, '}'), err
}

func appendNumber[N ~int | ~int64](line []byte, key string, n N) []byte {
	if n == 0 {
		return line
	}
	return strconv.AppendInt(append(line, key...), int64(n), 10)
}

func appendText(line []byte, key, text string) []byte {
	if text == "" {
		return line
	}
	return appendQuoted(append(line, key...), text)
}

func appendQuoted(line []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			line, _ = appendJSON(line, text) // Any string can be encoded.
			return line
		}
	}
	return append(append(append(line, '"'), text...), '"')
}

// appendJSON serves the rare parts of a history, where speed is no concern.
func appendJSON(line []byte, value any) ([]byte, error) {
	out := bytes.NewBuffer(line)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), newline), err
}
