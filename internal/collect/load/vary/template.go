package vary

import (
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"
)

// A Syntax is the kind of text that a value goes into. A value is escaped so that it stays one value.
type Syntax int

// The syntaxes.
const (
	Plain  Syntax = iota
	URL           // a path, and perhaps a query
	Form          // application/x-www-form-urlencoded
	Header        // which has no escapes, so a value that would need one is refused
	JSON          // outside a string, a value goes in as it is
	XML
)

type escaper func(string) string

// A Template is text with placeholders, written {{name}}.
type Template struct{ parts []part }

type part struct {
	text     string
	variable *variable // follows the text; nil at the end
	escape   escaper
}

// Split yields each stretch of text with the placeholder that follows it, braces included. The last has none.
func Split(text string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for from := 0; ; {
			end := strings.Index(text[from:], "}}")
			if end < 0 {
				yield(text, "")
				return
			}
			end += from
			start := strings.LastIndex(text[from:end], "{{") + from
			if start < from || !isName(nameOf(text[start:end+2])) {
				from = end + 2
			} else if !yield(text[:start], text[start:end+2]) {
				return
			} else {
				text, from = text[end+2:], 0
			}
		}
	}
}

// Has reports whether text holds a placeholder.
func Has(text string) bool {
	for _, placeholder := range Split(text) {
		return placeholder != ""
	}
	return false
}

func nameOf(placeholder string) string { return strings.Trim(placeholder[2:len(placeholder)-2], " ") }

func isName(name string) bool {
	for i, r := range name {
		if !unicode.IsLetter(r) && r != '_' && (i == 0 || !unicode.IsDigit(r) && !strings.ContainsRune(" .-", r)) {
			return false
		}
	}
	return name != ""
}

// Parse returns nil for text that does not vary, which is all text if the Set is nil.
func (s *Set) Parse(text string, syntax Syntax) (*Template, error) {
	if s == nil || !Has(text) {
		return nil, nil
	}
	t := new(Template)
	inQuery, inString := false, false
	for literal, placeholder := range Split(text) {
		p := part{text: literal}
		if placeholder == "" {
			t.parts = append(t.parts, p)
			break
		}
		if p.variable = s.variables[nameOf(placeholder)]; p.variable == nil {
			return nil, errUndefined(placeholder)
		}
		inQuery, inString = inQuery || strings.Contains(literal, "?"), InString(inString, literal)
		switch {
		case syntax == Form || syntax == URL && inQuery:
			p.escape = url.QueryEscape
		case syntax == URL:
			p.escape = url.PathEscape
		case syntax == JSON && inString:
			p.escape = escapeJSON
		case syntax == XML:
			p.escape = html.EscapeString
		case syntax == Header:
			if row := slices.IndexFunc(p.variable.cells, func(cell string) bool { return !httpguts.ValidHeaderFieldValue(cell) }); row >= 0 {
				return nil, fmt.Errorf("%s goes in a header, and row %d of the CSV file has a line end or a control character there: remove it", placeholder, row+1)
			}
		}
		t.parts = append(t.parts, p)
	}
	return t, nil
}

func errUndefined(placeholder string) error {
	return fmt.Errorf("%s is not defined: add --var '%s=counter', or --csv FILE with such a column on its first line", placeholder, nameOf(placeholder))
}

// InString reports whether JSON is inside a string after more of its text.
func InString(inside bool, text string) bool {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			inside = !inside
		case '\\':
			i++
		}
	}
	return inside
}

func escapeJSON(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		return text
	}
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

// Append writes the text with the values of a row.
func (t *Template) Append(dst []byte, row Row) []byte {
	for i := range t.parts {
		p := &t.parts[i]
		if dst = append(dst, p.text...); p.variable != nil {
			dst = p.variable.append(dst, row, p.escape)
		}
	}
	return dst
}

// Check refuses a placeholder that is not defined, and a definition that none of the texts uses.
func (s *Set) Check(texts iter.Seq[string]) error {
	used, usesCSV := map[string]bool{}, false
	for text := range texts {
		for _, placeholder := range Split(text) {
			if placeholder == "" {
				break
			}
			v := s.variables[nameOf(placeholder)]
			if v == nil {
				return errUndefined(placeholder)
			}
			used[v.name], usesCSV = true, usesCSV || v.kind == column
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.variables)) {
		if !used[name] && s.variables[name].kind != column {
			return fmt.Errorf("--var %s is not used: write {{%[1]s}} in the URL, a header or the body", name)
		}
	}
	if s.rows > 0 && !usesCSV {
		return errors.New("no column of --csv is used: write one's name as {{name}} in the URL, a header or the body")
	}
	return nil
}
