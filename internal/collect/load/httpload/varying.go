package httpload

import (
	"bytes"
	"iter"
	"net/url"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/collect/load/vary"
)

// A Fill appends the body of one request. Any goroutine may call it.
type Fill func(dst []byte, row vary.Row) ([]byte, error)

// varying is what differs among the requests of one target.
type varying struct {
	fields []*vary.Template // beside the message's; nil where one is fixed
	body   Fill             // nil if it is fixed
}

// Check refuses placeholders that have no values, and values that have no placeholder.
func (o Options) Check() error {
	if o.Values == nil {
		return nil
	}
	return o.Values.Check(o.texts())
}

// texts yields all that may hold a placeholder. A body that targets share comes once.
func (o Options) texts() iter.Seq[string] {
	return func(yield func(string) bool) {
		seen := map[*byte]bool{}
		for _, t := range o.Targets {
			texts := []string{t.URL.RawPath, t.URL.RawQuery}
			for _, values := range t.Header {
				texts = append(texts, values...)
			}
			if len(t.Body) > 0 && !seen[&t.Body[0]] && bytes.Contains(t.Body, []byte("{{")) {
				texts = append(texts, string(t.Body))
			}
			if len(t.Body) > smallBody {
				seen[&t.Body[0]] = true
			}
			if slices.ContainsFunc(texts, func(text string) bool { return !yield(text) }) {
				return
			}
		}
	}
}

// Unfilled reports whether a placeholder will be sent as it is, because there are no values.
func (o Options) Unfilled() bool {
	if o.Values == nil {
		for text := range o.texts() {
			if vary.Has(text) {
				return true
			}
		}
	}
	return false
}

// keepPlaceholders applies escape to the rest of text.
func keepPlaceholders(text string, escape func(string) string) string {
	var kept strings.Builder
	for literal, placeholder := range vary.Split(text) {
		kept.WriteString(escape(literal) + placeholder)
	}
	return kept.String()
}

// pathTemplate returns a URL's escaped path, with its placeholders as they were written.
func pathTemplate(u *url.URL) string {
	if !vary.Has(u.RawPath) {
		return (&url.URL{Path: u.Path, RawPath: u.RawPath}).RequestURI()
	}
	return keepPlaceholders(u.RawPath, func(raw string) string {
		path, _ := url.PathUnescape(raw) // the whole was parsed
		return (&url.URL{Path: path, RawPath: raw}).EscapedPath()
	})
}

// A compiler finds what varies in targets.
type compiler struct {
	values *vary.Set
	bodies map[bodyKey]*vary.Template // many targets may share one
}

type bodyKey struct {
	first  *byte
	syntax vary.Syntax
}

// compile sets m.varying, unless every request of the target is the same.
func (c compiler) compile(t Target, m *message) (err error) {
	v := &varying{fields: make([]*vary.Template, len(m.fields)), body: t.Fill}
	for i, field := range m.fields {
		text, syntax := field.Value, vary.Header
		if i == fieldPath {
			if text, syntax = pathTemplate(t.URL), vary.URL; t.URL.RawQuery != "" {
				text += "?" + keepPlaceholders(t.URL.RawQuery, escapeSpaces)
			}
		}
		if v.fields[i], err = c.values.Parse(text, syntax); err != nil {
			return err
		}
	}
	if len(t.Body) > 0 && !m.grpc { // a gRPC body is no longer text
		key := bodyKey{&t.Body[0], bodySyntax(t)}
		body, known := c.bodies[key]
		if !known {
			if body, err = c.values.Parse(string(t.Body), key.syntax); err != nil {
				return err
			}
			c.bodies[key] = body
		}
		if body != nil {
			v.body = func(dst []byte, row vary.Row) ([]byte, error) { return body.Append(dst, row), nil }
		}
	}
	if v.body != nil || slices.ContainsFunc(v.fields, func(t *vary.Template) bool { return t != nil }) {
		m.varying = v
	}
	return nil
}

func bodySyntax(t Target) vary.Syntax {
	kind, start := strings.ToLower(t.Header.Get("Content-Type")), bytes.TrimSpace(t.Body)
	looksLikeJSON := len(start) > 1 && (start[0] == '[' || start[0] == '{' && start[1] != '{')
	switch {
	case strings.Contains(kind, "json") || kind == "" && looksLikeJSON:
		return vary.JSON
	case strings.Contains(kind, "x-www-form-urlencoded"):
		return vary.Form
	case strings.Contains(kind, "xml"):
		return vary.XML
	}
	return vary.Plain
}

// A filled is a message for one request, and memory that the next can use again.
type filled struct {
	message
	ownBody, text []byte
}

// fill makes the message of one request from that of its target.
func (f *filled) fill(from *message, row vary.Row, http2 bool) (err error) {
	fields, head := append(f.fields[:0], from.fields...), f.head
	f.message = *from
	f.fields, f.head = fields, head
	for i, template := range from.varying.fields {
		if template != nil {
			f.text = template.Append(f.text[:0], row)
			f.fields[i].Value = string(f.text)
		}
	}
	if from.varying.body != nil {
		f.ownBody, err = from.varying.body(f.ownBody[:0], row)
		f.body = f.ownBody
	}
	f.seal(http2)
	return err
}
