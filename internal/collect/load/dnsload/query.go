// Package dnsload carries DNS queries for the load generator.
package dnsload

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/miekg/dns"
)

// Options say where to send which queries.
type Options struct {
	Host             string
	Port             uint16
	Queries          []Query // taken in turn
	TCP              bool
	RandomSubdomains bool
	EDNS             bool
}

// A Query is a name and a record type.
type Query struct {
	Name string // ends in a dot
	Type uint16
}

// ParseURL reads dns://host[:port][/name][?type=TYPE]. Without a name, the query is for example.com.
func ParseURL(address string) (Options, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return Options{}, errors.New("a DNS URL is written dns://host:port, or dns://host:port/example.com?type=AAAA")
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "53"), 10, 16)
	if err != nil || port == 0 {
		return Options{}, errors.New("the URL's port must be from 1 to 65535")
	}
	parameters := u.Query()
	query, err := newQuery(cmp.Or(strings.TrimPrefix(u.Path, "/"), "example.com"), cmp.Or(parameters.Get("type"), "A"))
	if parameters.Del("type"); err == nil && len(parameters) > 0 {
		err = errors.New("a DNS URL takes one parameter, as in ?type=AAAA")
	}
	return Options{Host: u.Hostname(), Port: uint16(port), Queries: []Query{query}}, err
}

func newQuery(name, kind string) (Query, error) {
	if strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return Query{}, fmt.Errorf("the name %.80q is not ASCII: write it in its xn-- form", name)
	}
	if _, ok := dns.IsDomainName(name); !ok {
		return Query{}, fmt.Errorf("%.80q is not a domain name: a label has 1 to 63 characters, and a name at most 253", name)
	}
	code, known := dns.StringToType[strings.ToUpper(kind)]
	if digits, numeric := strings.CutPrefix(strings.ToUpper(kind), "TYPE"); numeric {
		n, err := strconv.ParseUint(digits, 10, 16)
		code, known = uint16(n), err == nil
	}
	if !known {
		return Query{}, fmt.Errorf("%.40q is not a record type: use one such as A, AAAA, MX or TYPE65", kind)
	}
	return Query{dns.Fqdn(name), code}, nil
}

const (
	headerSize = 12
	// The random label is first in the question, after its length.
	labelStart, labelSize = headerSize + 1, 12
	// ednsSize is the payload that fits a packet on nearly every path.
	ednsSize = 1232
)

// pack returns the query as TCP carries it: after its length. Its ID, and any random label, are yet to be filled in.
func (q Query) pack(options *Options) ([]byte, error) {
	name := q.Name
	if options.RandomSubdomains {
		name = strings.Repeat("x", labelSize) + "." + strings.TrimPrefix(name, ".")
	}
	message := new(dns.Msg).SetQuestion(name, q.Type)
	if options.EDNS {
		message.SetEdns0(ednsSize, false)
	}
	packed, err := message.Pack()
	if _, fits := dns.IsDomainName(name); err != nil || !fits {
		return nil, fmt.Errorf("cannot ask for %q: shorten the name", name)
	}
	return append([]byte{byte(len(packed) >> 8), byte(len(packed))}, packed...), nil
}
