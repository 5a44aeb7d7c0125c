package traced

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/base/redact"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// This file reads what the program, and lagwhy run, wrote into the trace.

// The categories of the messages that lagwhy run logs, on the goroutine that they are about.
const (
	callCategory  = "lagwhy.call"  // just before a call: its kind, a space, and its query, host or command
	routeCategory = "lagwhy.route" // the pattern of a request's route
)

// A task is one of the user's trace tasks that has not ended.
type task struct {
	start   time.Duration
	handler *handler
}

const (
	// maxOpenTasks bounds memory for a program that never ends its tasks.
	maxOpenTasks = 1 << 18
	// fixedDepth keeps a request's handler from being replaced by a deeper one.
	fixedDepth = 1 << 30
)

func (a *analysis) annotate(g *goroutine, e *exectrace.Event) {
	switch e.Kind {
	case exectrace.Label:
		g.idling = a.source.String(e.Text) == "GC (idle)"
	case exectrace.Log:
		a.log(g, e)
	case exectrace.TaskBegin:
		a.beginTask(g, e)
	case exectrace.TaskEnd:
		a.endTask(g, e)
	case exectrace.RegionBegin:
		a.beginRegion(g, e)
	case exectrace.RegionEnd:
		a.endRegion(g)
	}
}

func (a *analysis) log(g *goroutine, e *exectrace.Event) {
	switch at := a.site(e.Stack); a.source.String(e.Text) {
	case callCategory:
		g.label, g.labelIn = a.label(a.source.Message(e)), at.calledBy()
	case routeCategory:
		if owner := g.serving(); owner != nil {
			owner.request.route = a.label(a.source.Message(e))
		}
	}
}

// name returns a task's or a region's name as a saved capture has it, so that saving changes no diagnosis.
func (a *analysis) name(e *exectrace.Event) string {
	text := a.source.String(e.Text)
	name, seen := a.names[text]
	if !seen {
		if name = redact.Text(text); len(a.names) < maxLabels {
			a.names[text] = name
		}
	}
	return name
}

// beginTask makes a top-level task a request, or the name of the request that it is in.
func (a *analysis) beginTask(g *goroutine, e *exectrace.Event) {
	if _, nested := a.tasks[e.Parent]; nested {
		return
	}
	a.observe(g, a.site(e.Stack), e.Kind)
	name := a.name(e)
	if owner := g.serving(); owner != nil && owner.request.server != nil {
		if owner.request.route == nil {
			owner.request.route = a.label(name)
		}
		return
	}
	if len(a.tasks) < maxOpenTasks {
		t := task{a.now, a.handler(name, name)}
		a.tasks[e.Value] = t
		a.begin(g, confirmed, nil).fix(t.handler)
		g.request.task = e.Value
	}
}

func (a *analysis) endTask(g *goroutine, e *exectrace.Event) {
	t, ok := a.tasks[e.Value]
	if !ok {
		return
	}
	delete(a.tasks, e.Value)
	if r := &g.request; r.phase != confirmed || r.task != e.Value {
		if r.phase >= candidate && r.loop == nil {
			return
		}
		// The task was handed to g, whose own path says what led up to its end.
		a.beginAt(g, confirmed, nil, t.start).fix(t.handler)
	}
	a.endRequest(g)
}

// beginRegion makes an outermost region that is in no task a request.
func (a *analysis) beginRegion(g *goroutine, e *exectrace.Event) {
	if g.regions > 0 {
		g.regions++
		return
	}
	a.observe(g, a.site(e.Stack), e.Kind)
	if owner := g.serving(); e.Value == 0 && (owner == nil || owner.request.loop != nil) {
		name := a.name(e)
		g.regions = 1
		a.begin(g, confirmed, nil).fix(a.handler(name, name))
	}
}

func (a *analysis) endRegion(g *goroutine) {
	if g.regions == 0 {
		return
	}
	if g.regions--; g.regions == 0 && g.request.server == nil && g.request.loop == nil && g.request.task == 0 {
		a.endRequest(g)
	}
}
