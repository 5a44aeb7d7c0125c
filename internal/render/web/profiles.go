package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/analysis/profileview/gather"
	"github.com/lagwhy/lagwhy/internal/analysis/timeline"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

func isDerived(name string) bool {
	return slices.Contains(timeline.ProfileKinds, timeline.ProfileKind(name))
}

// profileNames lists the profiles that there is something to show of.
func (r *Run) profileNames() []string {
	trace := r.Evidence.Trace
	return slices.DeleteFunc(gather.Available(r.capture), func(name string) bool {
		if name == "cpu" && len(r.capture.Of(capture.CPU)) == 0 {
			return trace == nil || len(trace.Samples) == 0
		}
		return isDerived(name) && trace == nil
	})
}

func (r *Run) readProfile(name, snapshot string) (*profile.Profile, error) {
	if isDerived(name) || name == "cpu" && len(r.capture.Of(capture.CPU)) == 0 && len(r.capture.Of(capture.Trace)) == 1 {
		t, err := r.timeline()
		if err != nil {
			return nil, err
		}
		return t.Profile(timeline.ProfileKind(name)), nil
	}
	p, err := gather.Profile(r.capture, name, snapshot)
	if err == nil && p.NeedsBinary() && r.binaries.Named != "" {
		err = p.Symbolise(r.binaries.Named)
	}
	return p, err
}

// A choice is the samples that some parameters asked for.
type choice struct {
	parameters string
	profile    *profile.Profile
	selection  *profileview.Selection
}

// choose returns the samples that a question's parameters ask for. Questions come in runs, about one function after another.
func (r *Run) choose(q url.Values) (*profile.Profile, *profileview.Selection, error) {
	q = maps.Clone(q)
	q.Del("function")
	if last := r.chosen.Load(); last != nil && last.parameters == q.Encode() {
		return last.profile, last.selection, nil
	}
	p, selection, err := r.chooseAnew(q)
	if err == nil {
		r.chosen.Store(&choice{q.Encode(), p, selection})
	}
	return p, selection, err
}

func (r *Run) chooseAnew(q url.Values) (*profile.Profile, *profileview.Selection, error) {
	read := r.profiles[profileKey{q.Get("profile"), q.Get("snapshot")}]
	if read == nil {
		return nil, nil, fmt.Errorf("the evidence holds no %s profile", q.Get("profile"))
	}
	p, err := read()
	if err != nil {
		return nil, nil, err
	}
	selection, err := profileview.Select(p, profileview.Query{
		Sample: q.Get("sample"), Focus: q.Get("focus"), Ignore: q.Get("ignore"), Only: q.Get("only"), Without: q.Get("without"),
		Labels: q["label"], NoFootprint: !q.Has("footprint"),
	})
	return p, selection, err
}

// A profileAnswer is enough for the page to filter, and to make its tables and flame graphs.
type profileAnswer struct {
	Flame     profileview.Flame `json:"flame"`
	Samples   []string          `json:"samples"`             // the default first
	Snapshots []string          `json:"snapshots,omitempty"` // that can be shown in its place
	Labels    []label           `json:"labels,omitempty"`
	Warnings  []string          `json:"warnings,omitempty"`
}

type label struct {
	Text   string `json:"text"`
	Filter string `json:"filter"`
	Total  int64  `json:"total"`
}

func labelFilter(key, value string) string { return key + "=" + regexp.QuoteMeta(value) }

func (e *Explorer) profile(q url.Values) (*profileAnswer, error) {
	const mostLabels = 200
	p, selection, err := e.choose(q)
	if err != nil {
		return nil, err
	}
	answer := &profileAnswer{Flame: selection.Flame(), Samples: sampleNames(p), Snapshots: gather.Snapshots(e.capture, q.Get("profile")), Warnings: p.Warnings}
	if q.Has("label") {
		unlabelled := maps.Clone(q)
		unlabelled.Del("label")
		if _, selection, err = e.choose(unlabelled); err != nil {
			return nil, err
		}
	}
	labels := slices.DeleteFunc(selection.Labels().Labels, func(l profileview.LabelTotal) bool {
		return l.Key == benchmark.OpsLabel && len(e.Evidence.EachBenchmark) > 0 // lagwhy's own record
	})
	slices.SortStableFunc(labels, func(a, b profileview.LabelTotal) int { return cmp.Compare(b.Total, a.Total) })
	for _, l := range labels[:min(len(labels), mostLabels)] {
		answer.Labels = append(answer.Labels, label{l.Key + " = " + l.Value, labelFilter(l.Key, l.Value), l.Total})
	}
	return answer, nil
}

// sampleNames leaves out the half of a heap profile that is offered under its other name.
func sampleNames(p *profile.Profile) []string {
	usual := p.Types[p.Default].Name
	half, _, _ := strings.Cut(usual, "_")
	names := []string{usual}
	for _, t := range p.Types {
		if t.Name != usual && (p.Kind != profile.Heap || strings.HasPrefix(t.Name, half)) {
			names = append(names, t.Name)
		}
	}
	return names
}

func (e *Explorer) graph(q url.Values) (*profileview.Graph, error) {
	const nodes = 40
	_, selection, err := e.choose(q)
	if err != nil {
		return nil, err
	}
	return new(selection.Graph(nodes)), nil
}

// matches returns the names of the functions that a pattern chooses, as a profile and as a difference spell them.
func (e *Explorer) matches(q url.Values) ([]string, error) {
	runs := []*Run{e.Run}
	if q.Has("before") && e.Before != nil {
		runs = append(runs, e.Before)
	}
	names := map[string]bool{}
	var failed error
	for _, run := range runs {
		p, _, err := run.choose(q)
		if err != nil {
			return nil, err
		}
		chosen, err := profileview.Matching(p, q.Get("pattern"), q.Has("files"))
		failed = cmp.Or(failed, err)
		for i, is := range chosen {
			if name := profileview.Name(p.Frames[i]); is {
				names[name], names[stack.Identity(name)] = true, true
			}
		}
	}
	if len(names) == 0 && failed != nil {
		return nil, failed
	}
	return slices.Sorted(maps.Keys(names)), nil
}

func (e *Explorer) source(q url.Values) ([]profileview.Listing, error) {
	p, selection, err := e.choose(q)
	if err != nil {
		return nil, err
	}
	return selection.Listings(profileview.Named(p, q.Get("function")), e.Evidence.Source), nil
}

func (e *Explorer) disassembly(q url.Values) ([]profileview.Routine, error) {
	p, selection, err := e.choose(q)
	if err != nil {
		return nil, err
	}
	return e.binaries.Routines(selection, profileview.Named(p, q.Get("function")), e.Evidence.Source)
}
