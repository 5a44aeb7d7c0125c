package httpload

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
)

const (
	maxTargets = 1_000_000
	maxLine    = 2 * MaxBody // a body is on its target's line in JSON
)

// ReadTargets reads vegeta's two formats. In text, a target is a line
// "METHOD URL", then any headers, then perhaps "@FILE" for its body, which
// readBody fetches. In JSON it is an object on one line. Errors quote nothing
// that may be a credential.
func ReadTargets(r io.Reader, readBody func(path string) ([]byte, error)) ([]Target, error) {
	parser := targetParser{readBody: readBody, bodies: map[string][]byte{}}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	number := 1
	for ; lines.Scan(); number++ {
		if err := parser.line(strings.TrimSpace(lines.Text())); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, fmt.Errorf("line %d is longer than any target: check that this is the right file", number)
	} else if err != nil {
		return nil, err
	}
	if len(parser.targets) == 0 {
		return nil, errors.New("there are no targets: write one to a line, such as: GET http://localhost:8080/")
	}
	if slices.ContainsFunc(parser.targets, func(t Target) bool { return t.IsGRPC() != parser.targets[0].IsGRPC() }) {
		return nil, errors.New("HTTP and gRPC targets cannot share a load: put them in two files, and run one load for each")
	}
	return parser.targets, nil
}

type targetParser struct {
	targets  []Target
	open     bool // the last target may have more headers, or a body
	readBody func(path string) ([]byte, error)
	bodies   map[string][]byte // many targets may share one
}

var requestLine = regexp.MustCompile(`^([A-Za-z-]+)\s+([^:\s].*)$`)

func (p *targetParser) line(line string) error {
	switch match := requestLine.FindStringSubmatch(line); {
	case line == "" || line[0] == '#':
		return nil
	case len(p.targets) >= maxTargets:
		return errors.New("a file holds fewer than 1,000,000 targets: use the first of them")
	case line[0] == '{':
		return p.object(line)
	case IsGRPC(line):
		return p.line(http.MethodPost + " " + line)
	case match != nil:
		target, err := NewTarget(strings.ToUpper(match[1]), strings.TrimSuffix(match[2], " HTTP/1.1"))
		p.targets, p.open = append(p.targets, target), true
		if err != nil {
			return fmt.Errorf("expected 'METHOD URL' or 'Header: value', and %w", err)
		}
		return nil
	case !p.open || strings.HasPrefix(line, "http://") || strings.HasPrefix(line, "https://"):
		return errors.New("a target starts with a method and a URL, such as: GET http://localhost:8080/, or is a JSON object on one line")
	case line[0] == '@':
		p.open = false
		return p.body(strings.TrimSpace(line[1:]))
	}
	return AddHeader(p.targets[len(p.targets)-1].Header, line)
}

func (p *targetParser) body(path string) (err error) {
	if _, read := p.bodies[path]; !read {
		p.bodies[path], err = p.readBody(path)
	}
	p.targets[len(p.targets)-1].Body = p.bodies[path]
	return err
}

func (p *targetParser) object(line string) error {
	var object struct {
		Method, URL string
		Header      http.Header
		Body        json.RawMessage
	}
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.DisallowUnknownFields() // a misspelt "headers" would silently change the load
	err := decoder.Decode(&object)
	body := []byte(object.Body)
	if err == nil && len(body) > 0 && body[0] != '{' && body[0] != '[' { // JSON is a body as it is
		body = nil
		err = json.Unmarshal(object.Body, &body)
	}
	if err != nil || decoder.InputOffset() < int64(len(line)) {
		return errors.New(`a JSON target is one line such as {"method": "POST", "url": "http://localhost:8080/", "header": {"Name": ["value"]}, "body": "in base64"}`)
	}
	if object.Method == "" && IsGRPC(object.URL) {
		object.Method = http.MethodPost
	}
	target, err := NewTarget(object.Method, object.URL)
	if err != nil {
		return err
	}
	for name, values := range object.Header {
		for _, value := range values {
			if err := addField(target.Header, name, value); err != nil {
				return err
			}
		}
	}
	if target.Body = body; len(target.Body) > MaxBody {
		return errBodySize
	}
	p.targets, p.open = append(p.targets, target), false
	return nil
}

var errBodySize = errors.New("a request body is at most 64 MB: use a smaller one")

// ReadBody reads a request body from a file.
func ReadBody(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		// The path is left out: it may be the body itself, given by mistake.
		return nil, fmt.Errorf("cannot open the body's file (%w): give the path of a file that holds the body", errors.Unwrap(err))
	}
	defer file.Close()
	body, err := io.ReadAll(io.LimitReader(file, MaxBody+1))
	if len(body) > MaxBody {
		return nil, errBodySize
	}
	return body, err
}
