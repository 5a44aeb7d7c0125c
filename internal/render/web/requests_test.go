//go:build live

package web_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

func TestRequestsOfTheOrdersDemo(t *testing.T) {
	capture := filepath.Join(t.TempDir(), "orders.lagwhy")
	lagwhy(t, "demo", "orders", "--duration", "2s", "-o", capture)
	urls := map[string]string{"served": serve(t, capture), "one file": savePage(t, "analyze", capture)}
	eachBrowser(t, func(b browser) {
		for name, url := range urls {
			b.run(name, func(b browser) {
				b.open(url + "#/requests")
				b.sees("#routes", "Recent", "customerName", " ×")
				b.sees("#story", "the request's own", "customerName", "50 ×", "critical path")
				if rows := strings.Count(b.text("#story table"), "customerName"); rows != 1 {
					b.Errorf("the repeated call has %d rows", rows)
				}
				b.until(`document.querySelector('#story table .critical')`)
			})
		}
	})
}

func TestAFanOutShowsEveryBranch(t *testing.T) {
	url := serve(t, "--no-source", filepath.Join(testenv.Root(), "internal", "app", "diagnosis", "testdata", "verdicts", "slow-wait-fanout.lagwhy"))
	eachBrowser(t, func(b browser) {
		b.open(url + "#/requests")
		b.sees("#story [aria-current]", "main.loadReviews")
		b.sees("#story", "off the critical path")
		b.until(`document.querySelectorAll('#story table .life').length == 4`)
	})
}

func TestViewsOfRealServers(t *testing.T) {
	servers := map[string]struct{ tree, waterfall string }{
		"etcd-slowdisk":      {"wal.", "shared with other work"},
		"caddy-maxconns":     {"reverseproxy.", "reverseproxy."},
		"miniflux-slowquery": {"storage.", "storage."},
	}
	urls := map[string]string{}
	for name := range servers {
		urls[name] = serve(t, "--no-source", testenv.Shared(t, "corpus", "servers", name+".lagwhy"))
	}
	eachBrowser(t, func(b browser) {
		for name, want := range servers {
			b.run(name, func(b browser) {
				b.open(urls[name])
				links := evaluate[[]string](b, `[...document.querySelector('.finding').querySelectorAll('a.button')].map(a => a.hash.slice(2))`)
				for _, view := range append(links, "profiles", "timeline", "goroutines", "memory", "requests") {
					b.show(view)
					for _, failure := range []string{"cannot be shown", "No stack passes", "None of these requests", "NaN", "undefined"} {
						if strings.Contains(b.text("main"), failure) {
							b.Errorf("%s says %q", view, failure)
						}
					}
				}
				b.sees("#routes", want.tree)
				b.sees("#story", want.waterfall)
			})
		}
	})
}
