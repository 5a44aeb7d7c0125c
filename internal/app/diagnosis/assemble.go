package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/judge/check"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
	"github.com/lagwhy/lagwhy/internal/report"
)

func (r *Result) assemble(verdict check.Verdict, options Options) *report.Report {
	ev := r.Evidence
	out := &report.Report{
		Schema: report.Schema, Service: service(ev), Load: report.NewLoad(ev.Load),
		Inputs: []report.Input{}, RuledOut: []report.RuledOut{}, NotMeasured: []report.NotMeasured{},
		CPU: cpuSection(ev), GC: gcSection(ev), Memory: r.memorySection(), Scheduler: schedulerSection(ev),
		Recording: recordingSection(ev), Host: hostSection(ev), Kernel: r.kernelSection(), Goroutines: r.goroutineSection(), Workers: workerSection(ev), Benchmarks: report.NewBenchmarks(ev.Benchmarks),
	}
	out.Requests = r.requestSection(out.Load, verdict.Findings)
	out.Changes = changeSection(ev)
	out.Findings = r.findings(verdict.Findings, options.Ignore)
	for _, part := range ev.Used {
		out.Inputs = append(out.Inputs, report.Input{Name: part.Name, Kind: string(part.Kind)})
	}
	for _, ruled := range verdict.RuledOut {
		out.RuledOut = append(out.RuledOut, report.RuledOut{Check: ruled.Check, Why: ruled.Why})
	}
	out.NotMeasured = append(unseenTail(out), r.notMeasured(verdict)...)
	out.Warnings = append(append([]string{}, ev.Warnings...), tooFew(ev)...)
	out.Verdict = r.verdict(verdict, out)
	for _, id := range options.Ignore {
		if !slices.ContainsFunc(check.All, func(c *check.Check) bool { return strings.HasPrefix(id+"-", c.Name+"-") }) {
			out.Warnings = append(out.Warnings, fmt.Sprintf("--ignore %s is neither a finding's ID nor a check: lagwhy explain lists the checks", id))
		}
	}
	if r.Source != nil {
		out.Warnings = append(out.Warnings, r.Source.Warnings()...)
	}
	return out
}

// verdict says what a report without a problem means.
func (r *Result) verdict(v check.Verdict, out *report.Report) string {
	ev := r.Evidence
	answer := slices.IndexFunc(v.Findings, func(f check.Finding) bool { return f.Level == policy.Answer })
	switch {
	case slices.ContainsFunc(v.Findings, check.Finding.IsProblem):
		return ""
	case answer >= 0 && v.Findings[answer].Culprit.Position() != "":
		return fmt.Sprintf("%s %s, at %s.", report.NoFault, v.Findings[answer].Summary, v.Findings[answer].Culprit.Position())
	case answer >= 0:
		return fmt.Sprintf("%s %s.", report.NoFault, v.Findings[answer].Summary)
	case len(ev.Differences) > 0 && len(ev.Differences) == len(ev.Used):
		return changeVerdict(ev.Differences[0])
	case len(out.RuledOut) <= len(out.NotMeasured):
		return "No fault shows in this evidence, but it covers little: see what was not measured."
	case ev.Requests == nil && ev.Load == nil && ev.CPU != nil && policy.Idle(ev.CPU):
		return "The program was idle, so there was little to judge: put load on with --load."
	}
	return report.NoFault
}

// unseenTail keeps a report from looking clean when the trace missed most of what the clients waited for.
func unseenTail(r *report.Report) []report.NotMeasured {
	if r.Requests == nil || r.Requests.Unseen == nil || len(r.Problems()) > 0 || !policy.Unseen(r.Requests.Unseen.P99, r.Load.P99) {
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
			if ev.Load != nil && unmet.Need.UnderLoad != "" && ev.Trace != nil {
				how = unmet.Need.UnderLoad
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
	// An empty profile of a program that lagwhy started was on, and had nothing to record. A trace gives the waits anyway.
	if (has(capture.Block) || has(capture.Mutex)) && ev.Block == nil && ev.Mutex == nil && ev.Metrics == nil && ev.Trace == nil {
		add("block and mutex profiles", "they are empty, as when they are off: call runtime.SetBlockProfileRate and SetMutexProfileFraction, or use lagwhy run")
	}
	if ev.Escapes == nil && r.Source != nil && slices.ContainsFunc(verdict.Findings, func(f check.Finding) bool { return f.IsProblem() && f.Allocates }) {
		add("why values are on the heap", "use lagwhy run, or add the output of go build -gcflags=-m to lagwhy analyze")
	}
	return missing
}
