package load_test

import (
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/collect/load/dnsload"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

func ask(t *testing.T, url string, plan load.Plan) load.Plan {
	t.Helper()
	options, err := dnsload.ParseURL(url)
	if err != nil {
		t.Fatal(err)
	}
	if plan.DNS = &options; plan.Timeout == 0 {
		plan.Timeout = patient
	}
	return plan
}

// serveUDP gives answer each query, already marked as a reply.
func serveUDP(t *testing.T, answer func(reply []byte, from net.Addr, send func([]byte))) string {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	go func() {
		for {
			packet := make([]byte, 512)
			n, from, err := conn.ReadFrom(packet)
			if err != nil {
				return
			}
			packet[2] |= 0x80
			answer(packet[:n], from, func(data []byte) { _, _ = conn.WriteTo(data, from) })
		}
	}()
	return "dns://" + conn.LocalAddr().String()
}

func TestLostLateAndStrayRepliesAreCounted(t *testing.T) {
	t.Parallel()
	var seen int
	var withheld []byte
	url := serveUDP(t, func(reply []byte, _ net.Addr, send func([]byte)) {
		switch seen++; seen {
		case 3:
			withheld = reply
			send([]byte("garbage"))
			send([]byte(strings.Replace(string(reply), "example", "another", 1))) // the right ID, the wrong question
			return
		case 4: // the third has been given up
			send(withheld)
		}
		send(reply)
	})
	result := run(t, ask(t, url, load.Plan{Concurrency: 1, Connections: 1, Requests: 10, Timeout: 2 * time.Second}))
	lost := result.Failed(func(c loadresult.Cause) bool { return c == loadresult.Lost })
	if result.Requests != 10 || result.Errors != 1 || lost != 1 || result.Late != 1 || result.Stray != 2 || result.Latency.Percentile(99) < 1990*time.Millisecond {
		t.Errorf("%s", result.Encode())
	}
}

func TestQueriesVaryTheirNamesAndPorts(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	names, ports := map[string]bool{}, map[string]bool{}
	url := serveUDP(t, func(reply []byte, from net.Addr, send func([]byte)) {
		mu.Lock()
		defer mu.Unlock()
		if question := string(reply[12:]); strings.Contains(question, "\x04shop\x04test\x00\x00\x1c") {
			names[question], ports[from.String()] = true, true
		}
		send(reply)
	})
	plan := ask(t, url+"/shop.test?type=aaaa", load.Plan{Concurrency: 4, Requests: 100})
	plan.DNS.RandomSubdomains = true
	expect(t, run(t, plan), 100, "NOERROR")
	mu.Lock()
	defer mu.Unlock()
	if len(names) != 100 || len(ports) != 16 {
		t.Errorf("%d names from %d ports", len(names), len(ports))
	}
}

func serveTCP(t *testing.T, handler dns.HandlerFunc) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	started := make(chan struct{})
	server := &dns.Server{Listener: listener, Handler: handler, NotifyStartedFunc: func() { close(started) }}
	go func() { _ = server.ActivateAndServe() }()
	<-started
	t.Cleanup(func() { _ = server.Shutdown() })
	return "dns://" + listener.Addr().String()
}

func TestExtendedCodesAreErrors(t *testing.T) {
	t.Parallel()
	for code, want := range map[int]string{dns.RcodeSuccess: "NOERROR", dns.RcodeBadVers: "BADVERS", dns.RcodeBadCookie: "BADCOOKIE", 4000: "RCODE4000"} {
		plan := ask(t, serveTCP(t, func(w dns.ResponseWriter, query *dns.Msg) {
			reply := new(dns.Msg).SetRcode(query, code)
			record := &dns.A{Hdr: dns.RR_Header{Name: "example.com.", Rrtype: dns.TypeA, Class: dns.ClassINET, Ttl: 1 << 30}, A: net.IPv4(192, 0, 2, 1)}
			reply.Answer, reply.Extra, reply.Compress = []dns.RR{record}, []dns.RR{record}, true
			_ = w.WriteMsg(reply.SetEdns0(1232, false))
		}), load.Plan{Concurrency: 1, Requests: 3})
		plan.DNS.TCP, plan.DNS.EDNS = true, true
		result := run(t, plan)
		if expect(t, result, 3, want); (result.Errors == 0) != (code == dns.RcodeSuccess) {
			t.Errorf("%s: %d errors", want, result.Errors)
		}
	}
}

func TestQueriesAreAskedAgainWhenTCPCloses(t *testing.T) {
	t.Parallel()
	// This server closes a connection after 128 queries.
	plan := ask(t, serveTCP(t, func(w dns.ResponseWriter, query *dns.Msg) { _ = w.WriteMsg(new(dns.Msg).SetReply(query)) }),
		load.Plan{Concurrency: 400, Connections: 2, Requests: 2000})
	plan.DNS.TCP, plan.DNS.RandomSubdomains = true, true
	expect(t, run(t, plan), 2000, "NOERROR")

	plan = ask(t, serveTCP(t, func(w dns.ResponseWriter, _ *dns.Msg) { _ = w.Close() }), load.Plan{Concurrency: 1, Requests: 2})
	plan.DNS.TCP = true
	result := run(t, plan)
	if expect(t, result, 2, string(loadresult.Closed)); result.Connections != 6 {
		t.Errorf("a server that answers nothing got %d connections", result.Connections)
	}
}
