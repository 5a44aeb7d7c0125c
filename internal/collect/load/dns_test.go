package load_test

import (
	"net"
	"strings"
	"sync"
	"testing"
	"time"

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
