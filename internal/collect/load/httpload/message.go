package httpload

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/http2/hpack"

	"github.com/lagwhy/lagwhy/internal/base/version"
)

// A message is a Target made ready for the wire. Those of the targets are
// shared by all threads, and never change.
type message struct {
	url      *url.URL // says which server; the path is in fields
	server   int
	fields   []hpack.HeaderField // the pseudo-headers, and then the headers
	body     []byte
	head     []byte // for HTTP/1.1: the fields as text, and a body that is small
	bodiless bool   // the reply will have none
	last     bool   // on its connection
	grpc     bool
	streams  bool     // its reply is a stream of gRPC messages
	varying  *varying // if set, this is only the pattern for each request's message
}

// The places of the pseudo-headers in a message's fields.
const (
	fieldMethod = iota
	fieldScheme
	fieldAuthority
	fieldPath
	firstHeader
)

// smallBody is the largest body that goes in one packet with its head.
const smallBody = 1024

var userAgent = sync.OnceValue(func() string { return "lagwhy/" + version.String() })

// message returns what to send, but for what adapt and seal do. An empty header removes a default.
func (t Target) message(keepAlive bool) message {
	header := http.Header{"User-Agent": {userAgent()}}
	if t.IsGRPC() {
		header["Content-Type"], header["Te"] = []string{"application/grpc"}, []string{"trailers"}
	} else if t.Method != http.MethodHead && t.Header.Get("Range") == "" { // as net/http decides
		header.Set("Accept-Encoding", "gzip")
	}
	if user := t.URL.User; user != nil {
		password, _ := user.Password()
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	maps.Copy(header, t.Header)
	m := message{
		url: t.URL, body: t.Body, bodiless: t.Method == http.MethodHead, grpc: t.IsGRPC(), streams: t.Streams,
		last:   !keepAlive || hasToken([]byte(header.Get("Connection")), "close"),
		fields: pseudoHeaders(t.Method, t.URL, cmp.Or(header.Get("Host"), t.URL.Host)),
	}
	if m.last {
		header.Set("Connection", "close")
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if values := header[name]; values[0] != "" && name != "Host" && name != "Content-Length" && name != "Transfer-Encoding" {
			for _, value := range values {
				m.fields = append(m.fields, hpack.HeaderField{Name: name, Value: value})
			}
		}
	}
	return m
}

func pseudoHeaders(method string, u *url.URL, host string) []hpack.HeaderField {
	return []hpack.HeaderField{
		fieldMethod: {Name: ":method", Value: method}, fieldScheme: {Name: ":scheme", Value: httpScheme(u)},
		fieldAuthority: {Name: ":authority", Value: host}, fieldPath: {Name: ":path", Value: escapeSpaces(u.RequestURI())},
	}
}

// escapeSpaces escapes the one thing that package url leaves in a query and HTTP cannot carry.
func escapeSpaces(text string) string { return strings.ReplaceAll(text, " ", "%20") }

// seal adds what depends on the body. The message is then ready.
func (m *message) seal(http2 bool) {
	method := m.fields[fieldMethod].Value
	if !m.grpc && (len(m.body) > 0 || method == http.MethodPost || method == http.MethodPut || method == http.MethodPatch) {
		name := "Content-Length"
		if http2 {
			name = "content-length"
		}
		m.fields = append(m.fields, hpack.HeaderField{Name: name, Value: strconv.Itoa(len(m.body))})
	}
	if !http2 {
		m.writeHead()
	}
}

// adapt fits the headers to the protocol of the message's server.
func (m *message) adapt(http2 bool) {
	if !http2 {
		return
	}
	for i := range m.fields {
		m.fields[i].Name = strings.ToLower(m.fields[i].Name)
	}
	m.fields = slices.DeleteFunc(m.fields, func(f hpack.HeaderField) bool { // RFC 9113, 8.2.2
		return f.Name == "connection" || f.Name == "keep-alive" || f.Name == "proxy-connection" || f.Name == "upgrade" ||
			f.Name == "te" && f.Value != "trailers"
	})
}

func (m *message) writeHead() {
	head := m.head[:0]
	write := func(texts ...string) {
		for _, text := range texts {
			head = append(head, text...)
		}
	}
	write(m.fields[fieldMethod].Value, " ", m.fields[fieldPath].Value, " HTTP/1.1\r\nHost: ", m.fields[fieldAuthority].Value, "\r\n")
	for _, f := range m.fields[firstHeader:] {
		write(f.Name, ": ", f.Value, "\r\n")
	}
	if write("\r\n"); len(m.body) <= smallBody {
		head = append(head, m.body...)
	}
	m.head = head
}
