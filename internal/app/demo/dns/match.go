package dns

import (
	"strings"

	"github.com/miekg/dns"
)

// zones holds each zone under its origin.
type zones map[string]*zone

// findByReversing returns the zone with the longest origin that name is under.
// With the labels reversed, that origin is a prefix of the name.
func (z zones) findByReversing(name string) (best *zone) {
	reversed := reverse(name)
	for _, zone := range z {
		if strings.HasPrefix(reversed, zone.reversedOrigin) && (best == nil || len(zone.origin) > len(best.origin)) {
			best = zone
		}
	}
	return best
}

// reverse turns "www.example.com." into ".com.example.www.".
func reverse(name string) (reversed string) {
	labels := strings.Split(name, ".") // want allocation
	for i := len(labels) - 1; i >= 0; i-- {
		reversed += labels[i] + "." // want allocation
	}
	return reversed
}

// find is the fix: every suffix of the name is a string already, and needs no building.
func (z zones) find(name string) *zone {
	for start, end := 0, false; !end; start, end = dns.NextLabel(name, start) {
		if zone := z[name[start:]]; zone != nil {
			return zone
		}
	}
	return nil
}
