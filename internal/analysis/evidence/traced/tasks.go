package traced

import "github.com/lagwhy/lagwhy/internal/format/exectrace"

// A task is one of the user's trace tasks that has not ended.
type task struct {
	start   int64
	handler *handler
}

const (
	// maxOpenTasks bounds memory for a program that never ends its tasks.
	maxOpenTasks = 1 << 18
	// taskDepth makes the user's own name for a request win over any function's.
	taskDepth = 1 << 30
)

// beginTask makes a top-level task a request, or the name of the request that it is in.
func (a *analysis) beginTask(g *goroutine, e *exectrace.Event) {
	if _, nested := a.tasks[e.Parent]; nested {
		return
	}
	a.observe(g, a.site(e.Stack), e.Kind)
	handler := a.handler(a.source.String(e.Text))
	if owner := g.serving(); owner != nil && owner.request.protocol != Task {
		if r := &owner.request; r.depth < taskDepth {
			r.handler, r.depth, r.waited = handler, taskDepth, true
		}
		return
	}
	if len(a.tasks) < maxOpenTasks {
		a.tasks[e.Value] = task{a.now, handler}
		a.beginUserRequest(g, handler, a.now)
		g.request.task = e.Value
	}
}

func (a *analysis) endTask(g *goroutine, e *exectrace.Event) {
	t, ok := a.tasks[e.Value]
	if !ok {
		return
	}
	delete(a.tasks, e.Value)
	if r := &g.request; r.phase == confirmed && r.task == e.Value {
		a.endRequest(g)
		return
	}
	if g.request.phase >= candidate {
		return
	}
	// The task was handed to g, whose recent past is all that is known of it.
	a.settle(g)
	a.beginUserRequest(g, t.handler, t.start)
	from := max(t.start, g.born)
	g.request.add(a.plain(Channel, a.nowhere), t.start, from)
	acc := a.recall(g, from, a.now)
	for _, s := range acc.shares[:acc.n] {
		g.request.add(s.cause, from, from+s.time)
		from += s.time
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
	if e.Value == 0 && g.serving() == nil {
		g.regions = 1
		a.beginUserRequest(g, a.handler(a.source.String(e.Text)), a.now)
	}
}

func (a *analysis) endRegion(g *goroutine) {
	if g.regions == 0 {
		return
	}
	if g.regions--; g.regions == 0 && g.request.protocol == Task && g.request.task == 0 {
		a.endRequest(g)
	}
}

func (a *analysis) beginUserRequest(g *goroutine, handler *handler, start int64) {
	a.settle(g)
	a.beginRequest(g, confirmed, Task, start)
	g.request.handler, g.request.depth, g.request.waited = handler, taskDepth, true
}
