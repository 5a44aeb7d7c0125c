package web

import (
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/analysis/timeline"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// How much a file keeps of what has no natural end.
const (
	keptRequests  = 10  // with a close timeline
	keptLanes     = 24  // of the busiest goroutines in each timeline, and as many that its request waited for
	keptStories   = 400 // of the slowest requests with a waterfall, and as many spread over the rest
	keptRoutes    = 20  // with their requests
	keptWidth     = 1200
	keptGroups    = 40
	keptLabels    = 12 // of each profile
	keptFunctions = 15 // of each profile by their own cost, and as many of the program's by all that they call
)

// A bundle is the replies that a page without a server can give.
type bundle struct {
	Replies map[string]reply `json:"replies"`
	Windows []window         `json:"windows,omitempty"` // the close timelines

	explorer *Explorer
}

// A window is the timeline around one slow request.
type window struct {
	From      int64  `json:"from"`
	To        int64  `json:"to"`
	Start     int64  `json:"start"`
	Latency   int64  `json:"latency"`
	Goroutine uint64 `json:"goroutine"`
	Key       string `json:"key"`
}

// WriteHTML writes the page as one file that works offline. Of the timeline it
// keeps the overview and the slowest requests.
func (e *Explorer) WriteHTML(w io.Writer) error {
	e.prepare()
	b := &bundle{Replies: map[string]reply{}, explorer: e}
	b.keep("summary")
	b.keepRequests()
	b.keep("memory")
	b.keep("holders")
	for _, name := range e.profileNames() {
		b.keepProfile(name)
	}
	if e.Comparison != nil {
		for _, name := range e.sharedProfiles() {
			b.keep("diff", "profile", name)
		}
	}
	b.keepTimeline()
	return explorerPage(e.title()).writeFile(w, b)
}

// keep asks a question, with parameters as pairs of a name and a value, and returns the answer and its key.
// The key is as keyOf in api.js makes it.
func (b *bundle) keep(name string, pairs ...any) (answer any, key string) {
	q := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if value := fmt.Sprint(pair[1]); value != "" {
			q.Set(fmt.Sprint(pair[0]), value)
		}
	}
	parts := []string{name}
	for _, parameter := range slices.Sorted(maps.Keys(q)) {
		parts = append(parts, parameter+"="+q.Get(parameter))
	}
	key = strings.Join(parts, "&")
	if _, ok := b.Replies[key]; !ok {
		b.Replies[key] = b.explorer.ask(name, q)
	}
	return b.Replies[key].Answer, key
}

// keepRequests keeps each selection that a link or a button makes, and the waterfalls that those open.
func (b *bundle) keepRequests() {
	answer, _ := b.keep("requests")
	s, ok := answer.(*stories)
	if !ok {
		return
	}
	keepSelections := func(route, function string) {
		if len(s.Routes) == 1 {
			route = ""
		}
		for _, ranks := range []string{"", "typical", "slowest", "unfinished"} {
			if answer, _ := b.keep("selection", "route", route, "ranks", ranks, "fn", function); answer != nil {
				b.keep("waterfall", "id", answer.(*selection).Example)
				for _, wait := range answer.(*selection).Waits {
					b.keep("waterfall", "id", wait.Worst)
				}
			}
		}
	}
	keepSelections("", "")
	for i := range min(len(s.Routes), keptRoutes) {
		keepSelections(strconv.Itoa(i), "")
	}
	for _, f := range b.explorer.Report.Findings {
		params := s.delayedBy(&f)
		keepSelections(params["route"], params["fn"])
	}
	for id := range s.Requests {
		if id >= len(s.Requests)-keptStories || id%(1+len(s.Requests)/keptStories) == 0 {
			b.keep("waterfall", "id", id)
		}
	}
}

func (b *bundle) keepProfile(name string) {
	answer, _ := b.keep("profile", "profile", name)
	p, ok := answer.(*profileAnswer)
	if !ok {
		return
	}
	for _, l := range p.Labels[:min(len(p.Labels), keptLabels)] {
		b.keep("profile", "profile", name, "label", l.Filter)
	}
	functions := b.worthListing(name, p.Flame)
	for _, sample := range append([]string{""}, p.Samples[1:]...) {
		b.keep("profile", "profile", name, "sample", sample)
		b.keep("graph", "profile", name, "sample", sample)
		for _, function := range functions {
			b.keep("source", "profile", name, "sample", sample, "function", function)
		}
	}
	for _, function := range functions {
		// Machine code gives away as much as source does.
		if name == "cpu" && b.explorer.Evidence.Source != nil {
			b.keep("disassembly", "profile", name, "function", function)
		}
	}
}

// worthListing returns a profile's costliest functions, and those that findings name.
func (b *bundle) worthListing(name string, flame profileview.Flame) []string {
	_, selection, err := b.explorer.choose(url.Values{"profile": {name}})
	if err != nil {
		return nil
	}
	var functions []string
	table := selection.Table(false)
	for _, row := range table.Rows[:min(len(table.Rows), keptFunctions)] {
		functions = append(functions, row.Function)
	}
	origins := map[string]profileview.Origin{}
	for _, f := range flame.Frames {
		origins[f.Function] = f.Origin
	}
	table.SortByCum()
	for _, row := range table.Rows {
		if origin := origins[row.Function]; len(functions) < 2*keptFunctions && (origin == profileview.Own || origin == profileview.Dependency) {
			functions = append(functions, row.Function)
		}
	}
	for _, f := range b.explorer.Report.Findings {
		for _, place := range f.Places() {
			for _, frame := range flame.Frames {
				if stack.Identity(frame.Function) == stack.Identity(place.Function) {
					functions = append(functions, frame.Function)
				}
			}
		}
	}
	return functions
}

func (b *bundle) keepTimeline() {
	answer, _ := b.keep("trace")
	trace, ok := answer.(traceAnswer)
	if !ok {
		return
	}
	for _, group := range trace.Groups[:min(len(trace.Groups), keptGroups)] {
		b.keep("group", "id", group.ID)
	}
	b.keep("mmu")
	b.keepView("width", keptWidth)
	if b.explorer.Evidence.Requests == nil {
		return
	}
	requests := b.explorer.Evidence.Requests.Finished.All
	for _, r := range slices.Backward(requests[max(len(requests)-keptRequests, 0):]) {
		start, latency := int64(r.Start), int64(r.Latency)
		w := window{From: max(start-latency/4, 0), To: min(start+latency+latency/4, trace.Duration), Start: start, Latency: latency, Goroutine: r.Goroutine}
		w.Key = b.keepView("from", w.From, "to", w.To, "width", keptWidth, "all", 1, "limit", keptLanes)
		if view, ok := b.Replies[w.Key].Answer.(*timeline.View); ok {
			b.addPathLanes(view, r)
		}
		b.Windows = append(b.Windows, w)
	}
}

// addPathLanes gives a request's view the goroutines on its path, those that ended their waits, and so on
// back to a lock's holder. They mostly waited, so they are seldom among the busiest.
func (b *bundle) addPathLanes(view *timeline.View, r *critpath.Request) {
	t, err := b.explorer.timeline()
	if err != nil {
		return
	}
	var ids []uint64
	add := func(id uint64) {
		if id != 0 && len(ids) < keptLanes && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	add(r.Goroutine)
	for _, segment := range slices.SortedStableFunc(slices.Values(r.Path), func(a, b critpath.Segment) int { return int(b.Duration - a.Duration) }) {
		add(segment.Goroutine)
	}
	for asked := 0; asked < len(ids); {
		more, err := t.Zoom(timeline.Query{From: view.From, To: view.To, Width: view.Width, IDs: slices.Clone(ids[asked:])})
		if asked = len(ids); err != nil {
			break
		}
		maps.Copy(view.Texts, more.Texts)
		maps.Copy(view.Groups, more.Groups)
		for _, arrow := range more.Arrows {
			if !slices.Contains(view.Arrows, arrow) {
				view.Arrows = append(view.Arrows, arrow)
			}
		}
		for _, lane := range more.Lanes {
			if lane.Kind != "goroutine" {
				continue
			}
			if !slices.ContainsFunc(view.Lanes, func(l timeline.Lane) bool { return l.Kind == lane.Kind && l.ID == lane.ID }) {
				view.Lanes = append(view.Lanes, lane)
			}
			for _, span := range lane.Spans {
				if span.Row == 0 && span.End > int64(r.Start) && span.End <= int64(r.End()) {
					add(span.Other)
				}
			}
		}
	}
	b.keepStacks(view)
}

func (b *bundle) keepView(pairs ...any) (key string) {
	answer, key := b.keep("zoom", pairs...)
	if view, ok := answer.(*timeline.View); ok {
		b.keepStacks(view)
	}
	return key
}

func (b *bundle) keepStacks(view *timeline.View) {
	ids := map[exectrace.StackID]bool{}
	for _, lane := range view.Lanes {
		for _, span := range lane.Spans {
			ids[span.Stack], ids[span.OtherStack] = true, true
		}
	}
	for id := range ids {
		b.keep("stack", "id", id)
	}
}
