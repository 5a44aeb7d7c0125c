//go:build live

package web_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/app/fleet/fleettest"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
)

func TestFleetPage(t *testing.T) {
	const markup = `<img src=x onerror=console.error(1)></title>/../?#%`
	b, folder := newBrowser(t), filepath.Join(t.TempDir(), "the shop")
	instances := fleettest.StartFleet(t, 4, map[int][]string{0: {"GOMAXPROCS=5"}, 1: {"GOMAXPROCS=5"}, 2: {"-bad", "GOMAXPROCS=3"}, 3: {"GOMAXPROCS=3"}})
	collected := savePage(t, "diagnose", "a="+instances[0], "b="+instances[1], "slow="+instances[2], "d="+instances[3], "gone="+collecttest.FreeAddress(t),
		"--pprof-url", "{host}:{port}/admin", "--load", "http://{host}:{port}/work", "--duration", "2s", "--source", fleettest.Dir(), "-o", folder)

	// Prometheus can give an instance any name.
	index := filepath.Join(folder, "fleet.json")
	listed, err := os.ReadFile(index)
	if err != nil {
		t.Fatal(err)
	}
	name := func(prefix string) string { text, _ := json.Marshal(prefix + markup); return string(text) }
	if err := os.WriteFile(index, []byte(strings.NewReplacer(`"slow"`, name("slow"), `"gone"`, name("gone")).Replace(string(listed))), 0o600); err != nil {
		t.Fatal(err)
	}

	showsTheFleet := func(b browser, slow, gone string) {
		b.sees(".heading", "4 of 5 instances")
		b.sees(".outlier", slow+" differs from its peers", "Only it has this problem", "more waiting on a lock", "main.recount", "median")
		b.sees("tbody tr:has(.differs)", slow, "Outlier")
		b.sees("main", "median of 4", "instances: "+slow, "stock.Unlock()", gone, "refused the connection", "GOMAXPROCS", "on 2 instances")
		b.press("Instance")
		b.until(`document.querySelector('tbody .instance').innerText.startsWith('a')`)
		b.press("The finding")
		b.sees(":target", "lock-contention")
		b.until(`!document.querySelector('img')`)
	}
	b.run("one file", func(b browser) {
		b.open(collected)
		showsTheFleet(b, "slow", "gone")
		b.open(savePage(b.T, "analyze", folder))
		showsTheFleet(b, "slow"+markup, "gone"+markup)
		b.sees(".outlier .command", "lagwhy view '"+filepath.Join(folder, "3-slow.lagwhy")+"'")
		b.until(`!document.querySelector('a:not([href^="#"])')`)
	})
	b.run("no outlier", func(b browser) {
		b.open(savePage(b.T, "diagnose", "slow="+instances[2]+"/admin", "--load", "http://{host}:{port}/work", "--duration", "2s", "-o", b.TempDir()))
		b.sees("main > .card", "It takes 3 instances", "Problem", "A lock is held")
	})
	b.run("served", func(b browser) {
		url := serve(b.T, folder)
		b.open(url)
		showsTheFleet(b, "slow"+markup, "gone"+markup)
		for _, link := range []string{".outlier .button", "tbody a[href*='3']", ".beside .finding .button"} {
			b.open(evaluate[string](b, `document.querySelector(%q).href`, link))
			b.sees("h1", "slow"+markup)
			b.press("The requests it delayed")
			b.sees("main", "involving main.recount")
			b.open(evaluate[string](b, `document.querySelector('.top .button').href`))
		}
		b.open(url + "instances/1/#/timeline")
		b.until(`document.querySelector('#timeline') && document.querySelector('.subject').innerText == 'a'`)

		if err := os.Remove(filepath.Join(folder, "2-b.lagwhy")); err != nil {
			b.Fatal(err)
		}
		b.open(url + "instances/2/")
		b.sees("main", "The capture of b cannot be read")
	})
}
