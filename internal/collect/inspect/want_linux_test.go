package inspect

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/dump"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// allModes sets up all that wantAll checks.
var allModes = []string{"hang", "idle", "keep"}

// wantAll checks what a capture of the target says, through the readers that a report uses.
func wantAll(t *testing.T, r *Result) {
	t.Helper()
	c := r.Capture()
	defer c.Close()
	in := readPart(t, c, capture.Inspection, inspection.Read)
	wantTotals(t, &in.Heap)
	wantStacks(t, in)
	wantEndless(t, in)
	wantWaits(t, in)
	if in.Stripped {
		wantUnnamedHolders(t, in)
	} else {
		wantHolders(t, in)
		wantNames(t, in)
	}
	wantDump(t, in, readPart(t, c, capture.Dump, dump.Read))
	wantHeapProfile(t, readPart(t, c, capture.Heap, profile.Read))
	for _, part := range c.Parts {
		if data, _ := io.ReadAll(part.Open()); bytes.Contains(data, []byte("hunter2")) {
			t.Errorf("%s has the program's data", part.Name)
		}
	}
}

func readPart[T any](t *testing.T, c *capture.Capture, kind capture.Kind, read func(io.Reader) (T, error)) T {
	t.Helper()
	if len(c.Of(kind)) != 1 {
		t.Fatalf("the capture has %d parts of kind %s", len(c.Of(kind)), kind)
	}
	value, err := read(c.Of(kind)[0].Open())
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// kept is what each of the target's holders keeps, in count blocks.
const kept, count = 2 << 20, 512

func near(got, want int64, share float64) bool {
	return math.Abs(float64(got-want)) <= share*float64(want)
}

func wantTotals(t *testing.T, h *inspection.Heap) {
	t.Helper()
	listed, roots := h.Scattered, int64(0)
	for _, holder := range h.Holders {
		listed += holder.Bytes
	}
	below := make([]int64, len(h.Tree))
	for i, node := range slices.Backward(h.Tree) {
		if below[i] > node.Bytes {
			t.Errorf("%s has %d bytes, and its children %d", h.Path(i), node.Bytes, below[i])
		}
		if node.Parent >= 0 {
			below[node.Parent] += node.Bytes
		} else {
			roots += node.Bytes
		}
	}
	if listed != h.Reachable || roots != h.Reachable || h.Reachable > h.Allocated || !near(h.Reachable, h.Live, 0.01) || h.Live-h.Remainder != h.Reachable {
		t.Errorf("holders have %d and the tree %d, of %d reachable, %d live and %d allocated", listed, roots, h.Reachable, h.Live, h.Allocated)
	}
}

func holderAt(t *testing.T, in *inspection.Inspection, path string) inspection.Holder {
	t.Helper()
	var all strings.Builder
	for _, holder := range in.Heap.Holders {
		if holder.Path == path && in.Heap.Path(holder.Node) == path {
			if !near(holder.Bytes, kept, 0.1) {
				t.Errorf("%s keeps %d bytes, want %d", path, holder.Bytes, kept)
			}
			return holder
		}
		fmt.Fprintln(&all, holder.Bytes, holder.Path)
	}
	t.Fatalf("%s is not among the holders:\n%s", path, &all)
	return inspection.Holder{}
}

func wantHolders(t *testing.T, in *inspection.Inspection) {
	t.Helper()
	for path, shape := range map[string]inspection.Shape{
		"main.server.sessions.byID":                 inspection.Map,
		"main.server.shards[].items":                inspection.Map,
		"main.byName":                               inspection.Map,
		"main.server.backend.(*main.archive).pages": inspection.Slice,
		"main.server.current.pages":                 inspection.Slice,
		"main.server.history.slots":                 inspection.Slice,
		"main.tickets[].catalog.pages":              inspection.Slice,
		"main.batches":                              inspection.Slice,
		"main.boxed":                                inspection.Slice,
		"main.callbacks":                            inspection.Slice,
		"main.titles":                               inspection.Slice,
		"main.holdInFrame.pending":                  inspection.Slice,
		"main.(*janitor).run.j.swept":               inspection.Map,
		"main.server.queue":                         inspection.Buffer,
		"main.server.index":                         inspection.SyncMap,
		"main.buffers":                              inspection.Pool,
		"main.server.recent":                        inspection.List,
		"main.lineage":                              inspection.Context,
		"main.chain":                                inspection.Chain,
		"main.root":                                 inspection.Chain,
		"main.holdInDefers.defer":                   inspection.Chain,
	} {
		if h := holderAt(t, in, path); h.Shape != shape || !near(h.Entries, count, 0.01) || h.Objects < count {
			t.Errorf("%s is a %s of %d entries in %d objects, want a %s of %d", path, h.Shape, h.Entries, h.Objects, shape, count)
		}
	}
	for _, path := range []string{"main.plain", "main.arena", "main.opaque"} {
		holderAt(t, in, path)
	}
	wantHoldersWithoutVariables(t, in)

	if h := holderAt(t, in, "main.titles"); !near(h.Pinned, kept, 0.01) {
		t.Errorf("short strings pin %d bytes", h.Pinned)
	}
	if h := holderAt(t, in, "main.roomy"); !near(h.Spare, kept, 0.01) || h.Pinned != 0 {
		t.Errorf("a short slice has %d bytes spare, and pins %d", h.Spare, h.Pinned)
	}
	byID := holderAt(t, in, "main.server.sessions.byID")
	if byID.Type != "map[int]*main.session" || byID.Spare+byID.Pinned != 0 || byID.Root != inspection.Variable ||
		len(byID.Sites) == 0 || in.Stack(byID.Sites[0].Stack)[0].Function != "main.newSession" {
		t.Errorf("the sessions are %+v", byID)
	}
	for path, want := range map[string]inspection.Declaration{
		"main.server.sessions.byID": {Package: "main", Type: "store", Field: "byID"},
		"main.server.history.slots": {Package: "main", Type: "ring", Field: "slots"},
		"main.batches":              {Package: "main", Variable: "batches"},
		"main.holdInFrame.pending":  {Package: "main", Function: "main.holdInFrame", Variable: "pending", Line: lineOf(t, "keep.go", "declares pending")},
	} {
		wantDeclared(t, holderAt(t, in, path).Declared, want)
	}
}

func wantHoldersWithoutVariables(t *testing.T, in *inspection.Inspection) {
	t.Helper()
	holderAt(t, in, "main.holdOnStack.(map[int][]uint8)")
	holderAt(t, in, "main.holdInDefers.defer")
	holderAt(t, in, "runtime.timers.(main.expire.func1)")
	holderAt(t, in, "runtime.finalizers.(main.finalized.func1)")
}

func wantUnnamedHolders(t *testing.T, in *inspection.Inspection) {
	t.Helper()
	wantHoldersWithoutVariables(t, in)
	wantDeclared(t, holderAt(t, in, "main.(*janitor).run.receiver.swept").Declared, inspection.Declaration{Package: "main", Type: "janitor", Field: "swept"})
	i := slices.IndexFunc(in.Heap.Holders, func(h inspection.Holder) bool { return h.Type == "map[int]*main.session" })
	if i < 0 {
		t.Fatal("the map of sessions is not among the holders")
	}
	if h := holderAt(t, in, in.Heap.Holders[i].Path); h.Root != inspection.Unnamed || len(h.Sites) == 0 || in.Stack(h.Sites[0].Stack)[0].Function != "main.newSession" {
		t.Errorf("the sessions are %+v", h)
	}
}

func wantDeclared(t *testing.T, got, want inspection.Declaration) {
	t.Helper()
	if _, err := os.Stat(filepath.Join("testdata/target", filepath.Base(got.File+got.Sibling))); err != nil || got.File+got.Sibling == "" {
		t.Errorf("%+v has no file of the target's", got)
	}
	if got.File, got.Sibling = "", ""; got != want {
		t.Errorf("declared as %+v, want %+v", got, want)
	}
}

func lineOf(t *testing.T, file, comment string) int {
	text, err := os.ReadFile(filepath.Join("testdata/target", file))
	before, _, found := strings.Cut(string(text), "// "+comment)
	if !found {
		t.Fatalf("%s has no comment %q: %v", file, comment, err)
	}
	return strings.Count(before, "\n") + 1
}

func goroutinesIn(t *testing.T, in *inspection.Inspection, function string) (found []inspection.Goroutine) {
	t.Helper()
	for _, g := range in.Goroutines {
		if in.Stack(g.Stack).Has(function) {
			found = append(found, g)
		}
	}
	if found == nil {
		t.Fatalf("no goroutine is in %s", function)
	}
	return found
}

func wantStacks(t *testing.T, in *inspection.Inspection) {
	t.Helper()
	g := goroutinesIn(t, in, "main.endlessReceive")[0]
	frames := in.Stack(g.Stack)
	frames = frames[max(frames.Index("main.inlined"), 0):]
	if len(frames) != 2 || frames[0].Line != lineOf(t, "hang.go", "blocks inlined") || frames[1].Function != "main.endlessReceive" ||
		g.Reason != "chan receive" || g.Creator.Function != "main.hang" || g.Parent != 1 || g.System {
		t.Errorf("%+v is at %v", g, frames)
	}
	// It was there before a collection, which a core may have no later time than.
	if g.Waited <= 0 && !in.Core {
		t.Errorf("goroutine %d has waited %v", g.ID, g.Waited)
	}
	deep := goroutinesIn(t, in, "main.recurse")[0]
	if frames := in.Stack(deep.Stack); len(frames) != inspection.Innermost+inspection.Outermost || len(frames)+deep.Elided-frames.Index("main.recurse") != 501 {
		t.Errorf("a stack of 501 calls has %d frames, and %d elided", len(frames), deep.Elided)
	}
	for _, g := range in.Goroutines {
		if g.Broken || in.Stack(g.Stack).Has("runtime.bgsweep") && !g.System {
			t.Errorf("%+v is at %v", g, in.Stack(g.Stack))
		}
	}
	goroutinesIn(t, in, "main.main")
}

// wantEndless checks that just those waits are proved endless whose functions say that they are.
func wantEndless(t *testing.T, in *inspection.Inspection) {
	t.Helper()
	for _, g := range in.Goroutines {
		frames := in.Stack(g.Stack)
		if want := slices.ContainsFunc(frames, func(f stack.Frame) bool { return strings.HasPrefix(f.Function, "main.endless") }); g.Endless != want {
			t.Errorf("endless is %v (%s) for %+v at %v", g.Endless, in.Unproved, g, frames)
		}
	}
}

func wantWaits(t *testing.T, in *inspection.Inspection) {
	t.Helper()
	table := inspection.Object{Kind: inspection.RWMutex, Readers: 2, WriterWaiting: true}
	for function, want := range map[string]struct {
		inspection.Op
		inspection.Object
	}{
		"main.endlessSend":         {inspection.Send, inspection.Object{Kind: inspection.Channel, Type: "chan int", Length: 2, Capacity: 2}},
		"main.endlessWaitGroup":    {inspection.Await, inspection.Object{Kind: inspection.WaitGroup, Counter: 3}},
		"main.endlessCond":         {inspection.Await, inspection.Object{Kind: inspection.Cond}},
		"main.endlessTransfer":     {inspection.Lock, inspection.Object{Kind: inspection.Mutex, Locked: true}},
		"main.stuckOnGlobal":       {inspection.Lock, inspection.Object{Kind: inspection.Mutex, Locked: true, Global: true}},
		"main.endlessWriter":       {inspection.Lock, table},
		"main.endlessSecondWriter": {inspection.Lock, table},
		"main.endlessReader":       {inspection.ReadLock, table},
	} {
		waits := goroutinesIn(t, in, function)[0].Waits
		if len(waits) != 1 {
			t.Fatalf("%s has the waits %v", function, waits)
		}
		got := in.Objects[waits[0].Object]
		if got.Path, got.Declared = "", (inspection.Declaration{}); got != want.Object || waits[0].Op != want.Op {
			t.Errorf("%s waits to %s on %+v, want %+v", function, waits[0].Op, got, want)
		}
	}
	objectOf := func(function string) int { return goroutinesIn(t, in, function)[0].Waits[0].Object }
	if writer := objectOf("main.endlessWriter"); writer != objectOf("main.endlessReader") || writer != objectOf("main.endlessSecondWriter") {
		t.Error("one RWMutex has several identities")
	}
	cases := map[string]inspection.Op{}
	for _, wait := range goroutinesIn(t, in, "main.endlessSelect")[0].Waits {
		cases[in.Objects[wait.Object].Type] = wait.Op
	}
	if diff := cmp.Diff(map[string]inspection.Op{"chan int": inspection.Receive, "chan string": inspection.Send}, cases); diff != "" {
		t.Error(diff)
	}
}

func wantNames(t *testing.T, in *inspection.Inspection) {
	t.Helper()
	for function, want := range map[string]struct {
		path     string
		declared inspection.Declaration
	}{
		"main.endlessSend":      {"main.endlessSend.p.results", inspection.Declaration{Package: "main", Type: "pipeline", Field: "results"}},
		"main.endlessWaitGroup": {"main.endlessWaitGroup.b.pending", inspection.Declaration{Package: "main", Type: "batch", Field: "pending"}},
		"main.endlessCond":      {"main.endlessCond.m.arrived", inspection.Declaration{Package: "main", Type: "mailbox", Field: "arrived"}},
		"main.endlessReader":    {".t.mu", inspection.Declaration{Package: "main", Type: "table", Field: "mu"}},
		"main.stuckOnGlobal":    {"main.registry.mu", inspection.Declaration{Package: "main", Variable: "registry", Field: "mu"}},
	} {
		object := in.Objects[goroutinesIn(t, in, function)[0].Waits[0].Object]
		if wantDeclared(t, object.Declared, want.declared); !strings.HasSuffix(object.Path, want.path) {
			t.Errorf("%s waits for %s, want %s", function, object.Path, want.path)
		}
	}
	// Each transfer waits for the lock that the other calls from.mu.
	transfers := goroutinesIn(t, in, "main.endlessTransfer")
	for i, g := range transfers {
		frame := in.Stack(g.Stack).Index("main.endlessTransfer")
		want := []inspection.Mention{{Object: transfers[1-i].Waits[0].Object, Frame: frame, Expression: "from.mu"}, {Object: g.Waits[0].Object, Frame: frame, Expression: "to.mu"}}
		if diff := cmp.Diff(want, g.Mentions); diff != "" {
			t.Error(diff)
		}
	}
}

func wantDump(t *testing.T, in *inspection.Inspection, file *dump.File) {
	t.Helper()
	var shown, leaked int
	for _, g := range in.Goroutines {
		if !g.System {
			shown++
		}
		if g.Endless {
			leaked++
		}
	}
	if len(file.Dumps) != 1 || file.Dumps[0].Count() != shown || file.Dumps[0].CutOff || file.Warnings != nil {
		t.Fatalf("the dump of %d goroutines reads as %+v", shown, file)
	}
	for _, group := range file.Dumps[0].Groups {
		if group.Leaked {
			leaked -= group.Count
		}
		if group.Stack.Has("main.endlessReceive") && (group.Stack[0].Function != "main.inlined" || group.CreatedBy.Function != "main.hang") {
			t.Errorf("the dump has %+v", group)
		}
	}
	if leaked != 0 {
		t.Errorf("the dump lacks %d endless waits", leaked)
	}
}

func wantHeapProfile(t *testing.T, p *profile.Profile) {
	t.Helper()
	var inUse int64
	for _, sample := range p.Samples {
		if frames := p.Stack(sample); frames[0].Function == "main.block" && frames.Has("main.keep") {
			inUse += sample.Values[p.Column("inuse_space")]
		}
	}
	// Eighteen holders' blocks come from there, in about 2,000 samples: the margin is ten standard deviations.
	if !near(inUse, 18*kept, 0.25) {
		t.Errorf("the profile has %d bytes of blocks in use, want %d", inUse, 18*kept)
	}
}
