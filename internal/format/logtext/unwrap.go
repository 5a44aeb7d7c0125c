package logtext

import (
	"bytes"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// unwrap removes one wrapping from line. It returns the text if that was the
// last. Otherwise the contents are left to a new layer, or wait for their other parts.
func (s *Scanner) unwrap(line []byte) (text []byte, done bool) {
	l := &s.layers[s.depth]
	l.label = nil
	for len(line) > 0 && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	if s.depth == maxDepth {
		return line, true
	}
	// Parts are joined first: the cut may fall inside a colour code.
	line, stamped := cutTimestamp(line)
	if stream, partial, payload, ok := cutCRI(line); ok && stamped {
		s.join(stream, payload, partial)
		return nil, false
	}
	line = removeDecoration(line)
	if bytes.IndexByte(line, '\r') >= 0 {
		for i, c := range line {
			if c == '\r' {
				line[i] = '\n'
			}
		}
		s.descend(line)
		return nil, false
	}
	if inner, ok := cutTimestamp(line); ok && len(inner) > 0 {
		s.descend(line)
		return nil, false
	}
	if looksLikeJSON(line) {
		return line, !s.record(line)
	}

	at, found := findOpener(line)
	var quoted bool
	switch {
	case found == nil:
		at, quoted = l.prefixes.match(line)
	case at > 0:
		if quote := openQuote(line[:at]); quote >= 0 {
			at, quoted = quote+1, true
		}
		l.prefixes.learn(line[:at], quoted)
	}
	l.label, line = line[:at], line[at:]

	switch {
	case quoted:
		l.decoded = appendUnescaped(l.decoded[:0], line[:closingQuote(line)])
		s.descend(l.decoded)
	case found != nil && found.record && at > 0:
		s.descend(line)
	case found != nil && found.multiline && bytes.Contains(line, []byte(`:\n`)):
		l.decoded = appendUnescaped(l.decoded[:0], line)
		s.descend(l.decoded)
	case at > 0 && bytes.Contains(line, []byte("#01")):
		// Syslog writes tabs and line ends in octal.
		s.descend(bytes.ReplaceAll(bytes.ReplaceAll(line, []byte("#011"), []byte("\t")), []byte("#012"), []byte("\n")))
	default:
		return removeMarkdown(line), true
	}
	return nil, false
}

// removeMarkdown takes off the end of a code span, and undoes the escapes that an editor puts in a stack.
func removeMarkdown(line []byte) []byte {
	for len(line) > 0 && line[len(line)-1] == '`' {
		line = line[:len(line)-1]
	}
	if bytes.IndexByte(line, '\\') < 0 {
		return line
	}
	if hasPrefix(line, `\#`) {
		line = line[1:]
	}
	if bytes.Contains(line, []byte(`(\*`)) {
		return bytes.ReplaceAll(line, []byte(`(\*`), []byte(`(*`))
	}
	return line
}

// removeDecoration takes out, in place, terminal escapes and the no-break spaces of text pasted from a page.
func removeDecoration(line []byte) []byte {
	const escape, noBreakLead, noBreakTail = 0x1b, 0xc2, 0xa0
	if bytes.IndexByte(line, escape) < 0 && bytes.IndexByte(line, noBreakLead) < 0 {
		return line
	}
	clean := line[:0]
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == escape:
			i += escapeLength(line[i+1:])
		case c == noBreakLead && i+1 < len(line) && line[i+1] == noBreakTail:
			clean = append(clean, ' ')
			i++
		default:
			clean = append(clean, c)
		}
	}
	return clean
}

// escapeLength measures the ECMA-48 sequence that follows an escape character.
func escapeLength(text []byte) int {
	if len(text) == 0 {
		return 0
	}
	n, lastMiddle := 0, byte('/')
	switch text[0] {
	case ']', '_', 'P', '^': // a string: links, titles, Buildkite's times
		if end := bytes.IndexAny(text, "\a\x1b"); end >= 0 && text[end] == '\a' {
			return end + 1
		} else if end >= 0 {
			return end
		}
		return 1
	case '[':
		n, lastMiddle = 1, '?'
	}
	for n < len(text) && text[n] >= ' ' && text[n] <= lastMiddle {
		n++
	}
	if n < len(text) && text[n] > lastMiddle && text[n] <= '~' {
		n++
	}
	return n
}

// cutTimestamp removes an RFC 3339 time and a space, as container runtimes and CI systems write before every line.
func cutTimestamp(line []byte) ([]byte, bool) {
	const shortest, longest = len("2006-01-02T15:04:05Z"), len("2006-01-02T15:04:05.999999999-07:00")
	if len(line) < shortest || line[4] != '-' || line[10] != 'T' || line[13] != ':' || !isDigit(line[0]) {
		return line, false
	}
	end := shortest - 1
	for end < len(line) && end < longest && line[end] >= '+' && line[end] <= 'Z' {
		end++
	}
	if end == len(line) {
		return nil, true
	}
	if line[end] != ' ' {
		return line, false
	}
	return line[end+1:], true
}

// cutCRI reads what follows the time in a record of Kubernetes' container runtime interface.
func cutCRI(line []byte) (stream []byte, partial bool, payload []byte, ok bool) {
	const tag = len("stdout ")
	if len(line) <= tag || string(line[:tag]) != "stdout " && string(line[:tag]) != "stderr " {
		return nil, false, nil, false
	}
	if line[tag] != 'P' && line[tag] != 'F' || len(line) > tag+1 && line[tag+1] != ' ' {
		return nil, false, nil, false
	}
	return line[:tag], line[tag] == 'P', line[min(tag+2, len(line)):], true
}

// openQuote returns the position of the double quote that is still open at the end of text, or -1.
func openQuote(text []byte) int {
	for at := 0; ; {
		open := bytes.IndexByte(text[at:], '"')
		if open < 0 {
			return -1
		}
		open += at
		if at = open + 1 + closingQuote(text[open+1:]) + 1; at > len(text) {
			return open
		}
	}
}

// closingQuote returns the position of the first unescaped double quote, or len(text).
func closingQuote(text []byte) int {
	for at := 0; ; at++ {
		next := bytes.IndexByte(text[at:], '"')
		if next < 0 {
			return len(text)
		}
		at += next
		slashes := 0
		for slashes < at && text[at-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return at
		}
	}
}

// appendUnescaped undoes the escapes of JSON and of Go's %q. Neither language's
// own decoder will do: each refuses the other's escapes, and a string that was cut off.
func appendUnescaped(out, text []byte) []byte {
	for {
		slash := bytes.IndexByte(text, '\\')
		if slash < 0 || slash == len(text)-1 {
			return append(out, text...)
		}
		out, text = append(out, text[:slash]...), text[slash:]
		escape := string(text[:min(len(text), len(`\U0010ffff`))])
		r, multibyte, tail, err := strconv.UnquoteChar(escape, '"')
		switch {
		case err == nil && multibyte:
			out, text = utf8.AppendRune(out, r), text[len(escape)-len(tail):]
		case err == nil:
			out, text = append(out, byte(r)), text[len(escape)-len(tail):]
		case text[1] == '/' || text[1] == '\'':
			out, text = append(out, text[1]), text[2:]
		default:
			if r, ok := surrogatePair(text); ok {
				out, text = utf8.AppendRune(out, r), text[len(`\ud83d\ude00`):]
			} else {
				out, text = append(out, '\\'), text[1:]
			}
		}
	}
}

func surrogatePair(text []byte) (rune, bool) {
	if len(text) < len(`\ud83d\ude00`) || text[1] != 'u' || text[6] != '\\' || text[7] != 'u' {
		return 0, false
	}
	high, errHigh := strconv.ParseUint(string(text[2:6]), 16, 16)
	low, errLow := strconv.ParseUint(string(text[8:12]), 16, 16)
	return utf16.DecodeRune(rune(high), rune(low)), errHigh == nil && errLow == nil
}
