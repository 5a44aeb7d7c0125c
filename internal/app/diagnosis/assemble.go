package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/judge/check"
	"github.com/lagwhy/lagwhy/internal/report"
)

func (r *Result) assemble(verdict check.Verdict, options Options) *report.Report {
	ev := r.Evidence
	out := &report.Report{
		Schema: report.Schema, Service: service(ev), Load: report.NewLoad(ev.Load),
		Inputs: []report.Input{}, RuledOut: []report.RuledOut{}, NotMeasured: []report.NotMeasured{},
		CPU: cpuSection(ev), GC: gcSection(ev), Memory: r.memorySection(), Scheduler: schedulerSection(ev),
		Host: hostSection(ev), Kernel: r.kernelSection(), Goroutines: goroutineSection(ev), Workers: workerSection(ev), Benchmarks: report.NewBenchmarks(ev.Benchmarks),
	}
	out.Requests = requestSection(ev, out.Load)
	out.Findings = r.findings(verdict.Findings, out.Load, options.Ignore)
	for _, part := range ev.Used {
		out.Inputs = append(out.Inputs, report.Input{Name: part.Name, Kind: string(part.Kind)})
	}
	for _, ruled := range verdict.RuledOut {
		out.RuledOut = append(out.RuledOut, report.RuledOut{Check: ruled.Check, Why: ruled.Why})
	}
	out.NotMeasured = append(unseenTail(out), r.notMeasured(verdict)...)
	out.Warnings = append([]string{}, ev.Warnings...)
	if why, failed := out.Load.MostlyFailed(); failed {
		out.Warnings = slices.Insert(out.Warnings, 0, why)
	}
	for _, id := range options.Ignore {
		if !slices.ContainsFunc(check.Documented(), func(c *check.Check) bool { return strings.HasPrefix(id+"-", c.Name+"-") }) {
			out.Warnings = append(out.Warnings, fmt.Sprintf("--ignore %s is neither a finding's ID nor a check: lagwhy explain lists the checks", id))
		}
	}
	if r.Source != nil {
		out.Warnings = append(out.Warnings, r.Source.Warnings()...)
	}
	return out
}

// unseenTail keeps a report from looking clean when the trace missed most of what the clients waited for.
func unseenTail(r *report.Report) []report.NotMeasured {
	const leastMilliseconds = 50
	if r.Requests == nil || r.Requests.Unseen == nil || len(r.Problems()) > 0 || r.Requests.Unseen.P99 < max(r.Load.P99/2, leastMilliseconds) {
		return []report.NotMeasured{}
	}
	return []report.NotMeasured{{
		What: "most of the load's p99",
		How:  "it passed in the network, the kernel's queues or the load generator, or before the trace began: try a longer --duration, on a quieter machine",
	}}
}

func (r *Result) notMeasured(verdict check.Verdict) []report.NotMeasured {
	ev := r.Evidence
	missing := []report.NotMeasured{}
	add := func(what, how string) { missing = append(missing, report.NotMeasured{What: what, How: how}) }
	for _, m := range ev.Manifest.Missing {
		add(m.What, m.How)
	}
	if ev.Benchmarks != nil && ev.CPU == nil && len(missing) == 0 {
		add("where the benchmarks' time goes", "use lagwhy bench PACKAGE, which profiles them")
	}
	for _, unmet := range verdict.Unmet {
		how := unmet.Need.How
		if collected := ev.Manifest.Command == "diagnose" || ev.Manifest.Command == "run"; collected {
			// Without pprof, no other flag would help.
			if how = unmet.Need.Again; how == "" || (ev.Trace == nil && ev.CPU == nil && ev.Heap == nil) {
				how = "the target did not give it"
			}
		}
		if !ev.Benchmark() {
			add(fmt.Sprintf("%s (needs %s)", strings.Join(unmet.Checks, ", "), unmet.Need.What), how)
		}
	}
	if h := ev.Host; h != nil && !h.SawCgroup {
		add("CPU throttling", "the service's cgroup cannot be seen from here: run lagwhy in its container or on its host, or add lagwhy's agent")
	}
	if h := ev.Host; h != nil && len(h.Descriptors) == 0 {
		add("open descriptors", "run lagwhy as the service's user")
	}
	has := func(kind capture.Kind) bool {
		return slices.ContainsFunc(ev.Used, func(p capture.Part) bool { return p.Kind == kind })
	}
	// An empty profile of a program that lagwhy started was on, and had nothing to record.
	if (has(capture.Block) || has(capture.Mutex)) && ev.Block == nil && ev.Mutex == nil && ev.Metrics == nil {
		how := "they are empty, as when they are off: call runtime.SetBlockProfileRate and SetMutexProfileFraction, or use lagwhy run"
		if ev.Trace != nil {
			how = "they are off or empty; the trace gave the waits instead"
		}
		add("block and mutex profiles", how)
	}
	if ev.Escapes == nil && r.Source != nil && slices.ContainsFunc(verdict.Findings, func(f check.Finding) bool { return f.Problem && f.Allocates }) {
		add("why values are on the heap", "use lagwhy run, or add the output of go build -gcflags=-m to lagwhy analyze")
	}
	return missing
}
