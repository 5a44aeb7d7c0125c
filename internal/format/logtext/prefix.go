package logtext

import (
	"bytes"
	"slices"
	"strings"
)

// The classes of byte in a prefix.
const (
	mark = iota
	blank
	letter
	digit
)

var classes = func() (table [256]uint8) {
	for c := range table {
		switch {
		case c == ' ' || c == '\t':
			table[c] = blank
		case isDigit(byte(c)):
			table[c] = digit
		case c|0x20 >= 'a' && c|0x20 <= 'z':
			table[c] = letter
		}
	}
	return table
}()

// changingWords are the words in a prefix that differ between lines of one writer.
var changingWords = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun am pm
		trace debug info notice warn warning error fatal panic trc dbg inf wrn err erro debu out stdout stderr`) {
		words[word], words[strings.ToUpper(word)], words[strings.ToUpper(word[:1])+word[1:]] = true, true, true
	}
	return words
}()

// A token is a word of letters and digits, or one mark.
type token struct {
	text    []byte
	spaced  bool // white space comes before it
	numeric bool // it has a digit
}

// nextToken reads the token at or after position at. Its text is empty at the end of the line.
func nextToken(line []byte, at int) (t token, end int) {
	start := at
	for start < len(line) && classes[line[start]] == blank {
		start++
	}
	t.spaced = start > at
	for end = start; end < len(line); end++ {
		switch class := classes[line[end]]; {
		case class == digit:
			t.numeric = true
		case class == letter:
		case line[end] == '.' && t.numeric && end+1 < len(line) && isDigit(line[end+1]):
			// A fraction of a second may be left out when it is zero.
		default:
			end = max(end, start+1)
			t.text = line[start:end]
			return t, end
		}
	}
	t.text = line[start:end]
	return t, end
}

// like reports whether u could stand where t stood. Counters, times and levels change; all else must be equal.
func (t *token) like(u *token) bool {
	if t.numeric || u.numeric {
		return t.numeric && u.numeric
	}
	return bytes.Equal(t.text, u.text) || changingWords[string(t.text)] && changingWords[string(u.text)]
}

// A prefix is the shape of what stood before an opener.
type prefix struct {
	tokens []token
	gap    int  // white space between the last token and the text; any more belongs to the text
	quoted bool // the text is a quoted string, and the last token opens it
}

// match returns how much of line is this prefix, and whether all of the prefix was there.
//
// A message of many lines often gets the logger's prefix on its first line and
// only the collector's on the rest, so the start of a prefix counts too.
func (p *prefix) match(line []byte) (length int, whole bool) {
	const fewestTokens = 3
	at := 0
	for i := range p.tokens {
		want := &p.tokens[i]
		if i >= fewestTokens && want.spaced && (at == len(line) || classes[line[at]] == blank) {
			length = min(at+1, len(line))
		}
		got, end := nextToken(line, at)
		if !want.like(&got) {
			return length, false
		}
		at = end
	}
	end := at
	for end < len(line) && end < at+p.gap && classes[line[end]] == blank {
		end++
	}
	if p.gap > 0 && end == at && at < len(line) {
		return length, false
	}
	return end, true
}

// prefixes are those seen lately, the latest first. Several writers may share a log.
type prefixes []prefix

const (
	maxPrefixes = 8
	maxPrefix   = 1024 // bytes
)

// learn remembers the shape of text, which stood before an opener.
func (ps *prefixes) learn(text []byte, quoted bool) {
	if len(text) > maxPrefix {
		return
	}
	for i := range *ps {
		if length, whole := (*ps)[i].match(text); whole && length == len(text) {
			(*ps)[0], (*ps)[i] = (*ps)[i], (*ps)[0]
			return
		}
	}
	text = bytes.Clone(text)
	p := prefix{quoted: quoted}
	for at := 0; ; {
		t, end := nextToken(text, at)
		if len(t.text) == 0 {
			p.gap = end - at
			break
		}
		p.tokens, at = append(p.tokens, t), end
	}
	*ps = slices.Insert((*ps)[:min(len(*ps), maxPrefixes-1)], 0, p)
}

// match returns the length of the longest known prefix of line, and whether a quoted string follows it.
func (ps prefixes) match(line []byte) (length int, quoted bool) {
	for i := range ps {
		if n, whole := ps[i].match(line); n > length {
			length, quoted = n, whole && ps[i].quoted
		}
	}
	return length, quoted
}

// sources turns the labels on a line into the name of its writer.
type sources struct {
	scratch []byte
	last    string
}

func (s *sources) name(layers []layer) string {
	const longest = 200
	s.scratch = s.scratch[:0]
	for i := range layers {
		label := layers[i].label
		for field := range bytes.FieldsSeq(label[:min(len(label), maxPrefix)]) {
			if field = bytes.Trim(field, `:|,"`); namesWriter(field) && len(s.scratch)+len(field) < longest {
				s.scratch = append(append(s.scratch, ' '), field...)
			}
		}
	}
	if name := bytes.TrimPrefix(s.scratch, []byte{' '}); string(name) != s.last {
		s.last = string(name)
	}
	return s.last
}

// namesWriter reports whether a field of a prefix has a word that is no time, counter or level.
func namesWriter(field []byte) bool {
	if bytes.Count(field, []byte{':'}) >= 2 { // a time of day, as in time=09:15:00
		return false
	}
	for at := 0; at < len(field); {
		t, end := nextToken(field, at)
		if len(t.text) > 0 && classes[t.text[0]] == letter && !changingWords[string(t.text)] {
			return true
		}
		at = end
	}
	return false
}
