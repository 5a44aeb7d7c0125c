//go:build live

package web_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/executable/builds"
)

func TestViews(t *testing.T) {
	slow, fixed := filepath.Join(t.TempDir(), "slow.lagwhy"), filepath.Join(t.TempDir(), "fixed.lagwhy")
	lagwhy(t, "demo", "shop", "--duration", "3s", "-o", slow)
	lagwhy(t, "demo", "shop", "--fixed", "--duration", "1s", "-o", fixed)
	served, saved := serve(t, "--binary", testenv.Lagwhy(t), "--base", fixed, slow), savePage(t, "compare", fixed, slow)

	eachBrowser(t, func(b browser) {
		b.run("served", func(b browser) {
			b.open(served)
			everyView(b)
			b.show("profiles?profile=goroutine&tab=code&fn=main.main")
			b.sees(".code", "CALL")
			b.run("selecting requests", selectingRequests)
			b.run("moving in the timeline", movingInTheTimeline)
			b.run("packed spans", packedSpans)
			b.run("keys and themes", keysAndThemes)
		})
		b.run("one file", func(b browser) {
			b.open(saved)
			everyView(b)
			if fetched := evaluate[[]string](b, `performance.getEntriesByType('resource').map(r => r.name).filter(url => !url.startsWith('data:'))`); len(fetched) > 0 {
				b.Errorf("the file loaded %v", fetched)
			}
		})
		b.run("profile arithmetic", profileArithmetic)
		b.run("footprint", footprint)
		b.run("text stays text", textStaysText)
	})
}

func everyView(b browser) {
	b.sees("main[data-view=compare]", "1 run a side", "p99", "scaled to as many requests", "Change in self")

	b.show("findings")
	b.sees("main", "lock-contention", "o.mu.Unlock()", "waiting on a lock")
	b.press("Sync waits")
	b.sees("main", "passes the filters")
	b.sees(".code", "o.mu.Lock()")

	b.show("findings")
	b.press("The requests it delayed")
	b.sees("main", "involving shop.(*orders).sweep", "behind the lock's holder")
	b.press("behind the lock's holder shop.(*orders).sweep")
	b.until(`location.hash.includes('request=')`)
	b.sees("#story [aria-current]", "lock in shop.(*orders).", "behind the lock's holder shop.(*orders).sweep")
	b.sees("#step", "o.mu.Unlock()")

	b.show("timeline?around=slowest")
	b.sees("main", "goroutines in view")
	b.until(`location.hash.includes('goroutine=')`)

	for _, profile := range []string{"cpu", "heap", "allocs", "block", "mutex", "goroutine", "threadcreate", "net", "sync", "syscall", "sched"} {
		b.show("profiles?profile=" + profile)
		b.until(`document.querySelector('#flame') || document.querySelector('main').innerText.includes('has no samples')`)
	}
	b.show("profiles?profile=net&show=graph")
	b.sees("main", "functions, with", "http.(*conn).serve")

	b.show("goroutines")
	b.sees("main", "http.(*conn).serve", "Lifetime", "under load, and", "started by")
	b.show("memory")
	b.sees("main", "Heap and goal", "Heap by allocation site", "Cycles", "Minimum mutator utilisation", "Run queue")
	if text := b.text("main"); strings.Contains(text, "cannot be shown") {
		b.Error(text)
	}
}

func selectingRequests(b browser) {
	b.show("requests")
	all, heat := b.text(".halves .hint"), b.box("#heat-map")
	b.perform("pointer", moveTo(heat.X+60, heat.Y+42), pointerDown, moveTo(heat.X+heat.Width/2, heat.Y+heat.Height-30), pointerUp)
	b.until(`location.hash.includes('high=')`)
	b.settle()
	some := b.text(".halves .hint")
	if some == all || !strings.Contains(some, "the mean of") {
		b.Errorf("half the heat map is %q, and all of it %q", some, all)
	}
	b.open(evaluate[string](b, "location.href"))
	b.sees(".halves .hint", some)
	b.keys("#heat-map", keyEscape)
	b.sees(".halves .hint", all)
}

func movingInTheTimeline(b browser) {
	b.show("timeline")
	whole := b.text(".pinned .hint")
	b.keys("#timeline", "ww")
	b.until(`location.hash.includes('from=') && document.querySelector('.pinned .hint').innerText != %q`, whole)
	b.keys("#timeline", keyEscape)
	b.sees(".pinned .hint", whole)

	// The last lane is a goroutine's, and one of these points is within its life.
	b.show("timeline?around=slowest")
	lanes := b.box("#timeline")
	for y := lanes.Height - 12; y > 0 && b.text(".sheet h2") == ""; y -= 20 {
		b.clickAt(lanes.X+lanes.Width/2, lanes.Y+y)
	}
	b.sees(".sheet", "Follow G")
	b.press("Zoom to it")
}

func keysAndThemes(b browser) {
	b.keys("main", "6")
	b.until(`document.querySelector('main[data-view=memory]')`)
	const background = `getComputedStyle(document.documentElement).backgroundColor`
	before := evaluate[string](b, background)
	b.keys("main", "t")
	b.until(background+` != %q`, before)
	b.reload()
	b.until(background+` != %q`, before)
	b.keys("main", "t")
	b.keys("main", "?")
	b.sees("dialog[open]", "Zoom and pan")
}

// profileArithmetic checks the sums that the page makes, on stacks small enough to add up by hand.
func profileArithmetic(b browser) {
	folded := writeFile(b.T, "stacks.txt", []byte("main.main;main.(*T).a;main.leaf 50\nmain.main;main.b;main.b;main.leaf 30\nmain.main;main.b 20\n"))
	b.open(serve(b.T, folded) + "#/profiles?fn=main.leaf&tab=calls")
	b.sees(".halves", "80\t80%\t80\t80%\tmain.leaf", "20\t20%\t50\t50%\tmain.b")
	b.until(`/main.\(\*T\).a\s+50\s+63%%\s+main.b\s+30\s+38%%/.test(document.querySelector('.fills').innerText)`)
	b.press("Total")
	b.sees("tbody tr", "main.main")

	b.keys("#search", "MAIN.B")
	b.sees("main", "50% is in matching functions")
	b.keys("#focus", "main.(*T).a"+keyEnter)
	b.sees("main", "50 of 100 (50%) passes")
	b.show("profiles?ignore=le.f")
	b.sees("main", "20 of 100 (20%) passes")
	b.show("profiles?focus=nothing")
	b.sees("main", "No stack passes the filters")
	b.show("profiles?focus=nothing(")
	b.sees("main", "missing closing")

	b.show("profiles?show=inverted")
	b.keys("#flame", keyDown+keyRight+keyEnter)
	b.sees(".fills h2", "main.b")
	b.until(`location.hash.includes('zoom=')`)

	for view, how := range map[string]string{
		"requests": "lagwhy diagnose", "timeline": "lagwhy diagnose", "goroutines": "lagwhy diagnose", "memory": "gctrace", "compare": "--base",
	} {
		b.show(view)
		b.sees(".empty", how)
	}
}

func footprint(b browser) {
	before := writeFile(b.T, "before.txt", []byte("main.main;main.a 10\nshop/lagwhy_agent.serve;compress/flate.deflate 5\n"))
	after := writeFile(b.T, "after.txt", []byte("main.main;main.a 70\nshop/lagwhy_agent.serve;compress/flate.deflate 30\n"))
	hidden := func(view, note string) {
		b.show(view)
		b.sees("#footprint", note)
		if text := b.text("main .card:has(#flame), main .halves"); strings.Contains(text, "deflate") || strings.Contains(text, "agent") {
			b.Errorf("%s shows the footprint:\n%s", view, text)
		}
	}
	for _, url := range []string{savePage(b.T, "compare", before, after), serve(b.T, "--base", before, after)} {
		b.open(url)
		hidden("compare", "footprint of 5 before and 30 after")
		hidden("profiles", "footprint of 30")
		b.sees(".halves", "70\t100%\t70\t100%\tmain.a")
	}
	b.click("#footprint button")
	b.sees(".halves", "30\t30%\t30\t30%\tflate.deflate")
	b.sees(".legend", "lagwhy’s agent")
	b.show("compare?footprint=1")
	b.sees("main .card:has(#flame)", "flate.deflate")
}

// Bench profiles two benchmarks for as long, though one got ten times as costly.
func TestBenchmarksDifferPerIteration(t *testing.T) {
	b := newBrowser(t)
	dir := b.TempDir()
	b.Setenv(builds.Variable, "off")
	var captures []string
	for _, size := range []string{"64", "640"} {
		for name, text := range map[string]string{"go.mod": "module fill\n", "fill_test.go": `package fill
import "testing"
var kept []byte
func BenchmarkSame(b *testing.B) { for i := 0; i < b.N; i++ { kept = make([]byte, 128) } }
func BenchmarkGrew(b *testing.B) { for i := 0; i < b.N; i++ { kept = make([]byte, ` + size + `) } }
`} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				b.Fatal(err)
			}
		}
		captures = append(captures, filepath.Join(dir, size+".lagwhy"))
		lagwhy(b.T, "bench", dir, "--repeat", "1", "--no-source", "-o", captures[len(captures)-1], "--", "-benchtime", "100x", "-cpu", "1")
	}
	b.open(savePage(b.T, "compare", captures[0], captures[1]) + "#/compare?profile=allocs")
	b.sees(".card:has(#flame)", "per iteration", "fill.BenchmarkGrew\t64 B\t640 B\t+576 B")
	b.keys("#Benchmark", keyDown)
	b.sees(".card:has(#flame)", "fill.BenchmarkSame\t128 B\t128 B\t–")
}

func textStaysText(b browser) {
	const markup = `<img src=x onerror=console.error(1)><!--`
	var traced, goroutines bytes.Buffer
	if err := trace.Start(&traced); err != nil {
		testenv.Lacks(b.T, "the tracer is in use: %v", err)
	}
	pprof.Do(context.Background(), pprof.Labels("tenant", markup), func(ctx context.Context) {
		for range 30 {
			ctx, task := trace.NewTask(ctx, markup)
			trace.WithRegion(ctx, markup, func() { time.Sleep(time.Millisecond) })
			trace.Log(ctx, markup, markup)
			task.End()
		}
		runtime.GC()
		if err := pprof.Lookup("goroutine").WriteTo(&goroutines, 0); err != nil {
			b.Error(err)
		}
	})
	trace.Stop()
	files := []string{
		writeFile(b.T, "trace.out", traced.Bytes()), writeFile(b.T, "goroutine.pprof", goroutines.Bytes()),
		writeFile(b.T, "stacks.txt", []byte("main.main;main.("+markup+").run 5\nmain.main 1\n")),
	}
	for _, url := range []string{serve(b.T, files...), savePage(b.T, append([]string{"analyze"}, files...)...)} {
		b.open(url)
		for _, view := range []string{"goroutines", "profiles?profile=profile", "profiles?profile=goroutine"} {
			b.show(view)
			b.until(`document.querySelector('main').textContent.includes(%q) && !document.querySelector('img')`, markup)
		}
		b.keys("#Label", keyDown)
		b.sees("main", "passes the filters")
		b.show("requests")
		b.sees("#story", "One request")
		b.show("timeline")
	}
}

func TestViewRefusesClearly(t *testing.T) {
	folded := writeFile(t, "stacks.txt", []byte("main.main;main.a 5\nmain.main 1\n"))
	url := serve(t, folded)
	taken := strings.TrimSuffix(strings.TrimPrefix(url, "http://"), "/")
	for want, args := range map[string][]string{
		"usage is":        {},
		"missing.pprof":   {"missing.pprof"},
		"another address": {"--listen", taken, folded},
		"takes one FILE":  {"--base", folded, folded, folded},
	} {
		out, err := exec.Command(testenv.Lagwhy(t), append([]string{"view", "--no-open"}, args...)...).CombinedOutput()
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 2 || !strings.Contains(string(out), want) {
			t.Errorf("view %v: %v, want status 2 and %q in\n%s", args, err, want, out)
		}
	}
	for question, want := range map[string]string{
		"zoom?from=x":                    "no execution trace",
		"requests":                       "no traced requests",
		"profile?profile=heap":           "no heap profile",
		"graph?profile=profile&focus=(":  "missing closing",
		"disassembly?profile=profile":    "no addresses",
		"diff?profile=profile":           "--base",
		"profile?profile=profile&label=": "no key",
	} {
		response, err := http.Get(url + "api/" + question)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		if response.Body.Close(); !strings.Contains(string(body), want) {
			t.Errorf("%s: got %s, want %q", question, body, want)
		}
	}
}
