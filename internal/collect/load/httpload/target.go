// Package httpload carries HTTP requests for the load generator.
package httpload

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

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
}

// NewTarget checks a method and a URL. Its errors quote neither.
func NewTarget(method, address string) (Target, error) {
	if !httpguts.ValidHeaderFieldName(method) { // both are tokens
		return Target{}, errors.New("the method must be one word, such as GET or POST")
	}
	u, err := url.Parse(address)
	if err != nil {
		return Target{}, errors.New("the URL is not valid: check its port, and percent-encode special characters")
	}
	if err := checkURL(u); err != nil {
		return Target{}, err
	}
	return Target{Method: method, URL: u, Header: http.Header{}}, nil
}

// checkURL also escapes the spaces that package url leaves in a query.
func checkURL(u *url.URL) error {
	switch {
	case u.Scheme != "http" && u.Scheme != "https":
		return errors.New("the URL must start with http:// or https://")
	case u.Hostname() == "":
		return errors.New("the URL has no host: write it as http://localhost:8080/path")
	case port(u) == 0:
		return errors.New("the URL's port must be from 1 to 65535")
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	return nil
}

// port returns 0 for one that is out of range.
func port(u *url.URL) uint16 {
	fallback := "80"
	if u.Scheme == "https" {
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

// Name returns the method and the URL, without its user, password and query.
func (t Target) Name() string { return loadresult.TargetName(t.Method, t.URL) }

func (t Target) equal(other Target) bool {
	return t.Method == other.Method && t.URL.String() == other.URL.String() && bytes.Equal(t.Body, other.Body) &&
		maps.EqualFunc(t.Header, other.Header, slices.Equal)
}

func originName(u *url.URL) string {
	return u.Scheme + "://" + net.JoinHostPort(u.Hostname(), strconv.Itoa(int(port(u))))
}
