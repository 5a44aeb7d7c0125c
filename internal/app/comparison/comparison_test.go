package comparison_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/app/comparison"
	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
	"github.com/lagwhy/lagwhy/internal/judge/compare"
	"github.com/lagwhy/lagwhy/internal/render"
	"github.com/lagwhy/lagwhy/internal/report"
)

func file(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "results.txt")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func open(t *testing.T, path string) comparison.Side {
	t.Helper()
	side, err := comparison.Open(t.Context(), path, diagnosis.Options{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return side
}

func files(t *testing.T, before, after string) *report.Comparison {
	t.Helper()
	return sides(t, open(t, before), open(t, after))
}

func sides(t *testing.T, before, after comparison.Side) *report.Comparison {
	t.Helper()
	result, err := comparison.Of(before, after, nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := json.Marshal(result); err != nil {
		t.Fatal(err)
	}
	return result
}

func metric(t *testing.T, r *report.Comparison, name string) compare.Metric {
	t.Helper()
	i := slices.IndexFunc(r.Metrics, func(m compare.Metric) bool { return m.Name == name })
	if i < 0 {
		t.Fatalf("no metric %q in\n%s", name, text(t, r))
	}
	return r.Metrics[i]
}

func text(t *testing.T, r *report.Comparison) string {
	t.Helper()
	var out strings.Builder
	if err := render.ComparisonText(&out, terminal.Screen{Width: 110}, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// served is the report of a closed-loop run.
func served(requests int64, seconds float64, cycles int, gcShare float64, findings ...report.Finding) *report.Report {
	rate := float64(requests) / seconds
	return &report.Report{
		Load: &report.Load{Mode: loadresult.ModeConcurrency, Concurrency: 100, Requests: requests, Rate: rate, Seconds: seconds,
			P50: 1e5 / rate, P95: 2e5 / rate, P99: 3e5 / rate, Max: 4e5 / rate, Histogram: make([]report.LoadBucket, 1)},
		GC: &report.GC{Cycles: cycles, Seconds: seconds, CPUShare: gcShare,
			Interval: 1000 * seconds / float64(cycles), RequestsPerCycle: float64(requests) / float64(cycles)},
		Findings: findings,
	}
}

func side(name string, reports ...*report.Report) comparison.Side {
	s := comparison.Side{Name: name}
	for _, r := range reports {
		s.Runs = append(s.Runs, comparison.Run{Report: r})
	}
	return s
}

// repeats makes runs of 10 s whose rates lie within 1% of rate.
func repeats(name string, n int, rate float64, findings ...report.Finding) comparison.Side {
	var reports []*report.Report
	for i := range n {
		requests := 10 * rate * (1 + float64(i*5%8-4)/400)
		reports = append(reports, served(int64(requests), 10, int(requests/4), 0.1, findings...))
	}
	return side(name, reports...)
}

func TestGCTableOfAFixedNumberOfRequests(t *testing.T) {
	result := sides(t, side("a", served(10000, 5.311, 2551, 0.14)), side("b", served(10000, 2.753, 1402, 0.07)))
	for name, want := range map[string][2]float64{
		"rate": {1882, 3631}, "total_time_ms": {5311, 2753}, "gc_cpu_share": {0.14, 0.07}, "gc_cycles": {2551, 1402},
		"gc_time_ms": {745, 193}, "gc_interval_ms": {2.08, 1.96}, "requests_per_gc_cycle": {3.92, 7.13},
	} {
		m := metric(t, result, name)
		if math.Abs(m.Before/want[0]-1) > 0.005 || math.Abs(m.After/want[1]-1) > 0.005 || m.Verdict != compare.Unknown {
			t.Errorf("%s: got %v to %v (%s), want %v, unknown", name, m.Before, m.After, m.Verdict, want)
		}
	}
	if out := text(t, result); !strings.Contains(out, "not independent repeats") {
		t.Errorf("nothing says how far one run can be trusted:\n%s", out)
	}
}

func TestTheSummaryOfOneRunMentionsFailures(t *testing.T) {
	failing := served(10000, 2, 10, 0.1)
	failing.Load.Errors = 5000
	if result := sides(t, side("a", served(10000, 5, 10, 0.1)), side("b", failing)); !strings.Contains(result.Summary, "failed requests 0% → 50%") {
		t.Error(result.Summary)
	}
}

func TestMoreThroughputIsNotMoreCost(t *testing.T) {
	result := sides(t, repeats("a", 8, 1000), repeats("b", 8, 2000))
	for _, m := range result.Metrics {
		if m.Verdict == compare.Worse {
			t.Errorf("%s is called worse", m.Name)
		}
	}
	if metric(t, result, "rate").Verdict != compare.Better || metric(t, result, "gc_cycles_per_10k_requests").Verdict != compare.Same {
		t.Error(text(t, result))
	}
}

func TestMovesArePerRequestAndSurviveShiftedLines(t *testing.T) {
	run := func(requests int64, line int, lowering, encoding float64) comparison.Side {
		under := func(callee, function string, line int, nanoseconds float64) stack.Sample {
			return stack.Sample{Stack: stack.Stack{{Function: callee}, {Function: function, File: "/app/main.go", Line: line}}, Weight: nanoseconds * float64(requests)}
		}
		ev := &evidence.Evidence{CPU: &evidence.CPU{Span: 10 * time.Second, Samples: stack.Samples{
			under("strings.ToLower", "main.search", line, lowering), under("encoding/json.Marshal", "main.reply", line+30, encoding)}}}
		r := served(requests, 10, 100, 0.1)
		r.CPU = &report.CPU{PerRequest: (lowering + encoding) / 1e6}
		return comparison.Side{Runs: []comparison.Run{comparison.NewRun(&capture.Capture{}, &diagnosis.Result{Report: r, Evidence: ev})}}
	}
	moved := sides(t, run(10000, 20, 1.5e6, 0.5e6), run(20000, 24, 0.5e6, 0.5e6)).Moved
	want := compare.LineMove{Calls: "strings.ToLower", BeforeFile: "/app/main.go", BeforeLine: 20, AfterFile: "/app/main.go", AfterLine: 24, Before: 1.5, After: 0.5}
	if len(moved) != 1 || moved[0].Per != "request" || len(moved[0].Functions) != 1 || fmt.Sprintf("%v", moved[0].Functions[0].Lines) != fmt.Sprintf("%v", []compare.LineMove{want}) {
		t.Errorf("got %+v", moved)
	}
}

func problem(id string) report.Finding {
	return report.Finding{ID: id, Check: "check-" + id, Severity: report.Problem, Summary: "about " + id, Cost: report.Cost{Of: "latency"}}
}

func TestFindingsAreMatchedByID(t *testing.T) {
	before, after := repeats("a", 4, 1000, problem("fixed"), problem("stays")), repeats("b", 4, 1000, problem("stays"), problem("added"))
	before.Runs[0].Report.Findings = []report.Finding{problem("fixed"), problem("stays"), problem("flickers")}
	f := sides(t, before, after).Findings
	var got []string
	for _, list := range [][]report.Fate{f.Gone, f.New, f.Remaining} {
		for _, finding := range list {
			got = append(got, finding.ID)
		}
	}
	if !slices.Equal(got, []string{"fixed", "added", "stays"}) {
		t.Errorf("got %v", got)
	}
}

func decide(t *testing.T, before, after comparison.Side, threshold float64, ignore []string) *compare.Gate {
	t.Helper()
	result, err := comparison.Of(before, after, &comparison.Gate{Threshold: threshold, Ignore: ignore})
	if err != nil {
		t.Fatal(err)
	}
	return result.Gate
}

func TestGate(t *testing.T) {
	failing := repeats("failing", 8, 1000)
	for _, run := range failing.Runs {
		run.Report.Load.Errors = run.Report.Load.Requests
	}
	leak := problem("leak")
	leak.Cost.Of = "growth"
	noisy := repeats("noisy", 8, 1000)
	for i, run := range noisy.Runs {
		run.Report.Load.P99 *= []float64{0.7, 1.5}[i%2]
	}
	slowerMetrics := []string{"rate", "p50_ms", "p95_ms", "p99_ms"}
	for _, c := range []struct {
		name          string
		before, after comparison.Side
		threshold     float64
		ignore        []string
		want          compare.Outcome
	}{
		{"unchanged", repeats("a", 8, 1000), repeats("b", 8, 1000), 0.05, nil, compare.Passed},
		{"faster", repeats("a", 8, 1000), repeats("b", 8, 2000), 0.05, nil, compare.Passed},
		{"slower", repeats("a", 8, 1000), repeats("b", 8, 800), 0.05, nil, compare.Failed},
		{"slower within the threshold", repeats("a", 8, 1000), repeats("b", 8, 800), 0.3, nil, compare.Passed},
		{"slower and accepted", repeats("a", 8, 1000), repeats("b", 8, 800), 0.05, slowerMetrics, compare.Passed},
		{"starts failing", repeats("a", 8, 1000), failing, 0.05, nil, compare.Failed},
		{"always failed", failing, failing, 0.05, nil, compare.Undecided},
		{"one run", repeats("a", 1, 1000), repeats("b", 1, 500), 0.05, nil, compare.Undecided},
		{"one equal run", repeats("a", 1, 1000), repeats("b", 1, 1000), 0.05, nil, compare.Undecided},
		{"new problem", repeats("a", 1, 1000), repeats("b", 1, 1000, problem("x")), 0.05, nil, compare.Failed},
		{"new problem accepted", repeats("a", 8, 1000), repeats("b", 8, 1000, problem("x")), 0.05, []string{"x"}, compare.Passed},
		{"the next bottleneck", repeats("a", 8, 1000, problem("x")), repeats("b", 8, 2000, problem("y")), 0.05, nil, compare.Passed},
		{"a leak in a bottleneck's place", repeats("a", 8, 1000, problem("x")), repeats("b", 8, 1000, leak), 0.05, nil, compare.Failed},
		{"a bottleneck in a leak's place", repeats("a", 8, 1000, leak), repeats("b", 8, 1000, problem("x")), 0.05, nil, compare.Failed},
		{"worse within the noise", repeats("a", 8, 1000), noisy, 0.05, nil, compare.Passed},
	} {
		if gate := decide(t, c.before, c.after, c.threshold, c.ignore); gate.Outcome != c.want {
			t.Errorf("%s: got %+v, want %s", c.name, gate, c.want)
		}
	}
}

func TestCapturesThatAreCopiesOrFellShortDecideNothing(t *testing.T) {
	captured := func(name string, change func(i int, m *capture.Manifest)) comparison.Side {
		s := repeats(name, 8, 1000)
		for i, run := range s.Runs {
			m := capture.Manifest{Start: time.Unix(int64(i+1), 0)}
			change(i, &m)
			s.Runs[i] = comparison.NewRun(capture.New(m), &diagnosis.Result{Report: run.Report, Evidence: &evidence.Evidence{}})
		}
		return s
	}
	for want, change := range map[string]func(int, *capture.Manifest){
		"passed":       func(int, *capture.Manifest) {},
		"too few runs": func(_ int, m *capture.Manifest) { m.Start = time.Unix(1, 0) },
		"in b, it died": func(i int, m *capture.Manifest) {
			if i == 3 {
				m.Shortfalls = []capture.Shortfall{{Kind: capture.TargetEnded, Why: "it died"}}
			}
		},
	} {
		if gate := decide(t, repeats("a", 8, 1000), captured("b", change), 0.05, nil); !strings.Contains(gate.Summary, want) {
			t.Errorf("want %q, got %+v", want, gate)
		}
	}
}

func TestDifferentConditionsAreWarnedOf(t *testing.T) {
	before, after := repeats("a", 1, 1000), repeats("b", 1, 1000)
	before.Runs[0].Process = capture.Process{GoVersion: "go1.25.1", CPUs: 8, GOGC: 100}
	after.Runs[0].Process = capture.Process{GoVersion: "go1.26.0", CPUs: 2, GOGC: -1}
	after.Runs[0].Report.Load.Concurrency = 10
	want := []string{
		"The load differs: 100 clients before, 10 clients after.", "The Go release differs: go1.25.1 before, go1.26.0 after.",
		"The CPU count differs: 8 before, 2 after.", "GOGC differs: 100 before, off after.",
	}
	if got := sides(t, before, after).Warnings; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTakingTurnsIsSeenFromTheTimes(t *testing.T) {
	for order, want := range map[string]bool{"abababab": true, "abbaabba": true, "aaaabbbb": false, "aaababbb": false} {
		both := map[rune]*comparison.Side{'a': {}, 'b': {}}
		for i, name := range order {
			both[name].Runs = append(both[name].Runs, comparison.Run{Report: served(100, 1, 1, 0), Start: time.Unix(int64(60*i), 0)})
		}
		if got := sides(t, *both['a'], *both['b']).Interleaved; got != want {
			t.Errorf("%s: got %v", order, got)
		}
	}
}

func TestBenchmarksPairUpAcrossCPUCounts(t *testing.T) {
	result := files(t, file(t, "BenchmarkA/n-16-8 10 5 ns/op\nBenchmarkOld-8 10 5 ns/op\n"), file(t, "BenchmarkA/n-16-4 10 4 ns/op\n"))
	if warnings := strings.Join(result.Warnings, "\n"); len(result.Metrics) != 1 ||
		!strings.Contains(warnings, "CPU count differs: 8 before, 4 after") || !strings.Contains(warnings, "only before: BenchmarkOld-8") {
		t.Error(text(t, result))
	}
}

func TestNamesStayText(t *testing.T) {
	results := file(t, "BenchmarkA/<b>|`x`\x07[y](z) 10 5 ns/op\n")
	result := files(t, results, results)
	var markdown strings.Builder
	if err := render.ComparisonMarkdown(&markdown, result); err != nil {
		t.Fatal(err)
	}
	if want := "A/\\<b\\>\\|\\`x\\`\uFFFD\\[y\\](z)"; !strings.Contains(markdown.String(), want) || strings.Contains(text(t, result), "\x07") {
		t.Errorf("%s\n%s", markdown.String(), text(t, result))
	}
}

func TestLooseEvidence(t *testing.T) {
	old, recent := testenv.Shared(t, "corpus/go1.22"), testenv.Shared(t, "corpus/go1.26")
	for name, want := range map[string]string{"stderr.log": "gc_cpu_share", "cpu.pprof": "cpus", "heap.pprof": "in_use_bytes", "goroutine.pprof": "goroutines"} {
		if m := metric(t, files(t, filepath.Join(old, name), filepath.Join(recent, name)), want); m.Before <= 0 || m.After <= 0 {
			t.Errorf("%s: %+v", name, m)
		}
	}
	for _, c := range [][3]string{
		{filepath.Join(old, "cpu.pprof"), filepath.Join(old, "heap.pprof"), "nothing in common"},
		{file(t, "BenchmarkA 1 5 ns/op\n"), filepath.Join(old, "stderr.log"), "nothing in common"},
		{file(t, "BenchmarkA 1 5 ns/op\n"), file(t, "BenchmarkB 1 5 ns/op\n"), "no benchmark in common"},
	} {
		if _, err := comparison.Of(open(t, c[0]), open(t, c[1]), nil); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s and %s: got %v", c[0], c[1], err)
		}
	}
}

func TestTheSummarySaysWhatDidNotMove(t *testing.T) {
	failing := served(10000, 5, 10, 0.1)
	failing.Load.Errors = 5000
	if result := sides(t, side("a", served(10000, 5, 10, 0.1)), side("b", failing)); !strings.Contains(result.Summary, "p99 unchanged") {
		t.Error(result.Summary)
	}
}
