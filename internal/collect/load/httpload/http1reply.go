package httpload

import (
	"bytes"
	"errors"
	"math"
)

// maxHead bounds a reply's headers, and its trailers, as net/http's server bounds a request's.
const maxHead = 1 << 20

var errMalformed = errors.New("not an HTTP/1 reply")

type replyState uint8

const (
	inStatus replyState = iota
	inHeaders
	inBody
	inBodyUntilClose
	inChunkSize
	inChunk
	inChunkEnd
	inTrailers
	complete
)

// A reply follows one HTTP/1 reply through the pieces in which it arrives. It
// keeps only what frames the reply, so a body of any size costs no memory.
type reply struct {
	state     replyState
	bodiless  bool // it answers HEAD
	follows   bool // its location is wanted
	location  string
	started   bool
	status    int
	keepAlive bool
	chunked   bool
	left      int64 // of the body or the chunk; -1 without a Content-Length
	bodyBytes int64
	headBytes int
	partial   []byte // of a line
}

// feed consumes data up to the end of the reply, and returns the rest.
func (r *reply) feed(data []byte) (rest []byte, err error) {
	r.started = true
	for len(data) > 0 && r.state != complete {
		switch r.state {
		case inBodyUntilClose:
			r.bodyBytes += int64(len(data))
			return nil, nil
		case inBody, inChunk:
			n := min(r.left, int64(len(data)))
			data, r.left, r.bodyBytes = data[n:], r.left-n, r.bodyBytes+n
			if r.left == 0 && r.state == inChunk {
				r.state = inChunkEnd
			} else if r.left == 0 {
				r.state = complete
			}
		default:
			if data, err = r.feedLine(data); err != nil {
				return nil, err
			}
		}
	}
	return data, nil
}

func (r *reply) feedLine(data []byte) (rest []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	line := data
	if end >= 0 {
		line, rest = data[:end], data[end+1:]
	}
	if r.headBytes += len(data) - len(rest); r.headBytes > maxHead {
		return nil, errMalformed
	}
	if end < 0 || len(r.partial) > 0 {
		r.partial = append(r.partial, line...)
		line = r.partial
	}
	if end < 0 {
		if r.state == inStatus && !bytes.HasPrefix([]byte("HTTP/1."), line[:min(len(line), 7)]) {
			return nil, errMalformed // no need to wait for the rest of it
		}
		return nil, nil
	}
	r.partial = nil
	if !r.line(bytes.TrimSuffix(line, []byte("\r"))) {
		return nil, errMalformed
	}
	return rest, nil
}

// line takes a whole line, and reports whether it is in order.
func (r *reply) line(line []byte) bool {
	switch r.state {
	case inStatus:
		return r.statusLine(line)
	case inHeaders:
		if len(line) > 0 {
			return r.header(line)
		}
		r.startBody()
	case inChunkSize:
		size, _, _ := bytes.Cut(line, []byte(";"))
		r.left, r.state, r.headBytes = number(bytes.TrimSpace(size), 16), inChunk, 0
		if r.left == 0 {
			r.state = inTrailers
		}
		return r.left >= 0
	case inChunkEnd:
		r.state = inChunkSize
		return len(line) == 0
	case inTrailers:
		if len(line) == 0 {
			r.state = complete
		}
	}
	return true
}

func (r *reply) statusLine(line []byte) bool {
	if len(line) < 12 || string(line[:7]) != "HTTP/1." || line[8] != ' ' || len(line) > 12 && line[12] != ' ' {
		return false
	}
	r.status, r.keepAlive = int(number(line[9:12], 10)), line[7] != '0'
	r.state, r.left, r.chunked = inHeaders, -1, false
	return r.status >= 100
}

func (r *reply) header(line []byte) bool {
	colon := bytes.IndexByte(line, ':')
	if line[0] == ' ' || line[0] == '\t' { // continues the header before
		return true
	} else if colon < 0 {
		return false
	}
	switch name, value := line[:colon], line[colon+1:]; {
	case equalFold(name, "content-length"):
		length := number(bytes.TrimSpace(value), 10)
		if length < 0 || r.left >= 0 && r.left != length {
			return false
		}
		r.left = length
	case r.follows && equalFold(name, "location"):
		r.location = string(bytes.TrimSpace(value))
	case equalFold(name, "transfer-encoding"):
		r.chunked = hasToken(value, "chunked")
	case equalFold(name, "connection"):
		r.keepAlive = equalFold(value, " keep-alive") || !hasToken(value, "close") && (r.keepAlive || hasToken(value, "keep-alive"))
	}
	return true
}

func (r *reply) startBody() {
	switch {
	case r.status == 101: // what follows is another protocol
		r.state, r.keepAlive = complete, false
	case r.status < 200:
		r.state = inStatus
	case r.bodiless || r.status == 204 || r.status == 304:
		r.state = complete
	case r.chunked:
		r.state = inChunkSize
	case r.left == 0:
		r.state = complete
	case r.left > 0:
		r.state = inBody
	default:
		r.state, r.keepAlive = inBodyUntilClose, false
	}
}

// equalFold compares text, in any case, with a word of small letters and hyphens.
func equalFold(text []byte, word string) bool {
	if len(text) != len(word) {
		return false
	}
	for i, letter := range text {
		if letter|0x20 != word[i] {
			return false
		}
	}
	return true
}

func hasToken(list []byte, token string) bool {
	for item := range bytes.SplitSeq(list, []byte(",")) {
		if equalFold(bytes.TrimSpace(item), token) {
			return true
		}
	}
	return false
}

// number parses digits in base 10 or 16, or returns -1.
func number(digits []byte, base int64) int64 {
	if len(digits) == 0 {
		return -1
	}
	var n int64
	for _, digit := range digits {
		value := base
		if '0' <= digit && digit <= '9' {
			value = int64(digit - '0')
		} else if lower := digit | 0x20; 'a' <= lower && lower <= 'f' {
			value = int64(lower-'a') + 10
		}
		if value >= base || n > math.MaxInt64>>4 {
			return -1
		}
		n = n*base + value
	}
	return n
}
