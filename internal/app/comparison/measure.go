package comparison

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
	"github.com/lagwhy/lagwhy/internal/judge/compare"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
	"github.com/lagwhy/lagwhy/internal/report"
)

// measured gives the judge the figures of the runs' own reports, so that a comparison shows no others.
func (s Side) measured() compare.Side {
	side := compare.Side{Name: s.Name}
	for _, r := range s.Runs {
		run := compare.Run{
			Start: r.Start, End: r.End, Shortfalls: r.shortfalls, Figures: figures(r.Report), Benchmarks: r.Benchmarks, Costs: r.costs,
			Conditions: compare.Conditions{
				Load: r.load(), Path: r.path(), GoRelease: r.goVersion(), CPUs: positive(r.Process.CPUs), Procs: positive(r.procs()),
				GOGC: cmp.Or(map[int]string{-1: "off"}[r.Process.GOGC], positive(r.Process.GOGC)), Program: r.Process.Main.Path,
			},
		}
		if requests := r.Report.Requests; requests != nil && requests.Count > 0 {
			run.Slowest = map[critpath.Activity]float64{}
			for activity := range critpath.Activities {
				run.Slowest[activity] = requests.Slowest[activity.String()]
			}
		}
		for _, input := range r.Report.Inputs {
			run.Kinds = append(run.Kinds, input.Kind)
		}
		for _, f := range r.Report.Findings {
			run.Findings = append(run.Findings, compare.Sighting{
				ID: f.ID, Check: f.Check, Summary: f.Summary, Problem: f.Severity == report.Problem, Cost: policy.Cost{Of: policy.Measure(f.Cost.Of), Share: f.Cost.Share},
			})
		}
		side.Runs = append(side.Runs, run)
	}
	return side
}

func figures(r *report.Report) map[compare.Figure]float64 {
	f := map[compare.Figure]float64{}
	if l := r.Load; l.HasFigures() {
		f[compare.LoadRequests], f[compare.LoadErrors], f[compare.LoadRate] = float64(l.Requests), float64(l.Errors), l.Rate
	}
	if l := r.Load; l.HasLatency() {
		f[compare.LoadP50], f[compare.LoadP95], f[compare.LoadP99], f[compare.LoadMax] = l.P50, l.P95, l.P99, l.Max
	}
	if q := r.Requests; q != nil && q.Count > 0 {
		f[compare.TracedRequests], f[compare.TracedRate] = float64(q.Count), q.Rate
		f[compare.TracedP50], f[compare.TracedP99], f[compare.TracedMax] = q.P50, q.P99, q.Max
	}
	if r.Service != nil {
		f[compare.WindowSeconds] = r.Service.Seconds
	}
	if r.CPU != nil {
		f[compare.CPUSeconds], f[compare.CPUPerRequest] = r.CPU.Seconds, r.CPU.PerRequest
	}
	if m := r.Memory; m != nil {
		f[compare.BytesPerRequest], f[compare.ObjectsPerRequest] = m.BytesPerRequest, m.ObjectsPerRequest
		f[compare.AllocatedBytes], f[compare.AllocationRate], f[compare.HeapInUse] = float64(m.Allocated), m.AllocatedRate, float64(m.InUse)
	}
	if r.Goroutines != nil {
		f[compare.Goroutines] = float64(r.Goroutines.Count)
	}
	if gc := r.GC; gc != nil {
		f[compare.GCSeconds], f[compare.GCCycles], f[compare.GCShare] = gc.Seconds, float64(gc.Cycles), gc.CPUShare
		f[compare.GCInterval], f[compare.RequestsPerCycle] = gc.Interval, gc.RequestsPerCycle
		f[compare.GCMark], f[compare.LongestPause], f[compare.LiveHeap] = gc.Mark, gc.PauseMax, float64(gc.LiveLast)
	}
	return f
}

func positive(n int) string {
	if n <= 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func (r Run) load() string {
	switch l := r.Report.Load; {
	case l == nil && !r.Start.IsZero() && r.Benchmarks == nil:
		return "none"
	case l == nil:
		return ""
	case l.Mode == loadresult.ModeRate:
		return units.Count(int64(l.Offered)) + " req/s"
	case l.Mode == loadresult.ModeConcurrency:
		return units.Plural(l.Concurrency, "client")
	case l.Mode == loadresult.ModeCommand:
		return "--load-command"
	default:
		return l.Tool
	}
}

// path leaves out the host, since two versions often listen on two ports.
func (r Run) path() string {
	if r.Report.Load == nil {
		return ""
	}
	fields := strings.Fields(r.Report.Load.Target)
	if len(fields) == 0 {
		return ""
	}
	target, err := url.Parse(fields[len(fields)-1])
	if err != nil || target.Host == "" {
		return ""
	}
	return target.RequestURI()
}

func (r Run) goVersion() string {
	if s := r.Report.Service; s != nil && s.GoVersion != "" {
		return s.GoVersion
	}
	return r.Process.GoVersion
}

func (r Run) procs() int {
	if s := r.Report.Service; s != nil && s.Procs > 0 {
		return s.Procs
	}
	return r.Process.GOMAXPROCS
}
