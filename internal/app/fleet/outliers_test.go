package fleet

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/collect/collecttest"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/judge/fleet"
	"github.com/lagwhy/lagwhy/internal/render"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A sketch is an instance's ten seconds, in the few figures from which its diagnosis is made up.
type sketch struct {
	rate, p50, p99, gc float64
	tail, assist       float64            // the slowest requests' ms in calls, and in marking
	cpu, bytes, heap   map[string]float64 // by function: ms and bytes a request, and bytes
	goroutines         map[string]int
	process            capture.Process
	pauses             float64 // ms
	load               *report.Load
	library            string // its version, which only a file's path gives
	findings           []report.Finding
}

func usual() *sketch {
	return &sketch{
		rate: 500, p50: 3, p99: 8, tail: 10, gc: 0.02, library: "v1.0.0", goroutines: map[string]int{"main.serve": 40},
		cpu: map[string]float64{"main.render": 1}, bytes: map[string]float64{"main.render": 20e3}, heap: map[string]float64{"main.load": 100e6},
		process: capture.Process{GoVersion: "go1.26.8", GOMAXPROCS: 4},
		load:    &report.Load{Requests: 5000, Replies: 5000, P50: 4, Histogram: make([]report.LoadBucket, 1), Generator: &report.LoadGenerator{}},
	}
}

func (s *sketch) result() *diagnosis.Result {
	const window = 10 * time.Second
	requests := s.rate * window.Seconds()
	samples := func(amounts map[string]float64, scale float64) (all stack.Samples) {
		for function, amount := range amounts {
			all = append(all, stack.Sample{Weight: amount * scale, Stack: stack.Stack{
				{Function: function, File: "/src/main.go", Line: 7},
				{Function: "example.com/router.Serve", File: "example.com/router@" + s.library + "/serve.go"},
			}})
		}
		return all
	}
	cpu := samples(s.cpu, requests*1e6)
	ev := &evidence.Evidence{
		Manifest: capture.Manifest{Process: s.process}, Trace: &traced.Summary{Duration: window},
		Requests: &route.Set{Finished: route.Cohort{Count: requests}, Served: route.Cohort{Count: requests}},
		CPU:      &evidence.CPU{Samples: cpu, Total: time.Duration(cpu.Total()), Used: time.Duration(cpu.Total()), Span: window},
		Heap:     &evidence.Heap{Bytes: samples(s.bytes, requests), InUse: samples(s.heap, 1), Span: window},
	}
	r := &report.Report{
		Verdict: report.NoFault,
		Service: &report.Service{Name: "shop", Target: "http://shop", GoVersion: s.process.GoVersion, Procs: s.process.GOMAXPROCS, Seconds: window.Seconds()},
		Requests: &report.Requests{Count: int64(requests), Rate: s.rate, P50: s.p50, P99: s.p99,
			Typical: map[string]float64{"running": s.p50}, Slowest: map[string]float64{"network": s.tail, "gc_assist": s.assist}},
		CPU: &report.CPU{PerRequest: cpu.Total() / 1e6 / requests}, GC: &report.GC{CPUShare: s.gc, PauseTotal: s.pauses, Seconds: window.Seconds()},
		Load: s.load, Goroutines: &report.Goroutines{}, Findings: s.findings,
		Memory: &report.Memory{InUse: int64(ev.Heap.InUse.Total()), AllocatedRate: ev.Heap.Rate(ev.Heap.Bytes.Total()), BytesPerRequest: ev.Heap.Bytes.Total() / requests},
	}
	for function, n := range s.goroutines {
		r.Goroutines.Count += n
		r.Goroutines.Groups = append(r.Goroutines.Groups, report.GoroutineGroup{Function: function, Count: n})
	}
	return &diagnosis.Result{Report: r, Evidence: ev}
}

// fleetOf merges n instances, pod-0 and on, after change has had its way with each.
func fleetOf(n int, change func(i int, s *sketch)) *report.Report {
	m := newMerger()
	for i := range n {
		s := usual()
		change(i, s)
		result := s.result()
		m.add(newMember(fmt.Sprint("pod-", i), "", result), result.Report)
	}
	return m.report()
}

func outliers(r *report.Report) string {
	var all []string
	for _, o := range r.Fleet.Outliers {
		for _, d := range o.Differences {
			if all = append(all, o.Name+" "+d.What); d.Function != nil {
				all[len(all)-1] += " " + d.Function.Function
			}
		}
	}
	return strings.Join(all, ", ")
}

func finding(id string, severity report.Severity, share float64) report.Finding {
	return report.Finding{ID: id, Severity: severity, Summary: id, Cost: report.Cost{Of: "tail", Share: share}, Culprit: &report.Frame{Function: "main." + id}}
}

func TestTheOddInstance(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*sketch)
		want   string
	}{
		"slow":             {func(s *sketch) { s.p50 = 9 }, "pod-2 p50_ms"},
		"slow tail":        {func(s *sketch) { s.p99, s.tail = 90, 120 }, "pod-2 p99_ms"},
		"one stall":        {func(s *sketch) { s.p99, s.tail = 90, 22 }, ""},
		"fast":             {func(s *sketch) { s.p50, s.p99 = 0.1, 0.2 }, ""},
		"hot":              {func(s *sketch) { s.rate = 1500 }, "pod-2 rate, pod-2 cpus main.render"},
		"starved":          {func(s *sketch) { s.rate, s.cpu["main.tick"] = 20, 10 }, "pod-2 rate"},
		"computing":        {func(s *sketch) { s.cpu["main.parse"], s.p50 = 4, 7 }, "pod-2 p50_ms main.parse, pod-2 cpu_per_request_ms main.parse"},
		"allocating":       {func(s *sketch) { s.bytes["main.copy"], s.gc = 200e3, 0.2 }, "pod-2 bytes_per_request main.copy, pod-2 gc_cpu_share"},
		"one long pause":   {func(s *sketch) { s.gc, s.pauses = 0.15, 1200 }, ""},
		"slow to accept":   {func(s *sketch) { s.load.P50 = 90 }, "pod-2 load_p50_ms"},
		"a late generator": {func(s *sketch) { s.load.P50, s.load.Generator.Limited = 90, true }, ""},
		"failing":          {func(s *sketch) { s.load.Errors, s.load.Causes = 900, []report.LoadCause{{Count: 900}} }, "pod-2 error_share"},
		"never sent":       {func(s *sketch) { s.load.Errors, s.load.Causes = 900, []report.LoadCause{{Count: 900, Generator: true}} }, ""},
		"holding":          {func(s *sketch) { s.heap["main.cache"] = 400e6 }, "pod-2 in_use_bytes main.cache"},
		"crowded":          {func(s *sketch) { s.goroutines["main.watch"] = 900 }, "pod-2 goroutines main.watch"},
		"other release":    {func(s *sketch) { s.process.GoVersion = "go1.24.1" }, "pod-2 go_version"},
		"other settings":   {func(s *sketch) { s.process.GOMAXPROCS, s.process.GOGC = 64, 10 }, "pod-2 gogc, pod-2 gomaxprocs"},
		"default spelt":    {func(s *sketch) { s.process.GOGC = 100 }, ""},
		"other library":    {func(s *sketch) { s.library = "v0.9.0" }, "pod-2 module"},
		"not described":    {func(s *sketch) { s.process = capture.Process{} }, ""},
		"its own problem":  {func(s *sketch) { s.tail, s.findings = 25, []report.Finding{finding("purge", report.Problem, 0.6)} }, "pod-2 finding main.purge"},
		"a bad moment": {func(s *sketch) {
			s.p99, s.assist, s.findings = 80, 70, []report.Finding{finding("mark", report.Problem, 0.6)}
		}, ""},
		"held up for long": {func(s *sketch) {
			s.p99, s.assist, s.findings = 300, 250, []report.Finding{finding("mark", report.Problem, 0.6)}
		}, "pod-2 finding main.mark, pod-2 p99_ms main.mark"},
		"leaking": {func(s *sketch) {
			s.findings = []report.Finding{{ID: "leak", Severity: report.Problem, Cost: report.Cost{Of: "growth", Share: 0.5}}}
		}, "pod-2 finding"},
		"only its note":    {func(s *sketch) { s.findings = []report.Finding{finding("purge", report.Note, 0.6)} }, ""},
		"accepted problem": {func(s *sketch) { s.findings = []report.Finding{{ID: "purge", Severity: report.Problem, Ignored: true}} }, ""},
	} {
		for _, n := range []int{3, 5, 40} {
			r := fleetOf(n, func(i int, s *sketch) {
				if i == 2 {
					test.change(s)
				}
			})
			if got := outliers(r); got != test.want {
				t.Errorf("%s among %d: got %q, want %q", name, n, got, test.want)
			}
		}
	}
}

func TestTheOutlierThatUsersFeelComesFirst(t *testing.T) {
	r := fleetOf(9, func(i int, s *sketch) {
		switch i {
		case 0:
			s.process.GOGC = 400
		case 1:
			s.goroutines["main.watch"], s.process.GOMAXPROCS = 900, 8
		case 2:
			s.p50 = 90
		}
	})
	if got, want := outliers(r), "pod-2 p50_ms, pod-1 goroutines main.watch, pod-1 gomaxprocs, pod-0 gogc"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoiseMakesNoOutlier(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// The CPUs in use are the product of two such factors.
		noisy := func(value *float64) { *value *= rapid.Float64Range(1, 1.4).Draw(t, "noise") }
		r := fleetOf(rapid.IntRange(1, 12).Draw(t, "n"), func(_ int, s *sketch) {
			noisy(&s.rate)
			noisy(&s.p50)
			noisy(&s.gc)
			s.cpu["main.render"] *= rapid.Float64Range(1, 1.4).Draw(t, "cpu")
			s.p99, s.tail = rapid.Float64Range(1, 200).Draw(t, "p99"), rapid.Float64Range(1, 20).Draw(t, "tail")
			s.goroutines["main.serve"] = rapid.IntRange(1, 200).Draw(t, "goroutines")
		})
		if got := outliers(r); got != "" {
			t.Fatal(got)
		}
	})
}

func TestAFleetThatVariesHasNoOutlier(t *testing.T) {
	for name, change := range map[string]func(int, *sketch){
		"a wide spread": func(i int, s *sketch) { s.p50 = []float64{2, 10, 20, 30, 55}[i] },
		"a finding at its threshold": func(i int, s *sketch) {
			if s.findings = []report.Finding{finding("purge", report.Note, 0.2)}; i == 0 {
				s.tail, s.findings = 25, []report.Finding{finding("purge", report.Problem, 0.3)}
			}
		},
		"too few samples": func(i int, s *sketch) {
			if s.rate = 3; i == 0 {
				s.rate, s.cpu["main.parse"], s.bytes["main.copy"] = 6, 2, 100e3
			}
		},
	} {
		if got := outliers(fleetOf(5, change)); got != "" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestMostInstancesGiveTheVerdict(t *testing.T) {
	const idle, healthy = "The program was idle.", report.NoFault
	for want, verdicts := range map[string][]string{idle: {healthy, idle, idle}, healthy: {idle, healthy, healthy}} {
		m := newMerger()
		for _, verdict := range verdicts {
			m.add(&member{verdict: verdict, judged: new(fleet.Member)}, new(report.Report))
		}
		if got := m.report().Verdict; got != want {
			t.Errorf("%q give %q", verdicts, got)
		}
	}
	r := fleetOf(3, func(i int, s *sketch) { s.process.GOGC = []int{100, 100, 400}[i] })
	collecttest.WantText(t, r.Verdict, "Apart from these differences, no fault")
}

func TestARolloutIsMixed(t *testing.T) {
	r := fleetOf(10, func(i int, s *sketch) {
		if i < 4 {
			s.library = "v1.1.0"
		}
	})
	var text strings.Builder
	if err := render.Text(&text, terminal.Screen{Width: 100}, r, false); err != nil {
		t.Fatal(err)
	}
	collecttest.WantText(t, &text, "No instance differs", "example.com/router is v1.0.0 on 6, v1.1.0 on 4", "median of 10")
}

func TestFindingsMergeInRankOrder(t *testing.T) {
	r := fleetOf(4, func(i int, s *sketch) {
		s.findings = [][]report.Finding{
			{finding("garbage", report.Note, 0.9), finding("sweep", report.Note, 0.1)},
			{finding("sweep", report.Problem, 0.3), finding("backlog", report.Problem, 1), finding("garbage", report.Note, 0.8)},
			{finding("sweep", report.Problem, 0.5), finding("backlog", report.Problem, 1)},
			{finding("dial", report.Problem, 0.6)},
		}[i]
	})
	var got []string
	for _, f := range r.Findings {
		got = append(got, fmt.Sprint(f.ID, " ", f.Severity, " ", f.Cost.Share, " ", f.Instances))
	}
	want := []string{"sweep problem 0.5 [pod-0 pod-1 pod-2]", "dial problem 0.6 [pod-3]", "backlog problem 1 [pod-1 pod-2]", "garbage note 0.9 [pod-0 pod-1]"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	collecttest.WantText(t, r.Findings[0].Evidence, "On 3 of 4 instances", "a problem only on pod-1, pod-2", "those of pod-2")
}

func TestTheSlowInstancesProblemComesFirst(t *testing.T) {
	r := fleetOf(5, func(i int, s *sketch) {
		if s.findings = []report.Finding{finding("mark", report.Problem, 0.9)}; i == 4 {
			s.p99, s.findings = 400, []report.Finding{finding("purge", report.Problem, 0.6)}
		}
	})
	if r.Findings[0].ID != "purge" {
		t.Errorf("%s comes before what makes one instance fifty times slower", r.Findings[0].ID)
	}
}

func TestNamesStayText(t *testing.T) {
	const name = "a|<b>\x1b[31m"
	m := newMerger()
	for i := range 3 {
		s := usual()
		if i == 0 {
			s.tail, s.findings = 25, []report.Finding{finding("purge", report.Problem, 0.6)}
		}
		result := s.result()
		m.add(newMember(fmt.Sprint(name, i), name, result), result.Report)
	}
	r := m.report()
	r.Fleet.Unanswered = []report.Unanswered{{Name: name, Why: name}}
	var text, markdown strings.Builder
	_ = render.Text(&text, terminal.Screen{Width: 100}, r, true)
	_ = render.Markdown(&markdown, r)
	collecttest.WantText(t, &markdown, `### Outlier: a\|\<b\>`)
	if strings.Contains(text.String()+markdown.String(), "\x1b") || strings.Contains(markdown.String(), "<b>") {
		t.Errorf("a name acts as markup:\n%s%s", &text, &markdown)
	}
}
