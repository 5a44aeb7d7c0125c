package dns

import (
	"log"
	"net/netip"

	"github.com/miekg/dns"
)

type logger struct{ debug bool }

func (l logger) debugf(format string, args ...any) {
	if l.debug {
		log.Printf(format, args...)
	}
}

// query copies each argument to the heap before debugf can say that debugging is off.
func (l logger) query(query *dns.Msg, client netip.Addr, q question) {
	l.debugf("%s in %q asks for %s %s: %+v", client, q.region, q.name, dns.Type(q.qtype).String(), query.MsgHdr) // want allocation
}

// queryIfEnabled is the fix: test first.
func (l logger) queryIfEnabled(query *dns.Msg, client netip.Addr, q question) {
	if l.debug {
		l.query(query, client, q)
	}
}
