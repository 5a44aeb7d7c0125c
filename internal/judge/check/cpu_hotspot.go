package check

import (
	"fmt"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var cpuHotspot = &Check{
	Name: "cpu-hotspot",
	Doc: Doc{
		Title: "The code that uses a CPU which has run out, or whose computing makes a route slow",
		LooksFor: `The deepest function outside the standard library that still holds most of the CPU time. On a
			service with CPU to spare that is a note, not a problem.`,
		Measures: `CPU samples, and from the trace how busy the processors were. It is a problem when it takes a quarter of a CPU that has run
			out, or keeps a whole processor outside any request. Its time in requests is judged as needed work. That needs no profile: a trace
			has the stack at the end of each time slice.`,
		Fixes: []string{
			"Do less: a better algorithm or data structure, or a cache of the result.",
			"Move the work off the request's path.",
			"If the work is all needed, give the service more CPU.",
		},
	},
	Needs: []*Need{needCPU, needRequests},
	Run:   findHotspots,
}

const hotspotFix = "Make this code do less: a better algorithm or data structure, a cache of its result, or work moved off the request's path. If it is all needed, add CPU."

func findHotspots(p *Pass) (findings []Finding, ruledOut string) {
	for _, a := range p.Ledger.Of(blame.Compute) {
		findings = append(findings, p.hotspot(a))
	}
	switch {
	case p.CPU == nil:
		return findings, ""
	case p.CPU.Count < policy.FewestSamples:
		return findings, fmt.Sprintf("only %s of CPU time was used", units.Duration(p.CPU.Total))
	case policy.ShortageOf(p.Evidence) != policy.CPUToSpare:
		return findings, "the CPU is busy, but no one function keeps requests waiting for it"
	}
	return findings, p.cpuRoom()
}

func (p *Pass) hotspot(a *blame.Account) Finding {
	if a.Spot.Frame.Function == "" {
		return p.scatteredComputing(a)
	}
	name := a.Spot.Frame.Short()
	what, fix := "computing in "+name, hotspotFix
	if a.InEngine {
		what, fix = "the database's work on the queries of "+name, "Read their plans with EXPLAIN, and add the index that is lacking, or make fewer queries."
	}
	f, c := p.weigh(a, policy.Needed, what)
	f.blamesSpot("runs in", a.Spot)
	f.relatesCaller()
	f.Summary, f.Fix = f.answer, fix
	spot := a.Spot
	if a.Job.Weight > 0 {
		spot = a.Job
	} else if p.CPU != nil && a.Spot.Weight > 0 {
		f.Summary = fmt.Sprintf("%s of the CPU time goes to %s", units.Percent(p.cpuShare(a)), name)
		f.shows(p.usedSentence(a.Spot))
	}
	spinning := policy.Spinning(p.backgroundCores(a), p.Procs)
	switch {
	case p.Subject != nil:
		f.Summary = fmt.Sprintf("%s takes %s of %s", name, units.Percent(p.cpuShare(a)), p.Subject.Name)
	case p.Benchmark():
		f.Summary = fmt.Sprintf("%s takes %s of the benchmarks' CPU time", name, units.Percent(p.cpuShare(a)))
	case spinning.IsProblem():
		f.Grade = policy.Worst(f.Grade, spinning)
		f.Summary = fmt.Sprintf("%s keeps %s of the %d processors busy outside any request", name, units.Number(p.backgroundCores(a)), p.Procs)
		f.Fix = "If this loop polls, make it block: a select without a default, a timer, or a return once its channel is closed. Otherwise limit how much of the time it runs."
	case !f.IsProblem():
		f.Fix = ""
		f.shows(p.took(c, "It takes"))
	case policy.ShortageOf(p.Evidence) != policy.CPUToSpare && f.Cost.Of != policy.Tail:
		f.Summary = fmt.Sprintf("%s uses %s of a CPU that has run out", name, units.Percent(p.cpuShare(a)))
	case c.harm == policy.InTail:
		f.Summary = "The slowest requests compute for long in " + name
	default:
		f.Summary = fmt.Sprintf("Computing in %s takes %s of %s", name, units.Percent(c.TypicalShare()), c.subject())
	}
	if !spinning.IsProblem() {
		f.shows(p.cpuSentences(&f, c)...)
	}
	f.shows(heaviestCall(spot))
	return f
}

// scatteredComputing is for running that too few samples fell in to name any one function.
func (p *Pass) scatteredComputing(a *blame.Account) Finding {
	f, c := p.weigh(a, policy.Needed, "running, in no one function")
	if c.Route == nil {
		return Finding{}
	}
	if c.harm != policy.OverTheSlow {
		f.Level = policy.Nothing
	}
	f.Role, f.Culprit = "runs in", stack.Frame{Function: c.Route.Function}
	// Work that is spread thinly still has a function that calls nearly all of it.
	samples := route.Samples(c.Route.All).Under(c.Route.Function)
	if trunk, ok := samples.Trunk(policy.WholeJob); ok && trunk.Weight >= policy.FewestToPlace && trunk.Frame.Function != c.Route.Function {
		f.blamesSpot("runs under", trunk)
		f.relatesCaller()
		f.answer = fmt.Sprintf("%s of the running in %s is spread over what %s calls", units.Percent(trunk.Weight/samples.Total()), c.subject(), trunk.Frame.Short())
	} else if len(samples) > 0 {
		f.blamesSpot("runs in", samples.SpotAt(c.Route.Function))
	}
	f.Summary = f.answer
	f.shows(p.took(c, "Apart from hot spots and garbage, running takes"))
	return f
}

func (p *Pass) usedSentence(spot stack.Spot) string {
	sentence := fmt.Sprintf("It used %s of %s of CPU time", nanoseconds(spot.Weight), units.Duration(p.CPU.Total))
	if rate := p.Rate(); rate > 0 && p.CPU.Span > 0 {
		sentence += ", " + nanoseconds(spot.Weight/p.CPU.Span.Seconds()/rate) + " a request"
	} else if p.Subject != nil {
		sentence += ", " + units.Precise(spot.Weight/p.Subject.CPUOps, "ns") + " an op"
	}
	return sentence + "."
}

// backgroundCores returns the processors that an account's function keeps busy, in a server, without serving any request.
func (p *Pass) backgroundCores(a *blame.Account) float64 {
	if !p.Serves() || p.CPU == nil || p.Ledger.JudgesGoroutines() {
		return 0
	}
	return policy.Ratio(p.Trace.BackgroundSamples.Under(a.Spot.Frame.Function).Total(), p.Trace.Samples.Total()) * p.CPU.Cores()
}

// heaviestCall names what the spot's function calls, if one call takes most of its cost.
func heaviestCall(spot stack.Spot) string {
	calls := stack.GroupBy(spot.Samples, func(s stack.Stack) (string, bool) {
		if i := s.Index(spot.Frame.Function); i > 0 && !strings.HasPrefix(s[i-1].Function, "runtime.asyncPreempt") {
			return s[i-1].Short(), true
		}
		return "", false
	})
	if len(calls) == 0 || calls[0].Weight < policy.MainCallShare*spot.Weight {
		return ""
	}
	return fmt.Sprintf("%s of that is in %s.", units.Percent(calls[0].Weight/spot.Weight), calls[0].Key)
}
