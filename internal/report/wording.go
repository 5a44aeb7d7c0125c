package report

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/base/units"
)

// This file words the report's figures once, for every renderer.

// Activities are the keys of a breakdown, in order, and what a reader calls them.
var Activities = func() (all []struct{ Key, Label string }) {
	for a := range critpath.Activities {
		all = append(all, struct{ Key, Label string }{a.String(), a.Label()})
	}
	return all
}()

// A TimeRow is one line of the table of where a request's time goes.
type TimeRow struct {
	Label            string
	Typical, Slowest float64
}

// Rows returns the activities that take a visible share of either column, the slowest requests' largest first.
func (r *Requests) Rows() []TimeRow {
	var rows []TimeRow
	var typical, slowest float64
	for _, a := range Activities {
		typical, slowest = typical+r.Typical[a.Key], slowest+r.Slowest[a.Key]
	}
	for _, a := range Activities {
		if row := (TimeRow{a.Label, r.Typical[a.Key], r.Slowest[a.Key]}); row.Typical > typical/20 || row.Slowest > slowest/50 || a.Key == "running" {
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(rows, func(a, b TimeRow) int { return cmp.Compare(b.Slowest, a.Slowest) })
	if u := r.Unseen; u != nil && (u.P50 > typical/10 || u.P99 > slowest/10) {
		rows = append(rows, TimeRow{"seen only by the client", u.P50, u.P99})
	}
	return rows
}

// TailName heads the column of the slowest requests.
func (r *Requests) TailName() string { return r.TailNameOf(r.TailShare) }

// TailNameOf is TailName for a route whose tail is that share of its requests.
func (r *Requests) TailNameOf(share float64) string {
	if r.TailAbove > 0 {
		return "over " + units.Millis(r.TailAbove)
	}
	return "slowest " + units.Percent(share)
}

// Heading returns what was measured, and how it fared, each as a few short phrases.
func (r *Report) Heading() (name string, what, how []string) {
	if s := r.Service; s != nil {
		name = cmp.Or(s.Name, s.Target)
		if s.GoVersion != "" {
			what = append(what, "Go "+strings.TrimPrefix(s.GoVersion, "go"))
		}
		if s.Procs > 0 {
			what = append(what, units.Plural(s.Procs, "CPU"))
		}
	}
	if name == "" && len(r.Inputs) > 0 {
		first := filepath.ToSlash(r.Inputs[0].Name)
		if path.Dir(first) == "/dev/fd" {
			first = "piped input" // the shell's number for it says nothing
		}
		if name = path.Base(first); len(r.Inputs) > 1 {
			name += " and " + units.Plural(len(r.Inputs)-1, "other")
		}
	}
	what = append(what, r.Fleet.size()...)
	switch {
	case r.Load.HasFigures():
		what = append(what, r.Load.Headline())
	case r.Requests != nil:
		what = append(what, fmt.Sprintf("%s in %s", units.Plural(r.Requests.Count+r.Requests.Unfinished, "request"), units.Millis(1000*r.Service.Seconds)))
		// The percentiles beside it are of those that finished.
		if r.Requests.Unfinished > r.Requests.Count/10 {
			what[len(what)-1] += ", " + units.Count(r.Requests.Unfinished) + " unfinished"
		}
	case r.Service != nil && r.Service.Seconds > 0:
		what = append(what, units.Millis(1000*r.Service.Seconds))
	}
	if r.Service != nil && r.Service.Trigger != "" {
		what = append(what, "at "+r.Service.Trigger)
	}
	switch {
	case r.Load.HasLatency():
		how = []string{"p50 " + units.Millis(r.Load.P50), "p99 " + units.Millis(r.Load.P99)}
	case r.Requests != nil && r.Requests.Count > 0:
		how = []string{"p50 " + units.Millis(r.Requests.P50), "p99 " + units.Millis(r.Requests.P99)}
	}
	if r.Load.HasFigures() {
		how = append(how, strings.Replace(" "+units.Plural(r.Load.Errors, "error"), " 0 ", " no ", 1)[1:])
	}
	return name, what, how
}

// A Vital is one line of the figures behind the findings.
type Vital struct{ Label, Text string }

// Vitals sums up each section that has evidence.
func (r *Report) Vitals() []Vital {
	var vitals []Vital
	add := func(label string, phrases ...string) {
		if phrases = slices.DeleteFunc(phrases, func(p string) bool { return p == "" }); len(phrases) > 0 {
			vitals = append(vitals, Vital{label, strings.Join(phrases, ", ")})
		}
	}
	bytes := func(n int64) string { return units.Bytes(float64(n)) }
	if c := r.CPU; c != nil {
		add("CPU", units.Millis(1000*c.Seconds)+" used", when(c.Busy > 0, units.Percent(c.Busy)+" busy"), when(c.PerRequest > 0, units.Millis(c.PerRequest)+" a request"),
			when(c.IdleGC > 0, "another "+units.Millis(1000*c.IdleGC)+" of GC on idle processors"))
	}
	if m := r.Memory; m != nil {
		// A heap profile samples, so none of a small heap may be in it.
		add("Memory", when(m.InUse > 0, bytes(m.InUse)+" in use"), when(m.Allocated > 0, bytes(m.Allocated)+" allocated"), when(m.BytesPerRequest > 0, units.Bytes(m.BytesPerRequest)+" a request"),
			when(m.Runtime > 0, bytes(m.Runtime)+" held by the runtime"), when(m.Resident > 0, bytes(m.Resident)+" resident"))
	}
	if gc := r.GC; gc != nil && gc.Cycles == 0 {
		add("GC", "no cycle ran"+when(r.Recording.cycles() > 0, " but recording's"))
	} else if gc != nil {
		add("GC", units.Plural(gc.Cycles, "cycle")+when(r.Recording.cycles() > 0, " besides recording's")+when(gc.Runs > 1, fmt.Sprintf(" in %d runs", gc.Runs)), when(gc.Interval > 0, "every "+units.Millis(gc.Interval)),
			units.Percent(gc.CPUShare)+" of the CPU", "marking "+units.Millis(gc.Mark), "pauses up to "+units.Millis(gc.PauseMax),
			"live heap "+bytes(gc.LiveFirst)+when(bytes(gc.LiveFirst) != bytes(gc.LiveLast), " → "+bytes(gc.LiveLast)), gc.worstWindow())
	}
	if gc := r.GC; gc != nil && gc.OtherPauseMax > gc.PauseMax {
		add("Other pauses", "up to "+units.Millis(gc.OtherPauseMax))
	}
	if s := r.Scheduler; s != nil {
		add("Scheduler", when(s.P99 > 0, "p99 wait "+units.Millis(s.P99)), units.Number(s.Queue)+" ready on average",
			when(s.Starved >= 0.05, "a processor idle beside them "+units.Percent(s.Starved)+" of the time"), when(s.Threads > 0, units.Plural(s.Threads, "thread")))
	}
	if g := r.Goroutines; g != nil {
		phrases := []string{units.Count(g.Count) + " in all" + g.afterLoad()}
		for _, group := range g.Groups[:min(len(g.Groups), 3)] {
			frame := Frame{Function: group.Function}
			phrases = append(phrases, when(group.Count >= 5, units.Count(group.Count)+" in "+frame.Short()+when(group.Growth > 0, " (+"+units.Count(group.Growth)+")")))
		}
		add("Goroutines", phrases...)
		add("Dumped by", g.Crash)
	}
	add("Recording", r.Recording.phrases()...)
	add("Host", r.Host.phrases()...)
	add("Kernel", r.Kernel.phrases()...)
	return vitals
}

// afterLoad says how many goroutines were left once the load had drained, if that is far from their number under it.
func (g *Goroutines) afterLoad() string {
	if n := len(g.Snapshots); n > 0 && g.Snapshots[n-1].Count < g.Count/2 {
		return " (" + units.Count(g.Snapshots[n-1].Count) + " after the load)"
	}
	return ""
}

func (r *Recording) cycles() int {
	if r == nil {
		return 0
	}
	return r.Cycles
}

func (r *Recording) phrases() []string {
	if r == nil {
		return nil
	}
	return []string{
		when(r.Cycles > 0, "caused "+units.Plural(r.Cycles, "GC cycle")+" that no other figure counts"),
		when(r.PauseMax >= 1, "paused it for up to "+units.Millis(r.PauseMax)),
		when(r.Allocated > 0, "allocated "+units.Bytes(float64(r.Allocated))+" beside the program's "+units.Bytes(float64(r.TargetAllocated))),
		when(r.SnapshotsSkipped > 0, "skipped "+units.Plural(r.SnapshotsSkipped, "goroutine snapshot")+" to spare it"),
	}
}

// worstWindow gives the minimum mutator utilisation over 100 ms, about the longest that passes unnoticed.
func (gc *GC) worstWindow() string {
	for _, u := range gc.MMU {
		if u.Window == 100 && u.Share < 0.9 {
			return fmt.Sprintf("%s of the worst 100 ms left to the program", units.Percent(u.Share))
		}
	}
	return ""
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// Places returns the frames that a finding shows, each with its role, the culprit first.
func (f *Finding) Places() []Related {
	var places []Related
	if f.Culprit != nil {
		places = append(places, Related{cmp.Or(f.Role, "in"), *f.Culprit})
	}
	places = append(places, f.Related...)
	if f.Caller != nil && !slices.ContainsFunc(places, func(p Related) bool { return p.Frame == *f.Caller }) {
		places = append(places, Related{"from", *f.Caller})
	}
	return places
}

// Sentence says what the estimate is.
func (e *Estimate) Sentence() string {
	return fmt.Sprintf("%s, p50 would be about %s and p99 about %s.", e.With, units.Millis(e.P50), units.Millis(e.P99))
}

// Dependency returns the module and version of a frame that is in a dependency, or "".
func (f *Frame) Dependency() string { return when(f.Version != "", f.Module+" "+f.Version) }
