//go:build live

package web_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

func TestProfileControls(t *testing.T) {
	deep := "main.main"
	for i := range 80 {
		deep += fmt.Sprint(";main.level", i)
	}
	folded := writeFile(t, "stacks.txt", []byte(`main.main;example.com/api/v2.(*API).query 1
main.main;example.com/api/v2.(*API).queryRange 2
main.main;example.com/cache.(*LRU[go.shape.int]).Get 4
main.main;example.com/cache.(*LRU[go.shape.[]uint8]).Get 8
main.main;example.com/cache.(*LRU[go.shape.int]).Put 16
`+deep+" 69\n"))
	urls := map[string]string{"served": serve(t, folded), "one file": savePage(t, "analyze", folded)}
	eachBrowser(t, func(b browser) {
		for name, url := range urls {
			b.open(url)
			b.run(name+": choosing functions", choosingFunctions)
		}
		b.run("leaving a filter box", leavingAFilterBox)
		b.run("a zoomed frame is in sight, and Back undoes it", func(b browser) {
			b.show("profiles")
			b.keys("#flame", strings.Repeat(keyDown, 70)+keyEnter)
			const inSight = `(box => box.scrollTop <= 70 * 19 && 71 * 19 <= box.scrollTop + box.clientHeight)(document.querySelector('.flame'))`
			b.until(inSight)
			b.reload()
			b.until(inSight)
			b.back(`location.hash == '#/profiles'`)
		})
		b.run("a sort outlasts a reload", func(b browser) {
			b.show("profiles")
			b.press("Function")
			b.reload()
			b.sees("th[aria-sort=ascending]", "Function")
			b.sees("tbody tr", "api.(*API).query")
		})
	})
}

func (b browser) back(condition string) {
	b.Helper()
	evaluate[any](b, `history.back()`)
	b.until("%s", condition)
	b.settle()
}

func choosingFunctions(b browser) {
	for function, want := range map[string]string{"example.com/api/v2.(*API).query": "1 of 100", "example.com/cache.(*LRU[...]).Get": "12 of 100"} {
		b.show("profiles?fn=" + function)
		b.press("Focus")
		b.sees(".card header", want+" (")
		b.press("only ")
		b.until(`!document.querySelector('main').innerText.includes('passes')`)
	}
	for typed, want := range map[string]string{"api.(*API).query": "1 of 100", "cache.(*LRU[...]).Get": "12 of 100", "(?i)QUERY": "3 of 100"} {
		b.show("profiles")
		b.keys("#focus", typed+keyEnter)
		b.sees(".card header", want+" (")
	}
	b.show("profiles?search=CACHE.(*LRU[...]).p")
	b.sees("main", "16% is in matching functions")
}

func leavingAFilterBox(b browser) {
	b.show("profiles")
	b.keys("#focus", "cache"+keyTab+"Pu")
	b.sees(".card header", "28 of 100")
	b.write("t")
	b.until(`document.activeElement.id == 'ignore' && document.activeElement.value == 'Put'`)

	// The button is held for as long as the filter takes to be asked for, and longer.
	b.perform("pointer", moveTo(b.middle("#Show-inverted")), pointerDown, object{"type": "pause", "duration": 150}, pointerUp)
	b.sees(".card header", "12 of 100")
	b.until(`document.querySelector('#Show-inverted').ariaPressed == 'true'`)
}

func TestControlsOnRealServers(t *testing.T) {
	server := func(name string) string { return testenv.Shared(t, "corpus", "servers", name+".lagwhy") }
	served := serve(t, "--no-source", "--base", server("miniflux-healthy"), server("miniflux-slowquery"))
	locked := savePage(t, "analyze", "--no-source", server("coredns-slowlog"))
	benchmarks := serve(t, "--base", testenv.Shared(t, "corpus", "public", "bench-crc-old.txt"), testenv.Shared(t, "corpus", "public", "bench-crc-new.txt"))
	eachBrowser(t, func(b browser) {
		b.resize(1100, 640)
		b.open(served)
		b.run("compare opens on the waits, and stays still", func(b browser) {
			b.sees("#Profile-net[aria-pressed=true]", "Network")
			b.sees("main", "lower is better")
			before := evaluate[float64](b, `(document.querySelector('#Show-inverted').scrollIntoView({block: 'center'}), scrollY)`)
			b.click("#Show-inverted")
			b.until(`document.querySelector('#Show-inverted').ariaPressed == 'true'`)
			if after := evaluate[float64](b, "scrollY"); after != before || before == 0 {
				b.Errorf("the page moved from %g to %g", before, after)
			}
		})
		b.run("a wait opens itself", func(b browser) {
			b.show("requests?ranks=slowest")
			const rows = `document.querySelectorAll('.halves .card:first-child tbody tr')`
			for i := range min(evaluate[int](b, rows+".length"), 4) {
				name := evaluate[string](b, `(row => (row.click(), row.querySelector('.named').innerText))(`+rows+`[%d])`, i)
				b.until(`document.querySelector('#story [aria-current] .named')?.innerText == %q`, name)
			}
			chosen := b.text("#story [aria-current]")
			b.reload()
			b.sees("#story [aria-current]", chosen)
		})
		b.run("involving stays on", func(b browser) {
			b.show("requests?fn=main.absent")
			b.press("Typical")
			b.sees("main", "involving main.absent", "None of these requests involves")
			b.press("involving")
			b.sees("main", "Where their time went")
		})
		b.run("the timeline's keys and Back", timelineKeys)
		b.run("following in a saved page", func(b browser) {
			b.open(locked + "#/timeline?around=slowest")
			followingAWaker(b)
		})
		b.run("long names stay whole", func(b browser) {
			b.open(benchmarks)
			b.sees("main", "higher is better", "lower is better")
			b.until(`(cells => cells.length > 70 && cells.every(cell => cell.scrollWidth <= cell.clientWidth))([...document.querySelectorAll('td.wide')])`)
		})
	})
}

func timelineKeys(b browser) {
	b.show("timeline")
	whole := b.text(".pinned .hint")
	b.click("[aria-label='Zoom in']")
	half, zoomed := b.text(".pinned .hint"), evaluate[string](b, "location.hash")
	b.write("w")
	b.until(`location.hash != %q`, zoomed)
	b.back(fmt.Sprintf(`location.hash == %q`, zoomed))
	b.sees(".pinned .hint", half)
	b.back(`location.hash == '#/timeline'`)
	b.sees(".pinned .hint", whole)
}

// followingAWaker starts on a request that waited for a lock.
func followingAWaker(b browser) {
	// The followed goroutine's lane is the first under the heading Goroutines.
	laneTop := func() float64 {
		return evaluate[float64](b, `Promise.all([import('api.js'), import('lanes.js')]).then(async ([api, {layOut}]) => {
			const followed = Number(new URLSearchParams(location.hash).get('goroutine')), from = Number(/from=(\d+)/.exec(location.hash)[1]);
			const kept = api.bundle.windows.find(one => Math.abs(one.from - from) < 3);
			const zoom = await api.ask('zoom', Object.fromEntries([...new URLSearchParams(kept.key)].slice(1)));
			const row = layOut(zoom, followed).rows.find(row => row.lane?.kind == 'goroutine' && row.lane.id == followed);
			return row ? document.querySelector('#timeline').getBoundingClientRect().top + row.y : -1;
		})`)
	}
	inSight := func(what string, floor float64) {
		b.Helper()
		pinned := b.box(".pinned")
		if top := laneTop(); top < pinned.Y+pinned.Height || top+18 > floor {
			b.Fatalf("%s is at %g, outside %g to %g", what, top, pinned.Y+pinned.Height, floor)
		}
	}
	inSight("the request's lane", 640)
	lanes := b.box("#timeline")
	b.clickAt(lanes.X+200+(lanes.Width-200)/2, laneTop()+9)
	b.settle()
	b.sees(".sheet", "Woken by goroutine")
	inSight("the chosen span", b.box(".sheet").Y)

	facts := b.text(".sheet .side")
	b.reload()
	b.sees(".sheet .side", facts)
	before := evaluate[string](b, "location.hash")
	b.click(".sheet button:nth-of-type(3)")
	b.until(`location.hash != %q`, before)
	inSight("the waker's lane", b.box(".sheet").Y)
}
