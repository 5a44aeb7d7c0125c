package holders

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/gotype"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/naming"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/program"
	"github.com/lagwhy/lagwhy/internal/collect/inspect/snapshot"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

// Find fills in the heap of in. It also gives each of in's objects, which are at
// addresses, the path that leads to it. stackOf adds the stack of a bucket to in.
func Find(ctx context.Context, s *snapshot.Snapshot, in *inspection.Inspection, addresses []uint64, stackOf func(bucket int) int) error {
	w := &walker{
		Snapshot: s, ctx: ctx, unseen: slices.Clone(s.Pointers), claimed: snapshot.NewBits(s.Slots),
		root: new(node), nodes: map[childKey]*node{}, plans: map[*gotype.Type][]slot{},
		closures: map[uint64]*closure{}, guesses: map[guessKey]*target{}, partial: map[uint64]*piece{},
		samples: newSamples(s), watch: newWatch(in.Objects, addresses),
	}
	w.batch = snapshot.NewBatch(s, func(it item) uint64 { return it.address })
	w.readMapLayout()
	if w.walk(); ctx.Err() != nil {
		return ctx.Err()
	}
	in.Heap = w.summarise(stackOf)
	return nil
}

// walk takes the roots in the order that gives memory to its most lasting owner, by its best name.
func (w *walker) walk() {
	own := w.runtimeNode("runtime")
	records := w.claimRecords(own)

	w.scanGlobals(false)
	for _, g := range w.Goroutines {
		w.scanVariables(g)
		w.drain() // the first is the main goroutine, whose variables last as long as globals do
	}
	w.scanTimers()
	w.drain()

	if w.Program.Debug == nil {
		w.scanUnnamedGlobals()
	}
	w.finish()
	var doubtful []*snapshot.Goroutine
	for _, g := range w.Goroutines {
		if w.scanFrames(g, false) {
			doubtful = append(doubtful, g)
		}
		w.finish()
	}

	w.scanCallbacks()
	w.finish()
	for _, g := range doubtful {
		w.scanFrames(g, true)
		w.finish()
	}
	w.scanGlobals(true)
	w.drain()
	w.scanUnnamedGlobals()
	for _, address := range records {
		w.keepRest(w.Find(address), address, own)
	}
	for _, weak := range w.Weak {
		w.guess(weak.Handle, own)
	}
	for _, value := range w.Loose {
		if w.IsObject(value) {
			w.guess(value, own)
		}
	}
	w.finish()
}

func (w *walker) runtimeNode(name string) *node {
	return w.child(w.root, step{kind: inspection.Runtime, name: name})
}

// claimRecords gives the scheduler's records to n before any path runs into them, since they lead to everything.
func (w *walker) claimRecords(n *node) (claimed []uint64) {
	records := slices.Concat(w.Ended, w.Threads, w.Processors)
	for _, g := range w.Goroutines {
		records = append(append(records, g.Address), g.Sudogs...)
	}
	for _, address := range records {
		if span := w.Find(address); span != nil && w.claim(span, address, n) {
			claimed = append(claimed, address)
		}
	}
	return claimed
}

// scanGlobals scans the program's variables, or those of the runtime and sync. The main package's come first.
func (w *walker) scanGlobals(plumbing bool) {
	if w.Program.Debug == nil {
		return
	}
	for _, inMain := range []bool{true, false} {
		for _, global := range w.Program.Debug.Globals {
			address := global.Address + w.Bias
			if snapshot.IsPlumbing(global.Name) != plumbing || strings.HasPrefix(global.Name, "main.") != inMain || strings.Contains(global.Name, "..") {
				continue
			}
			span := w.Find(address)
			if span == nil && !w.watch.anyGlobal {
				continue
			}
			t := w.Program.Debug.TypeOf(global)
			declared := naming.Global(global.Name)
			w.nameIn(t, address, 1, func() naming.Place { return naming.Place{Path: global.Name, Declared: declared} })
			if span != nil && address%word == 0 && len(w.planOf(t)) > 0 {
				n := w.declare(w.root, step{kind: inspection.Variable, name: global.Name, typ: t}, declared)
				w.scan(w.viewAt(n, n, t, true), w.regionAt(span, address), 0)
			}
		}
	}
}

// scanUnnamedGlobals follows the pointers in globals that no variable has explained.
func (w *walker) scanUnnamedGlobals() {
	for i, span := range w.Globals {
		end := span.Bit(span.Base + span.Size)
		for bit := w.unseen.Next(span.FirstWord, end); bit < end; bit = w.unseen.Next(bit+1, end) {
			if to := w.Find(span.Word(bit)); to == nil || !w.unclaimed(to, span.Word(bit)) {
				continue
			}
			offset := (bit - span.FirstWord) * word
			name := fmt.Sprintf("%s+%#x", []string{"data", "bss"}[i%2], offset)
			if i >= 2 || len(w.root.children) > maxNodes/4 {
				name = "other globals"
			}
			w.scanUnknown(span, span.Base+offset, 1, w.child(w.root, step{kind: inspection.Unnamed, name: name}))
		}
	}
}

func (w *walker) functionNode(function stack.Frame) *node {
	if n := w.nodes[childKey{w.root, inspection.Function, function.Function}]; n != nil {
		return n
	}
	return w.declare(w.root, step{kind: inspection.Function, name: function.Function}, naming.Local(function, "", function.Line))
}

// scanVariables scans a goroutine's live variables, and its deferred calls.
func (w *walker) scanVariables(g *snapshot.Goroutine) {
	// Outer frames first, since they pass what they own to inner ones.
	const maxFrames = 10_000 // the pointers of any others go without names
	w.frames = w.frames[:0]
	for frame := range w.Frames(g) {
		if w.frames = append(w.frames, frame); len(w.frames) == maxFrames {
			break
		}
	}
	for _, frame := range slices.Backward(w.frames) {
		w.scanFrameVariables(g, frame)
	}

	for d := range w.Defers(g) {
		site, span := w.SiteAt(d.PC), w.Find(d.Address)
		if site == nil || span.Data == nil || span.ObjectSize == 0 {
			continue
		}
		n := w.child(w.functionNode(site.Declared), step{kind: inspection.Local, name: "defer", typ: funcType})
		n.shape = inspection.Chain
		w.claim(span, d.Address, n)
		w.scan(w.viewAt(n, n, funcType, false), w.regionAt(span, d.Address), d.FuncAt-d.Address)
	}
}

var funcType = &gotype.Type{Name: "func()", Kind: gotype.Func, Size: word}

func (w *walker) scanFrameVariables(g *snapshot.Goroutine, frame snapshot.Frame) {
	for _, local := range w.Variables(frame.Site) {
		if len(w.planOf(local.Type)) == 0 {
			continue
		}
		if r, live := w.assemble(g, frame, local); live {
			call := frame.CallOf(local).Frame
			function := stack.Frame{Function: call.Function, File: call.File}
			if local.Depth == 0 {
				function = frame.Declared
			}
			n := w.declare(w.functionNode(function), step{kind: inspection.Local, name: local.Name, typ: local.Type}, naming.Local(call, local.Name, local.Line))
			w.scan(w.viewAt(n, n, local.Type, true), r, 0)
		}
	}
}

// assemble takes a variable out of its frame, and reports whether it has any live pointer.
func (w *walker) assemble(g *snapshot.Goroutine, frame snapshot.Frame, local program.Local) (r region, live bool) {
	size := min(local.Type.Size, g.High-g.SP) &^ (word - 1)
	if start := frame.AddressOf(local, 0); len(local.Pieces) == 1 && local.Pieces[0].Size == local.Type.Size {
		if start < g.SP || start > g.High-size || start%word != 0 {
			return region{}, false
		}
		r = w.regionAt(g.Stack, start)
		return r, w.unseen.Next(r.bit, r.bit+size/word) < r.bit+size/word
	}
	r = region{data: make([]byte, size), unseen: snapshot.NewBits(size / word)}
	for offset := uint64(0); offset < size; offset += word {
		value := uint64(unknownLength)
		if address := frame.AddressOf(local, offset); g.SP <= address && address < g.High && address%word == 0 {
			// The stack keeps its bit, in case the type has no use for this pointer.
			if value = g.Stack.Word(g.Stack.Bit(address)); w.unseen.Has(g.Stack.Bit(address)) {
				r.unseen.Add(offset / word)
				live = true
			}
		}
		le.PutUint64(r.data[offset:], value)
	}
	return r, live
}

// scanFrames follows the live pointers that no variable has explained. Those of
// the runtime's frames go by the function that called them. With doubtful it also
// follows words that only may be pointers, and without it reports whether there are any.
func (w *walker) scanFrames(g *snapshot.Goroutine, doubtful bool) (hasDoubtful bool) {
	if g.Stack == nil {
		return false
	}
	start, values := g.SP, []uint64{g.Context}
	if doubtful {
		values = g.Loose
	}
	keep := func(end uint64, owner func() *node) {
		for _, value := range values {
			if w.IsObject(value) && w.unclaimed(w.Find(value), value) {
				w.guess(value, owner())
			}
		}
		last := g.Stack.Bit(end)
		for bit := w.unseen.Next(g.Stack.Bit(start), last); bit < last; bit = w.unseen.Next(bit+1, last) {
			if to := w.Find(g.Stack.Word(bit)); to != nil && w.unclaimed(to, g.Stack.Word(bit)) {
				w.scanUnknown(g.Stack, g.Stack.Base+(bit-g.Stack.FirstWord)*word, 1, owner())
			}
		}
		start, values = max(start, end), nil
	}
	for frame := range w.Frames(g) {
		if end := min(frame.End(), g.High); frame.Doubtful() && !doubtful && !frame.Func.Outermost() {
			start, hasDoubtful = end, true
		} else if !frame.Plumbing {
			keep(end, func() *node { return w.functionNode(frame.Owner()) })
		}
	}
	if doubtful || !g.Broken {
		keep(g.High, func() *node { return w.runtimeNode("runtime") })
	}
	return hasDoubtful || g.Broken || len(g.Loose) > 0
}

func (w *walker) scanTimers() {
	timers, ok := w.Struct("runtime.p").Field("timers")
	if !ok {
		return
	}
	// As if it were a library's container, so that the slice of Go 1.22 adds no step either.
	t := &gotype.Type{Name: "runtime.timers", Kind: gotype.Struct, Size: timers.Offset + timers.Type.Size, Fields: []gotype.Field{timers}}
	n := w.runtimeNode("runtime.timers")
	for _, p := range w.Processors {
		if span := w.Find(p); span != nil && span.Data != nil {
			w.scan(w.viewAt(n, n, t, false), w.regionAt(span, p), 0)
		}
	}
}

// scanCallbacks follows finalizers and cleanups, by function. An object that has
// a finalizer counts there if nothing else keeps it, since it lives until that has run.
func (w *walker) scanCallbacks() {
	for _, callback := range w.Callbacks {
		n := w.runtimeNode("runtime.finalizers")
		w.guess(callback.Func, n)
		if c := w.closureAt(w.Word(callback.Func)); c != nil {
			n = w.closureNode(n, c)
		}
		span := w.Find(callback.Argument)
		if span == nil || !w.unclaimed(span, callback.Argument) {
			continue
		}
		if t := w.Types.At(callback.Type); t != nil && t.Kind == gotype.Pointer {
			to := w.guessed(n, callback.Type, func() target {
				return w.targetAt(w.child(n, step{kind: inspection.Dynamic, name: t.Short(), typ: t}), t.Elem, false)
			})
			to.view.owner.count++
			w.reach(span, one(callback.Argument), to)
		} else {
			w.guess(callback.Argument, n)
		}
		w.drain()
	}
}
