package fleet

import (
	"cmp"
	"math"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/judge/fleet"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A member is the little that is kept of one instance's diagnosis.
type member struct {
	report.FleetInstance
	judged   *fleet.Member
	culprits map[string]*report.Frame // by the ID of their finding
	verdict  string                   // of its own report
}

func newMember(name, path string, result *diagnosis.Result) *member {
	r, ev := result.Report, result.Evidence
	service := cmp.Or(r.Service, &report.Service{})
	m := &member{
		FleetInstance: report.FleetInstance{
			Name: name, Target: service.Target, Capture: path, GoVersion: service.GoVersion, Procs: service.Procs, Seconds: service.Seconds, Findings: []string{},
		},
		judged:   fleet.NewMember(fleet.Service{Instance: name, Program: service.Name, GoVersion: service.GoVersion, Procs: service.Procs, Seconds: service.Seconds}, ev, r.Goroutines.Samples()),
		culprits: map[string]*report.Frame{}, verdict: r.Verdict,
	}
	m.Figures = m.judged.Figures
	readFigures(m.judged, r, ev)
	for _, f := range r.Findings {
		m.Findings, m.culprits[f.ID] = append(m.Findings, f.ID), f.Culprit
		m.judged.Findings = append(m.judged.Findings, fleet.Sighting{
			ID: f.ID, Summary: f.Summary, Problem: f.Severity == report.Problem && !f.Ignored, Cost: policy.Cost{Of: policy.Measure(f.Cost.Of), Share: f.Cost.Share},
		})
	}
	return m
}

// readFigures gives the judge the figures of the instance's own report, so that the fleet's shows no others.
func readFigures(m *fleet.Member, r *report.Report, ev *evidence.Evidence) {
	figures := m.Figures
	if r.Requests != nil || ev.Trace != nil {
		figures["rate"] = 0 // a trace without requests is of an instance that gets none
	}
	if q := r.Requests; q != nil {
		m.Requests, m.Typical, m.Slowest = float64(q.Count), q.Typical, q.Slowest
		figures["rate"], figures["p50_ms"], figures["p99_ms"] = q.Rate, q.P50, q.P99
	}
	if r.Load.HasLatency() {
		figures["load_p50_ms"], figures["load_p99_ms"] = r.Load.P50, r.Load.P99
		m.LoadLagged = r.Load.Generator != nil && r.Load.Generator.Limited
	}
	if r.Load.HasFigures() && r.Load.Requests > 0 {
		failed := r.Load.Errors
		for _, cause := range r.Load.Causes {
			if cause.Generator {
				failed -= cause.Count
			}
		}
		figures["error_share"] = round(float64(failed) / float64(r.Load.Requests))
	}
	if ev.CPU != nil && ev.CPU.Span > 0 {
		if figures["cpus"] = round(ev.CPU.Cores()); ev.Serves() {
			figures["cpu_per_request_ms"] = r.CPU.PerRequest
		}
	}
	if ev.Heap != nil {
		figures["in_use_bytes"] = float64(r.Memory.InUse)
		if !ev.Heap.Stale && ev.Heap.Span > 0 {
			if figures["allocated_bytes_per_second"] = r.Memory.AllocatedRate; ev.Serves() {
				figures["bytes_per_request"] = r.Memory.BytesPerRequest
			}
		}
	}
	if r.GC != nil {
		figures["gc_cpu_share"] = r.GC.CPUShare
		if r.GC.Seconds > 0 {
			m.PauseShare = r.GC.PauseTotal / 1000 / r.GC.Seconds
		}
	}
	if r.Goroutines != nil {
		figures["goroutines"] = float64(r.Goroutines.Count)
	}
}

// section sets each instance beside its peers.
func section(members []*member, judged []*fleet.Member) *report.Fleet {
	verdict := fleet.Compare(judged)
	f := &report.Fleet{Median: verdict.Median, Outliers: []report.Outlier{}}
	for _, m := range members {
		f.Instances = append(f.Instances, m.FleetInstance)
	}
	for _, o := range verdict.Outliers {
		m := members[o.Member]
		outlier := report.Outlier{Name: m.Name, Capture: m.Capture}
		for _, d := range o.Differences {
			culprit := m.culprits[d.Cause]
			if at := d.Function; culprit == nil && at.Function != "" {
				culprit = &report.Frame{Function: at.Function, File: at.File, Line: at.Line, Module: at.Module().Path, Version: at.Module().Version}
			}
			outlier.Differences = append(outlier.Differences, report.Difference{What: d.What, Summary: d.Summary, Finding: d.Finding, Value: d.Value, Median: d.Median, Function: culprit})
		}
		f.Outliers = append(f.Outliers, outlier)
	}
	for _, s := range verdict.Mixed {
		mixed := report.MixedSetting{What: s.Key, Name: s.Label}
		for _, camp := range s.Camps {
			mixed.Values = append(mixed.Values, report.SettingValue(camp))
		}
		f.Mixed = append(f.Mixed, mixed)
	}
	return f
}

func round(x float64) float64 { return math.Round(x*1e4) / 1e4 }
