package history

// decodeCompact decodes the kind of line that makes up nearly all of a history,
// a few times faster than a general decoder can: known keys, natural numbers
// and strings without escapes, with no spaces. It reports whether line was of
// that kind, and leaves all else, every error included, to decodeAny.
func (d *eventDecoder) decodeCompact(line []byte, e *Event) bool {
	var seen keySet
	for before := byte('{'); len(line) > 1 && line[0] == before; before = ',' {
		key, rest, ok := cutString(line[1:])
		field, bit := e.field(key)
		if !ok || seen&bit != 0 || len(rest) < 2 || rest[0] != ':' {
			return false
		}
		seen |= bit
		if rest[1] == '"' {
			var content []byte
			content, line, ok = cutString(rest[1:])
			ok = ok && d.setString(field, content)
		} else {
			var n int64
			n, line, ok = cutNatural(rest[1:])
			ok = ok && setInteger(field, n)
		}
		if !ok {
			return false
		}
	}
	return seen&timeKey != 0 && (string(line) == "}" || string(line) == "}\r")
}

func cutString(text []byte) (content, rest []byte, ok bool) {
	if text[0] != '"' {
		return nil, nil, false
	}
	for i := 1; i < len(text) && text[i] >= ' ' && text[i] != '\\'; i++ {
		if text[i] == '"' {
			return text[1:i], text[i+1:], true
		}
	}
	return nil, nil, false
}

func cutNatural(text []byte) (n int64, rest []byte, ok bool) {
	const safeDigits = 18
	i := 0
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		n = n*10 + int64(text[i]-'0')
	}
	return n, text[i:], i == 1 || i > 1 && i <= safeDigits && text[0] != '0'
}
