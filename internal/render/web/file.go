package web

import (
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/analysis/timeline"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// How much a file keeps of what has no natural end.
const (
	keptRequests  = 10 // with a close timeline
	keptLanes     = 24 // of goroutines, in each timeline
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
	b.keep("requests")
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
			functions = append(functions, place.Function)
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
	requests := b.explorer.Evidence.Trace.Requests
	for _, r := range slices.Backward(requests[max(len(requests)-keptRequests, 0):]) {
		start, latency := int64(r.Start), int64(r.Latency)
		w := window{From: max(start-latency/4, 0), To: min(start+latency+latency/4, trace.Duration), Start: start, Latency: latency, Goroutine: r.Goroutine}
		w.Key = b.keepView("from", w.From, "to", w.To, "width", keptWidth, "all", 1, "limit", keptLanes)
		_, own := b.keep("zoom", "from", w.From, "to", w.To, "width", keptWidth, "goroutine", r.Goroutine)
		b.addOwnLane(w.Key, own, r.Goroutine)
		b.Windows = append(b.Windows, w)
	}
}

// addOwnLane gives a request's view its goroutine, which waited and so is seldom among the busiest.
func (b *bundle) addOwnLane(key, ownKey string, goroutine uint64) {
	view, _ := b.Replies[key].Answer.(*timeline.View)
	own, _ := b.Replies[ownKey].Answer.(*timeline.View)
	delete(b.Replies, ownKey)
	isOwn := func(l timeline.Lane) bool { return l.Kind == "goroutine" && l.ID == goroutine }
	if view == nil || own == nil || slices.ContainsFunc(view.Lanes, isOwn) || !slices.ContainsFunc(own.Lanes, isOwn) {
		return
	}
	view.Lanes = append(view.Lanes, own.Lanes[slices.IndexFunc(own.Lanes, isOwn)])
	maps.Copy(view.Texts, own.Texts)
	maps.Copy(view.Groups, own.Groups)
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
