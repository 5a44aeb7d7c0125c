package loadresult

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
)

// newlines is a reader whose lines end in LF, whether they did or ended in CRLF or CR.
type newlines struct {
	io.Reader
	afterReturn bool
}

func (n *newlines) Read(p []byte) (int, error) {
	size, err := n.Reader.Read(p)
	if !n.afterReturn && bytes.IndexByte(p[:size], '\r') < 0 {
		return size, err
	}
	out := p[:0]
	for _, c := range p[:size] {
		if c == '\r' {
			out = append(out, '\n')
		} else if c != '\n' || !n.afterReturn {
			out = append(out, c)
		}
		n.afterReturn = c == '\r'
	}
	return len(out), err
}

// firstKeys returns the keys of the JSON object that head starts with, alone or in an array, as far as head goes.
func firstKeys(head []byte) map[string]bool {
	keys, decoder := map[string]bool{}, json.NewDecoder(bytes.NewReader(bytes.TrimLeft(head, "[ \t\r\n")))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil
	}
	for {
		token, _ := decoder.Token()
		key, ok := token.(string)
		if !ok {
			return keys
		}
		if keys[key] = true; decoder.Decode(new(json.RawMessage)) != nil {
			return keys
		}
	}
}

// objects splits JSON into its outermost objects: one a line, indented, or in an
// array. Unlike a json.Decoder it goes on after one that is damaged, at the next line that starts another.
type objects struct {
	line, next int // the numbers of the last object's first line, and of the line that has been reached

	seen, depth       int // of the object that is being read
	inString, escaped bool
}

func (o *objects) split(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if o.seen == 0 {
		rest := bytes.TrimLeft(data, "[], \t\n")
		advance = len(data) - len(rest)
		o.next += bytes.Count(data[:advance], []byte{'\n'})
		data, o.line = rest, o.next+1
	}
	for ; o.seen < len(data); o.seen++ {
		switch c := data[o.seen]; {
		case c == '\n' && (o.inString || o.depth == 0), c == '{' && o.seen > 0 && data[o.seen-1] == '\n':
			return o.take(advance, data[:o.seen])
		case o.escaped:
			o.escaped = false
		case o.inString:
			o.inString, o.escaped = c != '"', c == '\\'
		case c == '"':
			o.inString = true
		case c == '{':
			o.depth++
		case c == '}':
			if o.depth--; o.depth <= 0 {
				return o.take(advance, data[:o.seen+1])
			}
		}
	}
	if atEOF && len(data) > 0 {
		return o.take(advance, data)
	}
	return advance, nil, nil
}

func (o *objects) take(skipped int, object []byte) (int, []byte, error) {
	*o = objects{line: o.line, next: o.next + bytes.Count(object, []byte{'\n'})}
	return skipped + len(object), object, nil
}

// isComment reports whether a line that is no result is a Markdown fence or a note, and so no loss.
func isComment(line string) bool {
	return slices.ContainsFunc([]string{"```", "#", "//", "sep="}, func(start string) bool { return strings.HasPrefix(line, start) })
}
