package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/retention"
	"github.com/lagwhy/lagwhy/internal/analysis/trend"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/code/syntax"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

const (
	boundFix     = "Remove entries when they are done with, or bound it: by their number, their bytes or their age."
	deferFix     = "A defer in a loop runs only when its function returns. Move the loop's body into a function of its own."
	finalizerFix = "Finalizers run one at a time, and their objects wait for them. Release these values explicitly."
	contextFix   = "A context stays attached to its parent until it is cancelled. Defer the cancel function."
	timerFix     = "A timer is kept until it fires or is stopped, and before Go 1.23 even one that nothing refers to. Stop each when it is no longer needed, or reuse one with Reset."
	pinnedFix    = "Copy the small part with strings.Clone or bytes.Clone before keeping it."
	spareFix     = "Make the slices with the capacity that they need, or copy each with slices.Clone before keeping it."
)

// A retainer is what keeps some memory, and what the source says of it. The zero value is one that is not known.
type retainer struct {
	name     string
	declared stack.Frame
	uses     syntax.Uses
	// unbounded says that nothing ever gives the memory back, and why says how that is known.
	unbounded bool
	why       string
	fix       string
	// scattered says that no one function allocated most of the memory.
	scattered bool
}

// growingHolders reports the holders that grew between two inspections, and returns the functions whose memory they explain.
func (p *Pass) growingHolders() (findings []Finding, explained []string) {
	all := p.Holders
	for _, h := range all.ByGain() {
		// Memory may only have moved, or have been reached by another path first.
		if h.Gain < policy.SmallestLeak || !policy.Most(all.Gain, h.Gain) {
			continue
		}
		site, t := p.growthOf(&h)
		for _, g := range h.Allocated.ByCulprit() {
			explained = append(explained, g.Key)
		}
		if h.InRequest || (h.Root == inspection.Function && slices.ContainsFunc(p.Ledger.Pileups, func(pile blame.Pileup) bool { return pile.Stack.Has(all.RootOf(h.Node)) })) {
			continue
		}
		r := p.retainerOf(&h, site)
		f := holderFinding(r, site, findings)
		f.shows(fmt.Sprintf("%s: %s → %s%s.", gained(float64(h.Gain), all.Span, 0), units.Bytes(float64(h.Bytes-h.Gain)), units.Bytes(float64(h.Bytes)), contents(&h)), waste(&h))
		p.judgeRetainer(&f, r, policy.Growing{Trend: t, Share: policy.Ratio(h.Gain, all.Reachable), Span: all.Span, Now: float64(h.Bytes)})
		findings = append(findings, f)
	}
	return findings, explained
}

// growthOf returns where a holder's new memory was allocated, and how it grew. Two inspections
// cannot tell steady growth from a step, but the heap profiles between them can.
func (p *Pass) growthOf(h *retention.Holder) (stack.Stack, trend.Trend) {
	site, t := h.Allocated.Heaviest(), trend.Trend{Gain: float64(h.Gain), Shape: trend.Steady}
	if policy.MadeOnce(float64(h.Bytes-h.Gain), float64(h.Objects)) {
		t.Shape = trend.Step
	}
	if !needHeapSeries.Met(p.Evidence) || len(h.Allocated) == 0 || len(p.Heap.Moments) <= len(p.Inspections) {
		return site, t
	}
	sum := evidence.HeapSite{InUse: make([]float64, len(p.Heap.Moments))}
	for _, function := range slices.Backward(growingFunctions(p.Heap)) {
		own := h.Allocated.Where(func(s stack.Stack) bool { return s.Culprit().Function == function.Frame.Function })
		if len(own) == 0 {
			continue
		}
		if function.Growth() > 0 {
			site = own.Heaviest()
		}
		for i, bytes := range function.InUse {
			sum.InUse[i] += bytes
		}
	}
	// The first inspection is before the warm-up, in which a cache may have filled.
	if t.Shape = p.Heap.Trend(&sum).Shape; t.Shape == trend.Steady && (!policy.Most(sum.Growth(), t.Gain) || p.poolLevelledOff(known.Root(site))) {
		t.Shape = trend.Levelling
	}
	return site, t
}

// holderFinding blames where the memory was allocated. Where that is unknown,
// or is a helper that an earlier holder shares, it blames the declaration.
func holderFinding(r retainer, site stack.Stack, earlier []Finding) (f Finding) {
	f.blames("allocated by", site)
	if len(site) == 0 || slices.ContainsFunc(earlier, func(other Finding) bool { return other.Culprit.Function == f.Culprit.Function }) {
		f.Role, f.Culprit = "kept by", cmp.Or(r.declared, stack.Frame{Function: r.name})
		f.relates("allocated by", site)
	}
	return f
}

// retainerOf reads what the source does with a holder, and with all that leads to it.
func (p *Pass) retainerOf(h *retention.Holder, site stack.Stack) retainer {
	r := retainer{name: h.ShortPath(), fix: holderFix(h)}
	r.declared, _ = syntax.Declared(p.Source, h.Name())
	r.scattered = !policy.Most(h.Allocated.Under(site.Culprit().Function).Total(), h.Allocated.Total())
	if strings.HasSuffix(h.Path, ".defer") {
		r.unbounded, r.why = !h.InRequest && p.endless(site), "Deferred calls wait until their function returns."
		return r
	}
	r.uses, _ = syntax.UsesOf(p.Source, h.Name())
	replaced := func(owner syntax.Name) bool {
		if (stack.Frame{Function: owner.String()}).Standard() {
			return false
		}
		uses, found := syntax.UsesOf(p.Source, owner)
		return !found || len(uses.Bounds) > 0
	}
	if r.uses.OnlyGrows() && h.Root != inspection.Runtime && !h.InRequest && !slices.ContainsFunc(h.Owners, replaced) {
		r.unbounded, r.why = h.EntriesGain > 0 && p.endless(site), neverRemoved(h.Name())
	}
	return r
}

func neverRemoved(name syntax.Name) string {
	return fmt.Sprintf("Nothing in package %s removes from it, replaces it or tests its size.", name.Package[strings.LastIndexByte(name.Package, '/')+1:])
}

// retainerAt returns what keeps the memory that is allocated at site: the holder that has most of it, or else what the source suggests.
func (p *Pass) retainerAt(site stack.Stack) retainer {
	if p.Holders == nil {
		return p.retainerInSource(site)
	}
	share := func(h retention.Holder) float64 {
		return h.Allocated.Where(func(s stack.Stack) bool { return s.Culprit().Function == site.Culprit().Function }).Total()
	}
	if all := p.Holders.Holders; len(all) > 0 {
		if h := slices.MaxFunc(all, func(a, b retention.Holder) int { return cmp.Compare(share(a), share(b)) }); share(h) > 0 {
			return p.retainerOf(&h, site)
		}
	}
	return retainer{}
}

// retainerInSource follows an allocated value outwards, for as long as each function returns it, to the container that it is put in.
func (p *Pass) retainerInSource(site stack.Stack) retainer {
	for _, frame := range site[max(site.CulpritIndex(), 0):] {
		function := syntax.At(p.Source, frame)
		fate := function.Fate(frame.Line)
		if fate.At > 0 {
			r := retainer{name: stack.Frame{Function: fate.KeptIn.String()}.Short(), fix: boundFix}
			if r.declared, _ = syntax.Declared(p.Source, fate.KeptIn); r.declared.Line == 0 {
				break
			}
			if r.uses, _ = syntax.UsesOf(p.Source, fate.KeptIn); r.uses.OnlyGrows() {
				r.unbounded, r.why = fate.Lasting && p.endless(site), neverRemoved(fate.KeptIn)
			}
			if p.objectSize(site.Culprit()) >= policy.PinningSize && fate.Sliced {
				r.fix = "Only a part of each value is kept, and that pins the whole. " + pinnedFix
			}
			return r
		}
		if frame.Line = function.DefersInLoop(frame.Line); frame.Line > 0 && !known.InRequest(site) {
			return retainer{name: "the deferred calls of " + frame.Short(), declared: frame, unbounded: p.endless(site), why: "Each turn of its loop defers one more.", fix: deferFix}
		}
		if !fate.Returned {
			break
		}
	}
	return retainer{}
}

// endless reports whether the work that allocates at site goes on for as long as the process does.
// Start-up and a batch job also fill maps that they never empty.
func (p *Pass) endless(site stack.Stack) bool {
	return known.InRequest(site) || ((p.Serves() || p.Load != nil) && !site.Has("main.main") && !site.Has("runtime.doInit1"))
}

// judgeRetainer grades growth, and sums it up by who keeps the memory, where that is known.
func (p *Pass) judgeRetainer(f *Finding, r retainer, g policy.Growing) {
	what := "Memory from " + f.Culprit.Short()
	if r.name != "" {
		what = allocatedAndKept("Memory", f, r) + ","
	}
	if g.Shape == trend.Steady {
		f.Fix, g.Unbounded = r.fix, r.unbounded
		if f.shows(r.why); len(r.uses.Bounds) > 0 {
			f.shows(fmt.Sprintf("Its code removes entries, replaces them or tests its size, at %s.", r.uses.Bounds[0].Position()))
		}
	}
	if p.growing(f, g); len(r.uses.Bounds) > 0 && r.fix == boundFix {
		f.Fix = "Check that every entry comes to be removed, and that the bound fits in memory."
	}
	switch f.relatesRetainer(r); {
	case g.Shape == trend.Levelling:
		f.Summary, f.Fix = what+" grows and is levelling off, as a cache or a pool does", ""
	case r.unbounded:
		f.Summary = what + " grows without bound"
	case r.name == "":
		f.Summary = what + " is kept, and keeps growing"
	default:
		f.Summary = what + " keeps growing"
	}
}

func allocatedAndKept(what string, f *Finding, r retainer) string {
	if len(f.Stack) == 0 {
		return what + " on the heap, kept by " + r.name
	} else if r.scattered {
		return fmt.Sprintf("%s allocated in %s and elsewhere, kept by %s", what, f.Stack.Culprit().Short(), r.name)
	}
	return fmt.Sprintf("%s allocated in %s, kept by %s", what, f.Stack.Culprit().Short(), r.name)
}

// relatesRetainer adds the declaration, and for a problem the line that adds to it.
func (f *Finding) relatesRetainer(r retainer) {
	relate := func(role string, frames ...stack.Frame) {
		// Of several, the one that is on the way to the allocation is the likeliest.
		i := max(slices.IndexFunc(frames, func(frame stack.Frame) bool {
			return slices.ContainsFunc(f.Stack, func(caller stack.Frame) bool { return strings.HasPrefix(caller.Function+".", frame.Function+".") })
		}), 0)
		if len(frames) > 0 && frames[i].Line > 0 && (frames[i].File != f.Culprit.File || frames[i].Line != f.Culprit.Line) {
			f.relatesFrame(role, frames[i:i+1], 0)
		}
	}
	if relate("kept by", r.declared); f.IsProblem() {
		relate("added to in", r.uses.Adds...)
	}
}

// contents goes on from a holder's size to say what it is.
func contents(h *retention.Holder) string {
	switch {
	case h.Entries > 1 && h.Type != "":
		return fmt.Sprintf(", in %s entries of a %s", units.Count(h.Entries), h.Type)
	case h.Entries > 1:
		return fmt.Sprintf(", in %s entries", units.Count(h.Entries))
	}
	return ", in " + units.Plural(h.Objects, "object")
}

// waste points out the part of a holder that holds nothing.
func waste(h *retention.Holder) string {
	switch {
	case policy.Wasted(h.Pinned, h.Bytes):
		return units.Bytes(float64(h.Pinned)) + " of it is the rest of large blocks that small strings or slices point into."
	case policy.Wasted(h.Spare, h.Bytes):
		return units.Bytes(float64(h.Spare)) + " of it is spare capacity, beyond the slices' lengths."
	}
	return ""
}

func holderFix(h *retention.Holder) string {
	switch {
	case policy.Wasted(h.Pinned, h.Bytes):
		return pinnedFix
	case policy.Wasted(h.Spare, h.Bytes) && policy.Most(h.Spare, h.Bytes):
		return spareFix
	case strings.HasSuffix(h.Path, ".defer"):
		return deferFix
	case strings.HasPrefix(h.Path, "runtime.timers"):
		return timerFix
	case strings.HasPrefix(h.Path, "runtime.finalizers"):
		return finalizerFix
	case h.Shape == inspection.Context || h.Declared.Package == "context":
		return contextFix
	case h.Shape == inspection.Buffer:
		return "These values wait in a channel's buffer. Receive them faster, or make the buffer smaller."
	case h.Shape == inspection.Pool:
		return "Put back in the pool only values of a usual size, and drop the large ones."
	case h.Shape == "":
		return ""
	}
	return boundFix
}
