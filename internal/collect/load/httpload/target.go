// Package httpload carries HTTP requests, and gRPC calls, for the load generator.
package httpload

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/lagwhy/lagwhy/internal/collect/load/vary"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// MaxBody is the size of the largest request body.
const MaxBody = 64 << 20

// A Target is one request. It may hold credentials: show only its Name.
type Target struct {
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte

	// These are for gRPC, whose bodies package grpcload encodes.
	Fill    Fill // makes each request's body, of which Body is a sample
	Streams bool // the reply is a stream of messages
}

// NewTarget checks a method and a URL. Its errors quote neither.
func NewTarget(method, address string) (Target, error) {
	if !httpguts.ValidHeaderFieldName(method) { // both are tokens
		return Target{}, errors.New("the method must be one word, such as GET or POST")
	}
	u, err := url.Parse(address)
	if err != nil && vary.Has(address) {
		return Target{}, errors.New("the URL is not valid: a {{placeholder}} may stand in its path and query, and not before them")
	} else if err != nil {
		return Target{}, errors.New("the URL is not valid: check its port, and percent-encode special characters")
	}
	if err := checkURL(u); err != nil {
		return Target{}, err
	}
	if isGRPC(u) && method != http.MethodPost {
		return Target{}, errors.New("a gRPC call is always a POST: leave out the method")
	}
	return Target{Method: method, URL: u, Header: http.Header{}}, nil
}

func checkURL(u *url.URL) error {
	switch {
	case u.Scheme != "http" && u.Scheme != "https" && !isGRPC(u):
		return errors.New("the URL must start with http://, https://, grpc:// or grpcs://")
	case u.Hostname() == "":
		return errors.New("the URL has no host: write it as http://localhost:8080/path")
	case isGRPC(u) && (u.Scheme == "grpc" && u.Port() == "" || u.RawQuery != "" || vary.Has(u.RawPath)):
		return errors.New("a gRPC URL is written grpc://host:port/package.Service/Method, and its request goes in --body")
	case port(u) == 0:
		return errors.New("the URL's port must be from 1 to 65535")
	}
	return nil
}

// IsGRPC reports whether an address is a gRPC URL.
func IsGRPC(address string) bool {
	scheme, _, _ := strings.Cut(address, "://")
	return isGRPC(&url.URL{Scheme: strings.ToLower(scheme)})
}

// IsGRPC reports whether the target is a gRPC call. The targets of one load all are, or none is.
func (t Target) IsGRPC() bool { return isGRPC(t.URL) }

func isGRPC(u *url.URL) bool { return u.Scheme == "grpc" || u.Scheme == "grpcs" }

func httpScheme(u *url.URL) string { return strings.Replace(u.Scheme, "grpc", "http", 1) }

// port returns 0 for one that is out of range.
func port(u *url.URL) uint16 {
	fallback := "80"
	if httpScheme(u) == "https" {
		fallback = "443"
	}
	n, err := strconv.ParseUint(cmp.Or(u.Port(), fallback), 10, 16)
	if err != nil {
		return 0
	}
	return uint16(n)
}

// AddHeader adds a line such as "Name: value" to header. Its errors do not quote the line.
func AddHeader(header http.Header, line string) error {
	name, value, found := strings.Cut(line, ":")
	if !found {
		return errors.New("a header is written 'Name: value'")
	}
	return addField(header, strings.TrimSpace(name), strings.TrimSpace(value))
}

func addField(header http.Header, name, value string) error {
	if !httpguts.ValidHeaderFieldName(name) {
		return errors.New("a header's name must be one word: write it 'Name: value'")
	}
	if !httpguts.ValidHeaderFieldValue(value) {
		return fmt.Errorf("the value of the header %s holds a line end or a control character: remove it", name)
	}
	header.Add(name, value)
	return nil
}

// Name returns the method and the URL, without its user, password and query. Placeholders stay as they were written.
func (t Target) Name() string {
	if t.IsGRPC() {
		return t.URL.Scheme + "://" + t.URL.Host + t.URL.EscapedPath()
	}
	return strings.TrimSuffix(loadresult.TargetName(t.Method, &url.URL{Scheme: t.URL.Scheme, Host: t.URL.Host}), "/") + pathTemplate(t.URL)
}

// Request returns a request for package http that goes to another path of the target's
// server, with its headers. They have the values of the first row.
func (t Target) Request(ctx context.Context, values *vary.Set, path string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, t.Method, httpScheme(t.URL)+"://"+t.URL.Host+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header["User-Agent"] = nil
	for i, field := range t.message(true).fields {
		template, err := values.Parse(field.Value, vary.Header)
		if err != nil {
			return nil, err
		} else if template != nil {
			field.Value = string(template.Append(nil, 0))
		}
		if i == fieldAuthority {
			request.Host = field.Value
		} else if i >= firstHeader {
			request.Header.Add(field.Name, field.Value)
		}
	}
	return request, nil
}

func originName(u *url.URL) string {
	return u.Scheme + "://" + net.JoinHostPort(u.Hostname(), strconv.Itoa(int(port(u))))
}
