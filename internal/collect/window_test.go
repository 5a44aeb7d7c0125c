package collect_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	agent "github.com/lagwhy/lagwhy/internal/collect/lagwhy_agent"
	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// TestOnService runs the tests that need the service, so that they wait together.
func TestOnService(t *testing.T) {
	together(t, map[string]func(*testing.T, string){
		"the sequence under load":        testUnderLoad,
		"live traffic gets no forced GC": testObserve,
		"a forced GC on request":         testForceGC,
		"a leak profile on offer":        testLeakProfile,
		"several targets":                testSeveralTargets,
		"the trace's limit":              testTraceLimit,
		"Ctrl-C":                         testInterrupt,
		"a target that dies":             testDeath,
		"a load that cannot be made":     testLoadFails,
		"the process behind a port":      testIdentity,
		"a profiler in use":              testProfilerInUse,
		"one endpoint fails":             testOneEndpointFails,
		"etcd's path for the trace":      testTraceWithASpace,
		"a prefix and credentials":       testPrefixAndCredentials,
		"TLS":                            testTLS,
		"a stall as the window opens":    testStallAsTheWindowOpens,
	})
}

func together(t *testing.T, tests map[string]func(*testing.T, string)) {
	service, done := collecttest.Service(t), make(chan bool)
	for name, test := range tests {
		go func() { done <- t.Run(name, func(t *testing.T) { test(t, service) }) }()
	}
	for range tests {
		<-done
	}
}

func target(t *testing.T, address string, access collect.Access) *collect.Target {
	t.Helper()
	target, err := collect.NewTarget(address, access)
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func observing(t *testing.T, address string, seconds time.Duration) collect.Options {
	return collect.Options{Subject: collect.Subject{Target: target(t, address, collect.Access{})}, Duration: seconds * time.Second}
}

func loading(t *testing.T, address string, seconds time.Duration) collect.Options {
	plan, err := load.Get("http://" + address + "/work")
	if err != nil {
		t.Fatal(err)
	}
	plan.Rate, plan.Warmup = 50, 100*time.Millisecond
	options := observing(t, address, seconds)
	options.Load = &plan
	return options
}

func window(ctx context.Context, t *testing.T, options collect.Options) *capture.Capture {
	t.Helper()
	c, err := collect.Window(ctx, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// snapshots lists the kinds in a phase, with "!" after those that forced a collection.
func snapshots(c *capture.Capture, phase capture.Phase) string {
	var kinds []string
	for _, part := range c.Parts {
		if part.Phase == phase && part.Kind != capture.Host {
			kinds = append(kinds, string(part.Kind)+map[bool]string{true: "!"}[part.ForcedGC])
		}
	}
	slices.Sort(kinds)
	return strings.Join(slices.Compact(kinds), " ")
}

func wantSnapshots(t *testing.T, c *capture.Capture, want map[capture.Phase]string) {
	t.Helper()
	for _, phase := range []capture.Phase{"", capture.Before, capture.Start, capture.During, capture.End, capture.After} {
		if got := snapshots(c, phase); got != want[phase] {
			t.Errorf("phase %q has %q, want %q; missing %v, warnings %v", phase, got, want[phase], c.Missing, c.Warnings)
		}
	}
}

func traceEvents(c *capture.Capture) (n int) {
	for _, part := range c.Of(capture.Trace) {
		reader, err := exectrace.NewReader(part.Open())
		for err == nil {
			var events []exectrace.Event
			events, err = reader.Next()
			n += len(events)
		}
	}
	return n
}

func forcedCollections(t *testing.T, address string) string {
	response, err := http.Get("http://" + address + "/forced")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	count, _ := io.ReadAll(response.Body)
	return string(count)
}

func testUnderLoad(t *testing.T, service string) {
	address, _ := collecttest.Start(t, service)
	c := window(t.Context(), t, loading(t, address, 2))
	wantSnapshots(t, c, map[capture.Phase]string{
		"":             "cpu load trace",
		capture.Before: "goroutine",
		capture.Start:  "block goroutine heap! mutex threadcreate",
		capture.During: "goroutine heap",
		capture.End:    "block goroutine heap! mutex threadcreate",
		capture.After:  "goroutine heap!",
	})
	for _, part := range c.Parts {
		if part.Phase == "" && part.Kind != capture.CPU {
			continue
		}
		p, err := profile.Read(part.Open())
		// An empty mutex profile cannot be told from an empty block profile.
		if err != nil || (string(p.Kind) != string(part.Kind) && part.Kind != capture.Mutex) {
			t.Errorf("%s is not a %s profile: %v", part.Name, part.Kind, err)
		}
		if part.ForcedGC && part.Taken.After(c.Start) && part.Taken.Before(c.End) {
			t.Errorf("%s forced a collection inside the window", part.Name)
		}
	}
	if got := forcedCollections(t, address); got != "3" {
		t.Errorf("the service ran %s forced collections, want 3", got)
	}
	result, err := loadresult.Read(c.Of(capture.Load)[0].Open())
	if err != nil || result.Start.Sub(c.Start).Abs() > time.Second {
		t.Errorf("the load's window is not the capture's, which starts at %v: %v, %v", c.Start, result, err)
	}
	if c.End.Sub(c.Start) != 2*time.Second || traceEvents(c) == 0 || len(c.Missing)+len(c.Warnings)+len(c.AllShortfalls()) > 0 {
		t.Errorf("want a whole window of 2 s with a trace, got %+v", c.Manifest)
	}
}

func testObserve(t *testing.T, service string) {
	address, _ := collecttest.Start(t, service)
	c := window(t.Context(), t, observing(t, address, 2))
	all := "block goroutine heap mutex threadcreate"
	wantSnapshots(t, c, map[capture.Phase]string{"": "cpu trace", capture.Start: all, capture.During: "goroutine heap", capture.End: all})
	if got := forcedCollections(t, address); got != "0" {
		t.Errorf("the service ran %s forced collections", got)
	}
}

func testForceGC(t *testing.T, service string) {
	address, _ := collecttest.Start(t, service)
	options := observing(t, address, 1)
	options.ForceGC = true
	window(t.Context(), t, options)
	if got := forcedCollections(t, address); got != "2" {
		t.Errorf("the service ran %s forced collections, want one at each end", got)
	}
}

// testLeakProfile stands a proxy in for a build with the experiment on, which would recompile all of Go.
func testLeakProfile(t *testing.T, service string) {
	address, _ := collecttest.Start(t, service)
	listing := proxy(t, address, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path = strings.TrimSuffix(r.URL.Path, "leak"); r.URL.Path != "/debug/pprof/" {
			return false
		}
		_, _ = io.WriteString(w, "<a href='goroutine?debug=1'></a><a href='goroutineleak?debug=1'></a>")
		return true
	}).Listener.Addr().String()
	if parts := window(t.Context(), t, observing(t, listing, 1)).Of(capture.GoroutineLeak); len(parts) > 0 {
		t.Errorf("on live traffic, got %v", parts)
	}
	collecttest.WantText(t, snapshots(window(t.Context(), t, loading(t, listing, 1)), capture.After), "goroutineleak!")
}

func TestAgentIsUsedWhereItIs(t *testing.T) {
	a, err := agent.Start(agent.Options{Addr: "127.0.0.1:0", Token: "hunter2"})
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	options := observing(t, a.Addr().String(), 600)
	_, err = collect.Window(t.Context(), options)
	collecttest.WantText(t, err, "401", "--target-header")

	// Unlike net/http/pprof, the agent gives up its CPU profile after Ctrl-C.
	ctx, interrupt := context.WithCancel(t.Context())
	options.Target = target(t, onceTraced(t, a.Addr().String(), interrupt), collect.Access{Headers: []string{"Authorization: Bearer hunter2"}})
	c := window(ctx, t, options)
	if snapshots(c, "") != "cpu metrics trace" || c.Process.GOMAXPROCS != runtime.GOMAXPROCS(0) || c.Name != "collect.test" || len(c.Missing) > 0 {
		t.Errorf("got %+v", c.Manifest)
	}
}

func testSeveralTargets(t *testing.T, service string) {
	first, _ := collecttest.Start(t, service)
	second, _ := collecttest.Start(t, service)
	var subjects []collect.Subject
	for _, address := range []string{first, second, first + "/nowhere"} {
		subjects = append(subjects, collect.Subject{Target: target(t, address, collect.Access{})})
	}
	results := collect.Windows(t.Context(), loading(t, first, 1), subjects)
	for _, result := range results[:2] {
		if result.Err != nil {
			t.Fatal(result.Err)
		}
		defer result.Capture.Close()
		if snapshots(result.Capture, "") != "cpu load trace" || !result.Capture.Start.Equal(results[0].Capture.Start) {
			t.Errorf("want one window for all, got %+v", result.Capture.Manifest)
		}
	}
	collecttest.WantText(t, results[2].Err, "404")
}

func testTraceLimit(t *testing.T, service string) {
	address, _ := collecttest.Start(t, service, "-chatter")
	options := observing(t, address, 2)
	options.MaxTrace = 10_000
	c := window(t.Context(), t, options)
	collecttest.WantText(t, c.Warnings, "the trace was stopped at its limit", "--max-trace-mb")
	if snapshots(c, "") != "cpu trace" || c.Of(capture.Trace)[0].Open().Size() != options.MaxTrace {
		t.Errorf("want a trace of the limit's size and a CPU profile, got %+v", c.Manifest)
	}
}

func testInterrupt(t *testing.T, service string) {
	address, _ := collecttest.Start(t, service, "-chatter")
	ctx, interrupt := context.WithCancel(t.Context())
	options := loading(t, address, 600)
	options.Target = target(t, onceTraced(t, address, interrupt), collect.Access{})
	c := window(ctx, t, options)
	collecttest.WantText(t, c.Warnings, "interrupted after")
	collecttest.WantText(t, c.Missing, "the CPU profile")
	if snapshots(c, "") != "load trace" || traceEvents(c) == 0 || snapshots(c, capture.Start) == "" {
		t.Errorf("want the load's results, a readable trace and snapshots, got %+v", c.Manifest)
	}

	if _, err := collect.Window(ctx, options); !errors.Is(err, collect.ErrInterrupted) {
		t.Errorf("before the window, got %v", err)
	}
}

func testDeath(t *testing.T, service string) {
	address, process := collecttest.Start(t, service, "-chatter")
	options := loading(t, address, 600)
	options.Command = "diagnose"
	options.Target = target(t, onceTraced(t, address, func() { _ = process.Kill() }), collect.Access{})
	c := window(t.Context(), t, options)
	collecttest.WantText(t, c.Warnings, "stopped answering")
	if len(c.Shortfalls) != 1 || c.Shortfalls[0].Kind != capture.TargetEnded {
		t.Errorf("its shortfalls are %v", c.Shortfalls)
	}
	// As the first release would have saved it.
	if c.Shortfalls = nil; !capture.HasShortfall(c.AllShortfalls(), capture.TargetEnded) {
		t.Errorf("its parts tell of %v", c.AllShortfalls())
	}
	if snapshots(c, "") != "load trace" || traceEvents(c) == 0 || snapshots(c, capture.End) != "" {
		t.Errorf("want the load's results and a readable trace, got %+v", c.Manifest)
	}
}

func testLoadFails(t *testing.T, service string) {
	address, _ := collecttest.Start(t, service)
	options := observing(t, address, 600)
	options.Load = &load.Plan{Command: "exit 7", Warmup: 20 * time.Second}
	c, err := collect.Window(t.Context(), options)
	collecttest.WantText(t, err, "the load command failed")
	if c != nil {
		t.Error("got a capture of no load")
	}
}

func testIdentity(t *testing.T, service string) {
	collecttest.NeedLinux(t)
	address, process := collecttest.Start(t, service, "-password", "hunter2")
	options, sampled := observing(t, address, 1), 0
	options.Samplers = []collect.Sampler{{What: "samples", Sample: func(ctx context.Context, pid int, _ *capture.Capture) error {
		<-ctx.Done()
		sampled = pid
		return nil
	}}}
	want := capture.Process{GoVersion: runtime.Version(), Main: stack.Module{Path: "example.com/service"}, GOGC: 150, MemoryLimit: 1 << 30}
	check := func(how string, want capture.Process, pid int) {
		sampled = 0
		c := window(t.Context(), t, options)
		c.Process.Main.Version = "" // stamped from version control, where there is any
		if diff := cmp.Diff(want, c.Process); diff != "" || c.Name != "service" || sampled != pid {
			t.Errorf("%s: named %q, sampled process %d, want %d\n%s", how, c.Name, sampled, pid, diff)
		}
	}
	check("directly", want, process.Pid)

	// The test's own process, a Go program too, owns the proxy's port.
	options.Target = target(t, proxy(t, address, nil).URL, collect.Access{})
	check("through a proxy", capture.Process{}, 0)
	options.PID = process.Pid
	check("through a proxy with --pid", want, process.Pid)

	options.PID = os.Getpid()
	_, err := collect.Window(t.Context(), options)
	collecttest.WantText(t, err, "is not the program that answers")
}
