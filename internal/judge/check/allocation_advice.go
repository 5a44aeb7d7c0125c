package check

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A remedy says what a line does wrong, to follow its function's name, and how to mend it.
type remedy struct{ does, fix string }

// A habit is a way of making garbage. A heap profile hides the runtime's frames, so
// the habit is told from the library call, the CPU samples on the line, or its text.
type habit struct {
	calls  *regexp.Regexp
	traits known.Traits
	line   *regexp.Regexp
	remedy
}

// The first habit that matches is taken. Compiling waits for the first use.
var habits = sync.OnceValue(func() []habit {
	re := regexp.MustCompile
	return []habit{
		{re(`^(strings|bytes)\.To(Lower|Upper)$`), 0, nil, remedy{"copies text to change its case",
			"If it is the same text each time, convert it once, outside the loop or when it is stored. Or compare with strings.EqualFold."}},
		{re(`^(strings|bytes)\.(Split|Fields)`), 0, nil, remedy{"splits text into a new slice each time",
			"Walk the text with strings.Cut, SplitSeq or an index instead of building the parts."}},
		{re(`^(io\.ReadAll|os\.ReadFile)$`), 0, nil, remedy{"reads all of its input into a new buffer",
			"Stream it with io.Copy or a decoder, or read into a pooled buffer of the known length."}},
		{re(`^io\.(Copy|copyBuffer)`), 0, nil, remedy{"makes a new 32 kB buffer for each copy", "Use io.CopyBuffer with a pooled buffer."}},
		{re(`^encoding/(json|xml|gob)`), 0, nil, remedy{"makes garbage in encoding or decoding",
			"Use structs in place of maps and interfaces, leave out the fields that are not needed, and keep the encoded form of what does not change."}},
		{re(`^fmt\.`), 0, nil, remedy{"formats with fmt", "Append to a reused buffer with strconv, or format only when the text is needed."}},
		{re(`^(bytes\.\(\*Buffer\)|strings\.\(\*Builder\))`), 0, nil, remedy{"grows a new buffer step by step",
			"Call Grow with the expected size first, or keep the buffers in a sync.Pool."}},
		{nil, known.Concat, re(`\+=.*["\x60]|["\x60].*\+|\+ *["\x60]`), remedy{"builds a string by concatenation",
			"Use a strings.Builder, sized with Grow: each + or += copies all that came before."}},
		{nil, known.Conversion, re(`\bstring\(|\[\]byte\(|\[\]rune\(`), remedy{"copies between a string and a slice",
			"Keep the data in one form: the bytes and strings packages, and regexp, take either. Convert once, outside the loop."}},
		{nil, known.Boxing, nil, remedy{"boxes values into interfaces",
			"Pass the concrete type, or make the callee generic: each value put in an interface is copied to the heap."}},
		{nil, known.SliceGrowth, re(`\bappend\(`), remedy{"grows a slice step by step",
			"Make it with its final capacity, or reuse it with s = s[:0]."}},
		{nil, known.MapGrowth, re(`\] *(=|\+\+|\+=)`), remedy{"grows a map step by step", "Make it with its expected size, or reuse it with clear."}},
	}
})

var debugLog = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b([dD]ebug|[tT]race)(f|w|ln|Context)?\(|\.V\(\d\)\.`)
})

func (p *Pass) adviseOnGarbage(a *blame.Account) remedy {
	g := a.Garbage
	if p.keepsMost(g) {
		return remedy{"allocates " + units.Percent(g.Share) + " of the bytes, and most of that is kept", "Keep less of it. A pool would not help, since little is freed."}
	}
	call := g.Stack.LibraryCall()
	if g.Stack.Culprit() != g.Frame {
		call = stack.Frame{} // the cost is scattered below the culprit
	}
	if caller, _ := p.Program.Caller(g.Stack); debugLog().MatchString(p.Line(caller)) {
		return remedy{"allocates for a log call, even when its level is off",
			"Test the level before the call, or use a logger with typed fields: the arguments, and any child logger, are built before the level is looked at."}
	}
	onLine := a.Spot.Samples.Where(func(s stack.Stack) bool { return s.Culprit() == g.Frame }).Where(with(known.Malloc | known.MapGrowth))
	text := p.Line(g.Frame)
	for _, h := range habits() {
		byCall := h.calls != nil && h.calls.MatchString(call.Function)
		bySamples := policy.Most(onLine.Where(with(h.traits)).Total(), onLine.Total())
		byText := h.line != nil && h.line.MatchString(text) && call.Function == "" && !strings.Contains(text, "make(")
		if byCall || bySamples || byText {
			return h.remedy
		}
	}
	if mean := policy.Ratio(g.Weight, g.Objects); mean >= policy.LargeObject {
		// The mean is lowered by the function's small objects.
		heaviest := func(s stack.Stack) bool { return slices.Equal(s, g.Stack) }
		size := max(policy.Ratio(p.Heap.Bytes.Where(heaviest).Total(), p.Heap.Objects.Where(heaviest).Total()), mean)
		return remedy{"allocates buffers of " + units.Bytes(size) + " and drops them", "Keep the buffers in a sync.Pool, or stream the data through a small one."}
	}
	does := "makes " + units.Percent(g.Share) + " of the garbage"
	if objects := policy.Ratio(g.Objects, p.Heap.Objects.Total()); !policy.Most(g.Share, objects) {
		does = "allocates " + units.Percent(objects) + " of the objects"
	}
	return remedy{does, "Reuse what it allocates, in a sync.Pool or in memory that the caller owns, or keep the values off the heap."}
}
