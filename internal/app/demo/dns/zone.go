package dns

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/miekg/dns"
)

const maxAliases = 8

// A record may carry a comment such as "; weight=3 region=europe". Of the
// weighted records that fit a question, each reply has one.
type record struct {
	dns.RR
	weight int
	region string
}

type zone struct {
	origin         string
	reversedOrigin string
	soa            dns.RR
	records        map[string][]record // a name that only has names below it is here, with none
}

type question struct {
	name   string // in lower case
	qtype  uint16
	region string
}

// An answer is shared by all the replies that use it, and never changes.
type answer struct {
	rcode     int
	records   []dns.RR
	choices   []record
	authority []dns.RR
}

func readZones(files fs.FS) (zones, error) {
	entries, err := fs.ReadDir(files, ".")
	if err != nil {
		return nil, fmt.Errorf("reading the folder of zones: %w", err)
	}
	all := zones{}
	for _, entry := range entries {
		if origin, ok := strings.CutSuffix(entry.Name(), ".zone"); ok {
			zone, err := readZone(files, entry.Name(), dns.CanonicalName(origin))
			if err != nil {
				return nil, err
			}
			all[zone.origin] = zone
		}
	}
	if len(all) == 0 {
		return nil, errors.New("no zone files: name each after its origin, such as example.com.zone")
	}
	return all, nil
}

func readZone(files fs.FS, file, origin string) (*zone, error) {
	text, err := readText(files, file)
	if err != nil {
		return nil, err
	}
	z := &zone{origin: origin, reversedOrigin: reverse(origin), records: map[string][]record{}}
	parser := dns.NewZoneParser(strings.NewReader(text), origin, file)
	for rr, ok := parser.Next(); ok; rr, ok = parser.Next() {
		if err := z.add(rr, parser.Comment()); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", file, rr.Header().Name, err)
		}
	}
	if err := parser.Err(); err != nil {
		return nil, err
	}
	if z.soa == nil {
		return nil, fmt.Errorf("%s has no SOA record", file)
	}
	return z, nil
}

func (z *zone) add(rr dns.RR, comment string) (err error) {
	name := dns.CanonicalName(rr.Header().Name)
	if !dns.IsSubDomain(z.origin, name) {
		return fmt.Errorf("the name is not under %s", z.origin)
	}
	r := record{RR: rr}
	for word := range strings.FieldsSeq(strings.TrimPrefix(comment, ";")) {
		switch key, value, _ := strings.Cut(word, "="); {
		case key == "region":
			r.region = value
		case key == "weight" && value != "":
			if r.weight, err = strconv.Atoi(value); err != nil || r.weight < 1 {
				return fmt.Errorf("weight %q is not a whole number above zero", value)
			}
		}
	}
	if rr.Header().Rrtype == dns.TypeSOA {
		z.soa = rr
	}
	z.records[name] = append(z.records[name], r)
	for start, end := 0, false; !end && len(name)-start > len(z.origin); start, end = dns.NextLabel(name, start) {
		if _, ok := z.records[name[start:]]; !ok {
			z.records[name[start:]] = nil
		}
	}
	return nil
}

// resolve answers a question about a name in the zone, and follows aliases as far as they stay in it.
func (z *zone) resolve(q question) *answer {
	a := new(answer)
	for range maxAliases {
		records, exists := z.records[q.name]
		if !exists {
			a.rcode, a.authority = dns.RcodeNameError, []dns.RR{z.soa}
			return a
		}
		if aliases := ofType(records, dns.TypeCNAME); len(aliases) > 0 && q.qtype != dns.TypeCNAME {
			a.records = append(a.records, aliases[0].RR)
			if q.name = dns.CanonicalName(aliases[0].RR.(*dns.CNAME).Target); !dns.IsSubDomain(z.origin, q.name) {
				return a
			}
			continue
		}
		fitting := nearest(ofType(records, q.qtype), q.region)
		if len(fitting) == 0 {
			a.authority = []dns.RR{z.soa}
		}
		for _, r := range fitting {
			if r.weight > 0 {
				a.choices = append(a.choices, r)
			} else {
				a.records = append(a.records, r.RR)
			}
		}
		return a
	}
	return &answer{rcode: dns.RcodeServerFailure}
}

func ofType(records []record, qtype uint16) []record {
	return slices.DeleteFunc(slices.Clone(records), func(r record) bool {
		return qtype != dns.TypeANY && r.Header().Rrtype != qtype
	})
}

// nearest returns the records in a region, or all of them if it has none.
func nearest(records []record, region string) []record {
	near := slices.DeleteFunc(slices.Clone(records), func(r record) bool { return r.region != region })
	if len(near) == 0 {
		return records
	}
	return near
}
