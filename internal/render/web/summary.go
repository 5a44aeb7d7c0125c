package web

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/profileview/gather"
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/render"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A wording is a report in words.
type wording struct {
	Name       string         `json:"name"`
	What       []string       `json:"what,omitempty"`
	How        []string       `json:"how,omitempty"`
	Verdict    string         `json:"verdict"`
	Report     report.Report  `json:"report"`
	Findings   []finding      `json:"findings,omitempty"`
	LoadVitals []report.Vital `json:"load_vitals,omitempty"`
	Tables     []report.Table `json:"tables,omitempty"`
}

// A summary is the first answer: the report in words, and which views have evidence.
type summary struct {
	wording
	Vitals     []report.Vital                `json:"vitals,omitempty"`
	TimeRows   []report.TimeRow              `json:"time_rows,omitempty"`
	TailName   string                        `json:"tail_name"`
	Activities []struct{ Key, Label string } `json:"activities"`
	InFleet    bool                          `json:"in_fleet,omitempty"`

	Trace      bool                   `json:"trace"`
	Profiles   []string               `json:"profiles,omitempty"`
	Comparison *render.ComparisonPage `json:"comparison,omitempty"`
	Diffs      []string               `json:"diffs,omitempty"` // the profiles that both sides have
	FirstDiff  string                 `json:"first_diff,omitempty"`
}

type finding struct {
	report.Finding
	Places   []report.Related `json:"places,omitempty"`
	Estimate string           `json:"estimate,omitempty"`
	Absent   []string         `json:"absent,omitempty"` // the profiles in which the culprit has no sample
	// Delayed is the parameters of Requests that show it.
	Delayed map[string]string `json:"delayed,omitempty"`
}

func word(r *report.Report) wording {
	w := wording{Verdict: r.Verdict, Report: *r, LoadVitals: r.Load.Vitals(), Tables: r.Tables()}
	w.Name, w.What, w.How = r.Heading()
	for _, f := range r.Findings {
		shown := finding{Finding: f, Places: f.Places()}
		if f.Estimate != nil {
			shown.Estimate = f.Estimate.Sentence()
		}
		w.Findings = append(w.Findings, shown)
	}
	return w
}

func (e *Explorer) summary(url.Values) (summary, error) {
	r := e.Report
	s := summary{wording: word(r), Vitals: r.Vitals(), Activities: report.Activities, Trace: e.Evidence.Trace != nil, Profiles: e.profileNames()}
	if e.instance != "" {
		s.Name, s.InFleet = e.instance, true
	}
	if r.Requests != nil {
		s.TimeRows, s.TailName = r.Requests.Rows(), r.Requests.TailName()
	}
	stories, _ := e.stories()
	for i, f := range s.Findings {
		if stories != nil {
			s.Findings[i].Delayed = stories.delayedBy(&f.Finding)
		}
		if f.Culprit != nil {
			s.Findings[i].Absent = e.profilesWithout(f.Culprit.Function)
		}
	}
	if e.Comparison != nil {
		s.Comparison, s.Diffs = new(render.NewComparisonPage(e.Comparison)), e.sharedProfiles()
		s.FirstDiff = e.mostChanged(s.Diffs)
	}
	return s, nil
}

// profilesWithout keeps a finding from linking to a profile that was off, or whose sampling missed it.
func (r *Run) profilesWithout(function string) []string {
	ev := r.Evidence
	heap := cmp.Or(ev.Heap, &evidence.Heap{})
	var names []string
	for name, samples := range map[string]stack.Samples{
		"cpu": cmp.Or(ev.CPU, &evidence.CPU{}).Samples, "heap": heap.InUse, gather.Allocs: heap.Bytes,
		"mutex": cmp.Or(ev.Mutex, &evidence.Contention{}).Samples, "block": cmp.Or(ev.Block, &evidence.Contention{}).Samples,
	} {
		if samples.Under(function).Total() == 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// memoryAnswer is what the report leaves out of the heap's and the collector's history.
type memoryAnswer struct {
	Figures []report.Vital `json:"figures,omitempty"`
	Cycles  []cycle        `json:"cycles,omitempty"`
	FromLog bool           `json:"from_log"`          // the cycles are on the process's clock, and not the trace's
	Moments []float64      `json:"moments,omitempty"` // bytes in use at each heap profile
	Closing int            `json:"closing"`           // the moment at which the window closed; any later one is after the load
	Sites   []heapSite     `json:"sites,omitempty"`
}

type cycle struct {
	Start    int64 `json:"start"`
	Mark     int64 `json:"mark"`
	Goal     int64 `json:"goal"`
	Live     int64 `json:"live"`
	Forced   bool  `json:"forced,omitempty"`
	Observed bool  `json:"observed,omitempty"` // recording caused it
}

type heapSite struct {
	frame
	InUse []float64 `json:"in_use"`
}

func (e *Explorer) memory(url.Values) (memoryAnswer, error) {
	const mostSites = 50
	m := memoryAnswer{Figures: e.Report.MemoryFigures()}
	if gc := e.Evidence.GC; gc != nil {
		m.FromLog = gc.FromLog
		for i, cycles := range [][]traced.Cycle{gc.Cycles, gc.Observed} {
			for _, c := range cycles {
				m.Cycles = append(m.Cycles, cycle{int64(c.Start), int64(c.Mark), c.Goal, c.Live, c.ForcedBy != nil, i == 1})
			}
		}
		slices.SortStableFunc(m.Cycles, func(a, b cycle) int { return cmp.Compare(a.Start, b.Start) })
	}
	if heap := e.Evidence.Heap; heap != nil {
		m.Closing = heap.Closing()
		for _, moment := range heap.Moments {
			m.Moments = append(m.Moments, moment.InUse)
		}
		for _, site := range heap.Sites[:min(len(heap.Sites), mostSites)] {
			m.Sites = append(m.Sites, heapSite{newFrame(site.Frame), site.InUse})
		}
	}
	return m, nil
}
