package dnsload

import (
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
)

const sampleQueries = "; a comment\r\nexample.com A\r\n\r\n  www.example.com.\taaaa ; another\r\n# a third\n. NS\nexample.org TYPE65\nexample.net"

func TestReadQueries(t *testing.T) {
	got, err := ReadQueries(strings.NewReader(sampleQueries))
	want := []Query{{"example.com.", dns.TypeA}, {"www.example.com.", dns.TypeAAAA}, {".", dns.TypeNS}, {"example.org.", dns.TypeHTTPS}, {"example.net.", dns.TypeA}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAMalformedQueryNamesItsLine(t *testing.T) {
	for _, line := range []string{"a.test B", "a.test IN A", "a.test,A", "a..test A", "bücher.test A", "a.test TYPE70000", strings.Repeat("x", 64) + ".test A", strings.Repeat("x", 1<<20)} {
		if _, err := ReadQueries(strings.NewReader("a.test A\n" + line)); err == nil || !strings.HasPrefix(err.Error(), "line 2") {
			t.Errorf("%.40q: %v", line, err)
		}
	}
}

// FuzzQueries checks that each query that is accepted can be sent and matched.
func FuzzQueries(f *testing.F) {
	f.Add(sampleQueries)
	f.Fuzz(func(t *testing.T, text string) {
		questionHash(append(make([]byte, headerSize), text...))
		queries, _ := ReadQueries(strings.NewReader(text))
		for _, query := range queries {
			if packet, err := query.pack(&Options{}); err != nil || questionHash(packet[2:]) == 0 {
				t.Fatalf("%+v: %v", query, err)
			}
		}
	})
}
