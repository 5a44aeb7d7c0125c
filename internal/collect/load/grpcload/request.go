package grpcload

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/lagwhy/lagwhy/internal/collect/load/httpload"
	"github.com/lagwhy/lagwhy/internal/collect/load/vary"
)

// maxSamples bounds the requests that are tried out before a load.
const maxSamples = 200_000

// encode replaces a target's JSON with the bytes of its call, or with a Fill if they vary.
func (m method) encode(target *httpload.Target, values *vary.Set, samples int) error {
	text := bytes.TrimPrefix(target.Body, []byte("\ufeff"))
	target.Streams = m.streams
	if isEmpty(text) && (m.unknown != nil || m.input.RequiredNumbers().Len() == 0) {
		target.Body = framed(nil)
		return nil
	} else if isEmpty(text) {
		return m.errWhole()
	} else if m.unknown != nil {
		return m.unknown
	}
	e := encoder{schema: m.schema, values: values}
	var err error
	if !e.varies(text) {
		var message []byte
		if message, err = e.marshal(m.input, text, false); err == nil {
			target.Body = framed(message)
			return nil
		}
	} else {
		text = quoteBare(text)
	}
	if syntax := new(json.SyntaxError); errors.As(json.Unmarshal(text, new(json.RawMessage)), &syntax) {
		line := 1 + bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n"))
		return fmt.Errorf("the request is not JSON, from line %d on: write one object, or give many with --targets", line)
	}
	// Compiling goes field by field, so it also names the field that spoils a fixed request.
	fields, fieldErr := e.message(m.input, text, "")
	if fieldErr != nil {
		return fieldErr
	} else if err != nil {
		return m.errWhole()
	}
	target.Fill = func(dst []byte, row vary.Row) ([]byte, error) {
		start := len(dst)
		dst, err := fields.append(append(dst, make([]byte, httpload.GRPCPrefix)...), row)
		if err == nil {
			binary.BigEndian.PutUint32(dst[start+1:], uint32(len(dst)-start-httpload.GRPCPrefix))
		}
		return dst, err
	}
	return m.try(target, values, samples)
}

// errWhole is for a request whose fields are each in order.
func (m method) errWhole() error {
	return fmt.Errorf("the request is not a whole %s: give each field once, and all that are required", m.input.FullName())
}

// try fills a target with sample values, so that one which does not fit is found before the load.
func (m method) try(target *httpload.Target, values *vary.Set, samples int) (err error) {
	target.Body = nil
	for row, name := range values.Samples() {
		first := target.Body == nil
		if target.Body, err = target.Fill(target.Body[:0], row); err != nil {
			return fmt.Errorf("with %s, %w", name, err)
		}
		if first {
			if proto.Unmarshal(target.Body[httpload.GRPCPrefix:], dynamicpb.NewMessage(m.input)) != nil {
				return m.errWhole()
			}
		} else if samples--; samples < 0 {
			break
		}
	}
	return nil
}

// framed returns a message as a call carries it.
func framed(message []byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
}

// bareMark starts the string that stands for a placeholder which was outside any.
const bareMark = `\u0000`

// quoteBare makes {"id": {{id}}} valid JSON. unquoteBare undoes it.
func quoteBare(text []byte) []byte {
	var quoted []byte
	inString := false
	for literal, placeholder := range vary.Split(string(text)) {
		if inString = vary.InString(inString, literal); placeholder != "" && !inString {
			placeholder = `"` + bareMark + placeholder + `"`
		}
		quoted = append(append(quoted, literal...), placeholder...)
	}
	return quoted
}

func unquoteBare(text string) string {
	pieces := strings.Split(text, `"`+bareMark+"{{")
	for i := 1; i < len(pieces); i++ {
		pieces[i] = strings.Replace(pieces[i], `}}"`, "}}", 1)
	}
	return strings.Join(pieces, "{{")
}

const maxRequests = 1_000_000

// ReadRequests reads many requests for one method: JSON objects one after another, or an array of them.
func ReadRequests(r io.Reader) (bodies [][]byte, err error) {
	text, err := io.ReadAll(io.LimitReader(r, httpload.MaxBody+1))
	if err != nil {
		return nil, err
	} else if len(text) > httpload.MaxBody {
		return nil, errors.New("a file of requests is at most 64 MB: use fewer, or vary one with --var or --csv")
	}
	text = bytes.TrimSpace(quoteBare(text))
	decoder := json.NewDecoder(bytes.NewReader(text))
	if bytes.HasPrefix(text, []byte("[")) {
		_, _ = decoder.Token()
	}
	for decoder.More() {
		var body json.RawMessage
		if decoder.Decode(&body) != nil || body[0] != '{' {
			return nil, fmt.Errorf("request %d is not a JSON object: beside a gRPC URL, write one request to a line", len(bodies)+1)
		}
		if bodies = append(bodies, []byte(unquoteBare(string(body)))); len(bodies) > maxRequests {
			return nil, errors.New("a file holds at most 1,000,000 requests: use the first of them")
		}
	}
	if rest := strings.TrimSpace(string(text[decoder.InputOffset():])); len(bodies) == 0 || rest != "" && (rest != "]" || text[0] != '[') {
		return nil, errors.New("beside a gRPC URL, write one request to a line, each a JSON object")
	}
	return bodies, nil
}
