//go:build live

package load_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/collect/load/loadtest"
)

func start(t *testing.T, name string, launch func() (*loadtest.Server, error)) *loadtest.Server {
	t.Helper()
	if _, err := loadtest.Find(name); err != nil {
		testenv.Lacks(t, "needs %s", name)
	}
	server, err := launch()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	return server
}

func TestAgainstNginx(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	nginx := start(t, "nginx", func() (*loadtest.Server, error) { return loadtest.Nginx(dir, true) })
	plain, secure := "http://"+nginx.Address, "https://"+nginx.TLSAddress
	const n = 20
	var logged int
	for name, c := range map[string]struct {
		url                string
		change             func(*load.Plan)
		status, log        string
		bytes, connections int64 // bytes is -1 for a compressed body
	}{
		"keep-alive":           {plain, nil, "200", "HTTP/1.1 GET / 200", 6, 1},
		"no keep-alive":        {plain, func(p *load.Plan) { p.HTTP.NoKeepAlive = true }, "200", "HTTP/1.1 GET / 200", 6, n},
		"server closes":        {plain + "/brief", nil, "200", "HTTP/1.1 GET /brief 200", 6, 2},
		"large":                {plain + "/large", nil, "200", "HTTP/1.1 GET /large 200", loadtest.LargeSize, 1},
		"HEAD":                 {plain + "/large", func(p *load.Plan) { p.HTTP.Targets[0].Method = "HEAD" }, "200", "HTTP/1.1 HEAD /large 200", 0, 1},
		"chunked gzip":         {plain + "/gzip", nil, "200", "HTTP/1.1 GET /large 200", -1, 1},
		"no gzip":              {plain + "/gzip", func(p *load.Plan) { p.HTTP.Targets[0].Header.Set("Accept-Encoding", "") }, "200", "HTTP/1.1 GET /large 200", loadtest.LargeSize, 1},
		"redirect":             {plain + "/moved", nil, "302", "HTTP/1.1 GET /moved 302", -1, 1},
		"followed":             {plain + "/moved", func(p *load.Plan) { p.HTTP.FollowRedirects = true }, "200", "HTTP/1.1 GET / 200", 6, 1},
		"TLS":                  {secure + "/large", func(p *load.Plan) { p.HTTP.Version = 1 }, "200", "HTTP/1.1 GET /large 200", loadtest.LargeSize, 1},
		"HTTP/2 large":         {secure + "/large", nil, "200", "HTTP/2.0 GET /large 200", loadtest.LargeSize, 1},
		"HTTP/2 HEAD":          {secure + "/large", func(p *load.Plan) { p.HTTP.Targets[0].Method = "HEAD" }, "200", "HTTP/2.0 HEAD /large 200", 0, 1},
		"HTTP/2 followed":      {secure + "/moved", func(p *load.Plan) { p.HTTP.FollowRedirects = true }, "200", "HTTP/2.0 GET / 200", 6, 1},
		"HTTP/2 no keep-alive": {secure, func(p *load.Plan) { p.HTTP.NoKeepAlive = true }, "200", "HTTP/2.0 GET / 200", 6, n},
		"HTTP/2":               {secure, nil, "200", "HTTP/2.0 GET / 200", 6, 1},
	} {
		t.Run(name, func(t *testing.T) {
			plan := get(t, c.url, load.Plan{Concurrency: 1, Requests: n})
			if c.change != nil {
				c.change(&plan)
			}
			result := run(t, plan)
			expect(t, result, n, c.status)
			if size := result.Bytes / n; result.Errors != 0 || result.Connections != c.connections || size != c.bytes && (c.bytes >= 0 || size == 0 || size > loadtest.LargeSize/10) {
				t.Errorf("%d errors, %d connections, %d bytes a reply", result.Errors, result.Connections, size)
			}
			var log []byte
			seen := func() int { return strings.Count(string(log[min(logged, len(log)):]), c.log) }
			for deadline := time.Now().Add(patient); seen() < n && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
				log, _ = os.ReadFile(filepath.Join(dir, "access.log"))
			}
			if seen() != n {
				t.Errorf("nginx logged:\n%s", log[logged:])
			}
			logged = len(log)
		})
	}
	// It sends GOAWAY at every tenth request, with more on the way.
	if result := run(t, get(t, strings.Replace(secure, "127.0.0.1", "localhost", 1), load.Plan{Concurrency: 50, Connections: 1, Requests: 200})); result.Connections < 20 || result.Protocol != "HTTP/2" {
		t.Errorf("%d connections", result.Connections)
	} else {
		expect(t, result, 200, "200")
	}
	for url, want := range map[string]string{secure: "--insecure", "https://" + nginx.Address: "try http://"} {
		plan := get(t, url, load.Plan{Requests: 1})
		plan.HTTP.TLS = nil
		if _, err := load.Run(t.Context(), plan, load.Hooks{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestAgainstNSD(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	url := "dns://" + start(t, "nsd", func() (*loadtest.Server, error) { return loadtest.NSD(dir) }).Address
	const n = 200
	for name, c := range map[string]struct {
		query             string
		tcp, random, edns bool
		status            string
		truncated, errors int64
	}{
		"UDP":         {status: "NOERROR"},
		"TCP":         {query: "/big.example.com?type=TXT", tcp: true, status: "NOERROR"},
		"truncated":   {query: "/big.example.com?type=TXT", status: "NOERROR", truncated: n},
		"EDNS":        {query: "/big.example.com?type=TXT", edns: true, status: "NOERROR"},
		"random":      {random: true, status: "NXDOMAIN"},
		"wildcard":    {query: "/wild.example.com", random: true, tcp: true, status: "NOERROR"},
		"not its own": {query: "/example.org", status: "REFUSED", errors: n},
	} {
		t.Run(name, func(t *testing.T) {
			plan := ask(t, url+c.query, load.Plan{Concurrency: 16, Connections: 2, Requests: n})
			plan.DNS.TCP, plan.DNS.RandomSubdomains, plan.DNS.EDNS = c.tcp, c.random, c.edns
			result := run(t, plan)
			expect(t, result, n, c.status)
			if result.Truncated != c.truncated || result.Errors != c.errors || result.Stray != 0 {
				t.Errorf("%d truncated, %d errors, %d stray", result.Truncated, result.Errors, result.Stray)
			}
		})
	}
}
