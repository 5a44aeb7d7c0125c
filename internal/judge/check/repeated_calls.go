package check

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/code/syntax"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var repeatedCalls = &Check{
	Name: "repeated-calls",
	Doc: Doc{
		Title: "The same call or query made again and again in one request, and the loop that makes it",
		LooksFor: `N+1: a request that makes one call for each item of a list, one after another. Any client counts, known or not.
			Calls that overlap are not repeated, and one long reply that is read in many pieces is one call.`,
		Measures: `On each request's critical path, the times that one line sends on a socket and then waits for the answer. From five
			a request, the loop is judged as waste, by its share of the request. With source at hand it names the loop and the query.`,
		Fixes: []string{
			"Fetch the items together: a join, WHERE id = ANY($1), MGET, or a batch method.",
			"Keep what seldom changes in memory.",
			"Where the backend has no batch call, make the calls at once, with a bound.",
		},
	},
	Needs: []*Need{needRequests},
	Run:   findRepeatedCalls,
}

var batchFixes = map[known.Client]string{
	known.SQL:   "Make one statement do for all the items: a join or WHERE id = ANY($1) to read them, a multi-row INSERT or a batch to write them.",
	known.Redis: "Send them together, with MGET or a pipeline.",
	known.GRPC:  "Ask for all the items in one call, with a batch method. Failing that, make the calls at once, with a bound.",
}

func findRepeatedCalls(p *Pass) (findings []Finding, ruledOut string) {
	loops := p.Ledger.Of(blame.Loop)
	for _, a := range loops {
		what := noun(a.Step)
		f, c := p.weigh(a, policy.Repeated, fmt.Sprintf("one %s made %s times", what, count(a.Count)))
		f.CallsPerRequest, f.Call = math.Round(a.Count), p.describeCall(a.Step)
		who := "Each request makes"
		if c.harm == policy.InTail {
			who = "The slowest requests make"
		}
		f.Summary = fmt.Sprintf("%s the same %s %s times, one after another", who, what, count(a.Count))
		f.blamesStep("from", a.Step)
		f.shows(p.took(c, "They take"), inEngine(a))
		f.estimates(fmt.Sprintf("With one %s in their place", what), p.Ledger.Saving(func(r *critpath.Request) time.Duration { return p.savedByBatching(r, a) }))
		if f.Fix = batchFixes[client(a.Step)]; f.Fix == "" {
			f.Fix = "Ask for all the items in one call, if the backend can. Failing that, make the calls at once, with a bound."
		}
		if p.enteredOnce(a.Step) {
			p.blameLibrary(&f, a.Step)
		} else {
			p.relateLoop(&f, a.Step, c)
		}
		findings = append(findings, f)
	}
	if len(loops) == 0 {
		return nil, "no request made one call again and again"
	}
	return findings, ruleOut(loops, "")
}

// savedByBatching returns all but one of a request's calls, with the running between the start and the end of each.
func (p *Pass) savedByBatching(r *critpath.Request, a *blame.Account) time.Duration {
	calls, inside := 0.0, time.Duration(0)
	for _, part := range p.Requests.Steps.Parts(r) {
		if part.Step == a.Step {
			calls = part.Count
		}
	}
	if calls <= 1 {
		return 0
	}
	isCall := func(s critpath.Segment) bool { return p.Requests.Steps.Of(s.Cause) == a.Step }
	first, last := slices.IndexFunc(r.Path, isCall), len(r.Path)-1
	for !isCall(r.Path[last]) {
		last--
	}
	for _, s := range r.Path[first:last] {
		if kind := p.Requests.Steps.Of(s.Cause).Kind; !a.InEngine && (kind == route.Running || kind == route.Processor) {
			inside += s.Duration
		}
	}
	return time.Duration(float64(p.Ledger.Lost(r, a)+inside) * (calls - 1) / calls)
}

// enteredOnce reports whether source shows that nothing repeats a step's line, so that the loop is in the library that it calls.
func (p *Pass) enteredOnce(step *route.Step) bool {
	if step.Site <= 0 {
		return false
	}
	callers := step.Stack[step.Site:]
	for i, frame := range callers {
		if i > 0 && known.Dispatches(frame) {
			return true
		}
		if recursive := callers.Index(frame.Function) < i; recursive || !known.Application(frame) || !syntax.At(p.Source, frame).RunsOnce(frame.Line) {
			return false
		}
	}
	return false
}

// blameLibrary names the dependency's loop, unless the dependency is itself the client.
func (p *Pass) blameLibrary(f *Finding, step *route.Step) {
	inside := step.Stack[:step.Site]
	i := slices.IndexFunc(inside, func(frame stack.Frame) bool {
		return known.ClientOf(step.Stack[:step.Stack.Index(frame.Function)+1]) > known.Helper && known.Application(frame) && syntax.At(p.Source, frame).InLoop(frame.Line)
	})
	if i >= 0 {
		f.Role, f.Culprit, f.Related = "loop", inside[i], nil
		return
	}
	f.shows("That line runs once: the loop is inside " + inside[len(inside)-1].Short() + ".")
	f.Fix = "Look for the option that has the library fetch the items together, or for a release that does. Failing that, make the one " + noun(step) + " yourself."
}

// relateLoop names the loop that repeats a step. Without source, it is at or under the deepest function that makes another step just once.
func (p *Pass) relateLoop(f *Finding, step *route.Step, c cost) {
	callers := step.Callers()
	for i, frame := range callers {
		if known.Dispatches(frame) && i > 0 {
			break
		}
		if syntax.At(p.Source, frame).InLoop(frame.Line) {
			f.relatesFrame("loop", callers, i)
			return
		}
	}
	if c.Route != nil {
		for i, frame := range callers {
			if slices.ContainsFunc(c.Route.Tree.Leaves(), func(leaf *route.Node) bool { return makesOnce(leaf, frame) }) {
				f.relatesFrame("loop", callers, i)
				break
			}
		}
	}
	if len(f.Related) == 0 {
		f.relatesCaller()
	}
}

// makesOnce reports whether a leaf is a call that is not repeated, made under another line of the frame's function.
func makesOnce(leaf *route.Node, frame stack.Frame) bool {
	return leaf.Step.Kind == route.Call && leaf.Typical.Count < policy.ManyCalls &&
		slices.ContainsFunc(leaf.Step.Callers(), func(f stack.Frame) bool { return f.Function == frame.Function && f.Line != frame.Line })
}
