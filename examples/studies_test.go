//go:build live

package examples_test

import (
	"runtime"
	"slices"
	"testing"

	"github.com/lagwhy/lagwhy/examples/internal/study"
	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/report"
)

// expect runs both forms of a study. The slow one must have every fault, and the
// fixed one none. It returns the slow form's report.
func expect(t *testing.T, name string, faults ...fault) *report.Report {
	t.Helper()
	s, ok := study.Find(name)
	if !ok {
		t.Fatalf("no study is called %s", name)
	}
	s, err := s.Calibrate(t.Context(), testenv.Lagwhy(t), ".")
	if err != nil {
		t.Fatal(err)
	}
	slow, fixed := diagnose(t, s, false), diagnose(t, s, true)
	t.Logf("of the slow form lagwhy said%s\nand of the fixed form%s", said(slow), said(fixed))
	for _, f := range faults {
		if found := f.in(t, slow); found == nil || (found.Severity != report.Problem && !f.note) {
			t.Fatalf("want %s at %s:%v in the slow form", f.check, f.file, f.lines(t))
		}
		if f.in(t, fixed) != nil {
			t.Errorf("%s at %s remains in the fixed form", f.check, f.file)
		}
	}
	return slow
}

func diagnose(t *testing.T, s study.Study, fixed bool) *report.Report {
	t.Helper()
	r, err := s.Report(t.Context(), testenv.Lagwhy(t), ".", fixed)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestShop(t *testing.T) {
	expect(t, "shop", fault{check: "lock-contention", file: "internal/app/demo/shop/orders.go"})
}

func TestOrders(t *testing.T) {
	expect(t, "orders", fault{check: "repeated-calls", file: "internal/app/demo/orders/orders.go"})
}

// The excess piles up in goroutines or is dropped by the kernel, as the machine has it, and only the first has a line.
func TestDNSFlood(t *testing.T) {
	slow := expect(t, "dns", fault{check: "channel-contention", file: "internal/app/demo/dns/cache.go"})
	if !slices.ContainsFunc(slow.Problems(), func(f report.Finding) bool { return f.Check == "overload" }) {
		t.Error("want an overload in the slow form")
	}
}

func TestDNSBacklog(t *testing.T) {
	expect(t, "dns-backlog", fault{check: "overload", file: "internal/app/demo/dns/cache.go"})
}

func TestDNSSocket(t *testing.T) {
	if runtime.GOOS != "linux" {
		testenv.Lacks(t, "needs Linux, where SO_REUSEPORT spreads clients over sockets")
	}
	expect(t, "dns-socket", fault{check: "socket-contention", file: "internal/app/demo/dns/handler.go", note: true})
}

// The generator is seeded under its lock, which costs both CPU time and a queue. Whether the
// queue is a problem too depends on whether the lock or the machine's CPU runs out first.
func TestDNSRand(t *testing.T) {
	const file = "internal/app/demo/dns/choice.go"
	expect(t, "dns-rand", fault{check: "repeated-setup", file: file}, fault{check: "lock-contention", file: file, note: true})
}

func TestDNSCache(t *testing.T) {
	expect(t, "dns-cache", fault{check: "channel-contention", file: "internal/app/demo/dns/cache.go"})
}

func TestDNSStack(t *testing.T) {
	expect(t, "dns-stack", fault{check: "stack-growth", file: "internal/app/demo/dns/trie.go"})
}

func TestDNSLog(t *testing.T) {
	expect(t, "dns-log", fault{check: "allocation", file: "internal/app/demo/dns/log.go", note: true})
}

func TestDNSReverse(t *testing.T) {
	expect(t, "dns-reverse", fault{check: "allocation", file: "internal/app/demo/dns/match.go", note: true})
}

func TestDNSLocation(t *testing.T) {
	expect(t, "dns-location", fault{check: "allocation", file: "internal/app/demo/dns/location.go", note: true})
}

func TestTail(t *testing.T) {
	slow := expect(t, "tail", fault{check: "gc-assist", file: "internal/app/demo/tail/diff.go"})
	if !slices.ContainsFunc(slow.RuledOut, func(r report.RuledOut) bool { return r.Check == "lock-contention" }) {
		t.Errorf("locks are not among what was ruled out: %+v", slow.RuledOut)
	}
}

func TestSearch(t *testing.T) {
	expect(t, "search", fault{check: "allocation", file: "internal/app/demo/search/search.go"})
}

func TestFlags(t *testing.T) {
	writers := fault{check: "repeated-setup", file: "examples/flags/main.go", note: true} // it can cost a request under 1 ms
	// The line in our code is the same in both forms. The finding must say which release is at fault.
	found := writers.in(t, expect(t, "flags", writers))
	if c := found.Culprit; c == nil || c.Module != "github.com/go-chi/chi" || c.Version != "v3.3.4+incompatible" {
		t.Errorf("the culprit is %+v, want it in chi v3.3.4", c)
	}
}

func TestMatcherService(t *testing.T) {
	expect(t, "matcher",
		fault{check: "stop-the-world", file: "internal/app/demo/matcher/charts.go"},
		fault{check: "heap-leak", file: "internal/app/demo/matcher/history.go", note: true}) // its source has a bound
}

func TestMatcherBenchmarks(t *testing.T) {
	const file = "examples/matcher/logline/slow.go"
	expect(t, "matcher-bench",
		fault{check: "repeated-setup", file: file},
		fault{check: "allocation", file: file, text: "Fprintf", note: true},
		fault{check: "allocation", file: file, text: "string(line)", note: true})
}
