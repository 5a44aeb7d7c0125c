package check

import (
	"fmt"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

var repeatedSetup = &Check{
	Name: "repeated-setup",
	Doc: Doc{
		Title: "Work done per call that belongs at start-up or in a pool",
		LooksFor: `Compiling a regular expression, parsing a template, building a compressor, loading a time zone or a
			key, or calling a dependency's New, Must or Compile function, again and again.`,
		Measures: `The CPU time under those calls, with their share of the collector's, and the bytes that they
			allocate. It is a problem at the same levels as allocation, but from 0.1 ms a request.`,
		Fixes: []string{
			"Do it once, at start-up or under a sync.OnceValue, and share the result.",
			"Keep encoders and compressors in a sync.Pool, and Reset one for each use.",
		},
	},
	Needs: []*Need{needCPU, needHeap},
	Run:   findRepeatedSetup,
}

// A setupCall is one function's calls of one kind of set-up.
type setupCall struct {
	function string
	setup    known.Setup
}

func setupOf(s stack.Stack) (setupCall, bool) {
	setup, i, ok := known.FindSetup(s)
	// A pool that refills after a collection is the fix, not the fault.
	if !ok || s.Has("runtime.doInit") || s.Has("runtime.doInit1") || s[i:].Has("sync.(*Pool).Get") {
		return setupCall{}, false
	}
	return setupCall{s[i:].Culprit().Function, setup}, true
}

func findRepeatedSetup(ev *evidence.Evidence) ([]Finding, string) {
	var cpu, bytes stack.Samples
	if ev.CPU != nil && ev.CPU.Count >= fewestSamples {
		cpu = ev.CPU.Samples.Where(without(collectorWork))
	}
	// Since the start of the process, set-up that was rightly done once is in the count too.
	if ev.Heap != nil && (ev.Heap.Span > 0 || ev.Benchmark() || ev.Heap.Bytes.Total() > 8*ev.Heap.InUse.Total()) {
		bytes = ev.Heap.Bytes
	}
	// A pool also builds anew what each collection takes from it, but that comes to little.
	leastBytes := 0.0
	if ev.Heap != nil && !ev.Benchmark() {
		leastBytes = 4 * notableRate * ev.Heap.Span.Seconds()
	}
	var findings []Finding
	seen := map[setupCall]bool{}
	for _, source := range []struct {
		samples stack.Samples
		least   float64
	}{{cpu, 0}, {bytes, leastBytes}} {
		for _, group := range stack.GroupBy(source.samples, setupOf) {
			if group.Weight < max(0.1*source.samples.Total(), source.least) || seen[group.Key] {
				continue
			}
			seen[group.Key] = true
			findings = append(findings, setupFinding(ev, group, cpu, bytes))
		}
	}
	if ev.CPU == nil {
		return findings, ""
	}
	if len(findings) > 0 {
		return findings, cpuRoom(ev)
	}
	return nil, "little time in compiling, parsing or building encoders"
}

func setupFinding(ev *evidence.Evidence, group stack.Group[setupCall], cpu, bytes stack.Samples) Finding {
	isCall := func(s stack.Stack) bool { call, ok := setupOf(s); return ok && call == group.Key }
	cpu, bytes = cpu.Where(isCall), bytes.Where(isCall)
	spot := group.Samples.SpotAt(group.Key.function)
	f := Finding{Summary: fmt.Sprintf("%s %s on every call", spot.Frame.Short(), group.Key.setup.Does), Fix: upperFirst(group.Key.setup.Remedy) + "."}
	f.blamesSpot("set up by", spot)
	if caller, ok := f.Caller(); ok && strings.HasSuffix(group.Key.setup.Does, spot.Frame.Short()) {
		f.Summary = fmt.Sprintf("%s %s every time", caller.Short(), group.Key.setup.Does)
	}
	markSamples(&f, group.Samples)
	waste := cpu.Total()
	if waste > 0 {
		f.shows(fmt.Sprintf("That takes %s of the CPU time.", units.Percent(ev.CPU.Share(cpu))))
	}
	if len(bytes) > 0 {
		g := weighGarbage(ev, bytes.SpotAt(group.Key.function), isCall)
		waste += g.collecting
		f.Cost = Cost{Memory, g.share}
		if g.share >= 0.1 {
			f.shows(g.amount(ev), g.cpuSentence(ev))
		}
		if g.share >= 0.4 {
			f.marks |= holderInGC
		}
	}
	noteCost := f.Cost
	judgeWaste(ev, &f, waste, wasteFloor/4) // all of it can be saved
	judgeTail(ev, &f, isCall)
	if !f.Problem && noteCost.score() > f.Cost.score() {
		f.Cost = noteCost
	}
	if f.Problem && f.marks.has(holderInGC) {
		f.shows(gcSentence(ev))
	}
	return f
}
