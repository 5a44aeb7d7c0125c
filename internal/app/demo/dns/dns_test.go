package dns

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/miekg/dns"
	"pgregory.net/rapid"
)

const soa = "@ 300 SOA ns1 hostmaster 1 7200 900 1209600 300\n"

func smallZones() fstest.MapFS {
	return fstest.MapFS{
		"example.com.zone": {Data: []byte(soa + `
www       300 CNAME edge.cdn
loop      300 CNAME loop
edge.cdn  300 A     192.0.2.10     ; region=europe weight=3
edge.cdn  300 A     192.0.2.11     ; region=europe weight=1
edge.cdn  300 A     203.0.113.10   ; region=asia weight=1
`)},
		"shop.example.com.zone": {Data: []byte(soa + "@ 300 A 192.0.2.80\n")},
		locationsFile:           {Data: []byte("192.0.2.0/24 europe NL Amsterdam\n192.0.2.128/25 asia SG Singapore\n2001:db8::1/128 asia SG Singapore\n")},
	}
}

// eachForm runs test with no fault and with all of them: a fault changes the cost and never the answer.
func eachForm(t *testing.T, test func(*testing.T, *handler)) {
	for name, faults := range map[string]Faults{"fixed": {}, "slow": AllFaults()} {
		t.Run(name, func(t *testing.T) {
			h, err := newHandler(t.Context(), Config{Zones: smallZones(), Faults: faults})
			if err != nil {
				t.Fatal(err)
			}
			test(t, h)
		})
	}
}

func ask(h *handler, id uint16, client, name string, qtype uint16) string {
	query := new(dns.Msg).SetQuestion(name, qtype)
	query.Id = id
	reply := h.reply(query, netip.MustParseAddr(client))
	words := []string{dns.RcodeToString[reply.Rcode]}
	for _, rr := range append(reply.Answer, reply.Ns...) {
		words = append(words, dns.Field(rr, 1))
	}
	return strings.Join(words, " ")
}

func TestAnswers(t *testing.T) {
	eachForm(t, func(t *testing.T, h *handler) {
		for _, test := range []struct {
			client, name string
			qtype        uint16
			want         string
		}{
			{"192.0.2.200", "WWW.example.com.", dns.TypeA, "NOERROR edge.cdn.example.com. 203.0.113.10"},
			{"2001:db8::1", "edge.cdn.example.com.", dns.TypeA, "NOERROR 203.0.113.10"},
			{"192.0.2.1", "shop.example.com.", dns.TypeA, "NOERROR 192.0.2.80"},
			{"192.0.2.1", "edge.cdn.example.com.", dns.TypeMX, "NOERROR ns1.example.com."},
			{"192.0.2.1", "cdn.example.com.", dns.TypeA, "NOERROR ns1.example.com."},
			{"192.0.2.1", "none.shop.example.com.", dns.TypeA, "NXDOMAIN ns1.shop.example.com."},
			{"192.0.2.1", "loop.example.com.", dns.TypeA, "SERVFAIL"},
			{"192.0.2.1", "notexample.com.", dns.TypeA, "REFUSED"},
			{"192.0.2.1", ".", dns.TypeNS, "REFUSED"},
		} {
			if got := ask(h, 1, test.client, test.name, test.qtype); got != test.want {
				t.Errorf("%s asks for %s: got %q, want %q", test.client, test.name, got, test.want)
			}
		}
	})
}

func TestAddressesFollowTheirWeights(t *testing.T) {
	eachForm(t, func(t *testing.T, h *handler) {
		counts := map[string]int{}
		for id := range uint16(2000) {
			counts[ask(h, id, "192.0.2.1", "edge.cdn.example.com.", dns.TypeA)]++
		}
		if heavy := counts["NOERROR 192.0.2.10"]; len(counts) != 2 || heavy < 1400 || heavy > 1600 {
			t.Errorf("weights of 3 and 1 gave %v", counts)
		}
	})
}

func TestClockCacheIsBoundedAndKeepsWhatIsInUse(t *testing.T) {
	c := newClockCache()
	hot := question{name: "hot."}
	c.put(hot, new(answer))
	for i := range 3 * cacheSize {
		if c.get(hot) == nil {
			t.Fatalf("the entry in use was dropped after %d others", i)
		}
		c.put(question{name: fmt.Sprint(i)}, new(answer))
	}
	if len(c.entries) != cacheSize {
		t.Errorf("%d entries, want %d", len(c.entries), cacheSize)
	}
}

func TestBothWaysFindTheSameZone(t *testing.T) {
	all, err := readZones(smallZones())
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`((a|shop|myshop)\.){0,2}((my)?example\.)?(com\.|org\.)`).Draw(t, "name")
		if all.find(name) != all.findByReversing(name) {
			t.Fatalf("they differ on %s", name)
		}
	})
}

func TestBadFilesAreNamed(t *testing.T) {
	for _, test := range []struct{ file, text, want string }{
		{"example.com.zone", "www 300 A 192.0.2.1\n", "no SOA"},
		{"example.com.zone", soa + "www 300 A 192.0.2\n", "line: 2"},
		{"example.com.zone", soa + "www 300 A 192.0.2.1 ; weight=none\n", `weight "none"`},
		{"example.com.zone", soa + "www.example.org. 300 A 192.0.2.1\n", "not under example.com."},
		{locationsFile, "# networks\n192.0.2.0 europe NL Amsterdam\n", "locations.txt:2"},
	} {
		files := smallZones()
		files[test.file] = &fstest.MapFile{Data: []byte(test.text)}
		if _, err := newHandler(t.Context(), Config{Zones: files}); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q: got %v, want an error with %q", test.text, err, test.want)
		}
	}
}
