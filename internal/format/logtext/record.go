package logtext

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// looksLikeJSON reports whether line starts an object, an array of them, or a member of an indented one.
func looksLikeJSON(line []byte) bool {
	start := 0
	for start < len(line) && (classes[line[start]] == blank || line[start] == '[') {
		start++
	}
	switch line = line[start:]; {
	case hasPrefix(line, "{"):
		return hasPrefix(bytes.TrimLeft(line[1:], " "), `"`)
	case hasPrefix(line, `"`):
		end := 1 + closingQuote(line[1:])
		return end < len(line) && hasPrefix(bytes.TrimLeft(line[end+1:], " "), ":")
	}
	return false
}

// A fieldRole is what a member of a JSON record is for.
type fieldRole int

const (
	otherField   fieldRole = iota
	messageField           // a whole line or more
	chunkField             // output as it was written: a line is whole only with its line end
	streamField            // which of several outputs a chunk belongs to
	writerField
	partialField
)

// roleOf knows the members that collectors agree on. Any other is found by what it holds.
func roleOf(key []byte) fieldRole {
	switch string(key) {
	case "msg", "message", "Message", "MESSAGE", "@message", "textPayload", "line", "body", "_raw":
		return messageField
	case "log", "Output":
		return chunkField
	case "stream", "Package":
		return streamField
	case "_HOSTNAME", "_PID", "host", "hostname", "pod", "pod_name", "container_name", "container_id", "CONTAINER_NAME", "logStreamName":
		return writerField
	case "CONTAINER_PARTIAL_MESSAGE", "partial_message":
		return partialField
	}
	return otherField
}

// record passes on the text in a line of JSON, and reports whether it had any.
// It walks the strings without regard to nesting, so a record that is cut off,
// or spread over lines, or one of thousands in an array, reads the same.
func (s *Scanner) record(line []byte) bool {
	l := &s.layers[s.depth]
	var key, stream []byte
	var labelSpace [128]byte
	text, label := l.decoded[:0], labelSpace[:0]
	var texts, chunks, latest int // latest is where the last text starts
	var partial, timed bool
	add := func(role fieldRole) {
		if texts > 0 && !bytes.HasSuffix(text[latest:], []byte{'\n'}) {
			text = append(text, '\n')
		}
		texts, latest = texts+1, len(text)
		if role == chunkField {
			chunks++
		}
	}
	for rest := line; ; {
		open := bytes.IndexByte(rest, '"')
		if open < 0 {
			break
		}
		rest = rest[open+1:]
		end := closingQuote(rest)
		value := rest[:end]
		rest = skipSpaces(rest[min(end+1, len(rest)):])
		if hasPrefix(rest, ":") {
			key, rest = value, skipSpaces(rest[1:])
			timed = timed || string(key) == "time" || string(key) == "Action"
			if string(key) == "MESSAGE" && hasPrefix(rest, "[") {
				add(messageField)
				text, rest = appendByteArray(text, rest)
			}
			continue
		}
		switch role := roleOf(key); {
		case role == streamField:
			stream = value
		case role == writerField:
			if len(label)+len(value) < len(labelSpace) {
				label = append(append(label, '/'), value...)
			}
		case role == partialField:
			partial = string(value) == "true"
		case role != otherField || s.holdsText(key, value):
			add(role)
			text = appendUnescaped(text, value)
		}
	}
	if texts == 0 {
		return false
	}
	// Docker and go test keep each line's end, and Fluent Bit, which also says "log", does not.
	ended := bytes.HasSuffix(text, []byte{'\n'})
	if chunks == 1 && texts == 1 && timed && (ended || hasPrefix(line, `{"log":"`) || bytes.Contains(line, []byte(`"Action":`))) {
		partial = !ended
	}
	size := len(text)
	l.decoded = append(text, bytes.TrimPrefix(label, []byte{'/'})...)
	l.label = l.decoded[size:]
	s.join(stream, l.decoded[:size], partial)
	return true
}

// holdsText reports whether a member of no known name has the program's text:
// it has an opener, or the last such member had this name.
func (s *Scanner) holdsText(key, value []byte) bool {
	const shortestOpener = len("gc 1 @0")
	if len(key) > 0 && bytes.Equal(key, s.messageKey) {
		return true
	}
	if len(value) < shortestOpener {
		return false
	}
	if _, found := findOpener(value); found == nil {
		return false
	}
	s.messageKey = append(s.messageKey[:0], key[:min(len(key), reach)]...)
	return true
}

func skipSpaces(text []byte) []byte {
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	return text
}

// appendByteArray decodes [27,91,...], which is how journald writes a message with a control character in it.
func appendByteArray(out, text []byte) (_, rest []byte) {
	end := len(text) - len(bytes.TrimLeft(text[1:], "0123456789, "))
	var message []byte
	if end == len(text) || json.Unmarshal(text[:end+1], &message) != nil {
		return out, text[end:]
	}
	return append(out, message...), text[end:]
}

// partials are lines that wait for their other parts, by stream.
type partials struct {
	waiting map[string][]byte
	size    int
}

const maxStreams = 256

// join passes on a record's text once the line that it is part of is whole.
func (s *Scanner) join(stream, text []byte, partial bool) {
	p := &s.partials
	stream = stream[:min(len(stream), reach)]
	before, waiting := p.waiting[string(stream)]
	if partial && p.size+len(text) <= s.maxLine && (waiting || len(p.waiting) < maxStreams) {
		if p.waiting == nil {
			p.waiting = map[string][]byte{}
		}
		p.waiting[string(stream)] = appendDoubling(before, text, s.maxLine)
		p.size += len(text)
		return
	}
	if waiting {
		delete(p.waiting, string(stream))
		p.size -= len(before)
		text = append(before, text...)
	}
	s.descend(text)
}

// takeAny gives up on a line whose last part never came.
func (p *partials) takeAny() ([]byte, bool) {
	if len(p.waiting) == 0 {
		return nil, false
	}
	stream := slices.Min(slices.Collect(maps.Keys(p.waiting)))
	text := p.waiting[stream]
	delete(p.waiting, stream)
	p.size -= len(text)
	return text, true
}
