package check

import (
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/retention"
	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/format/inspection"
)

const (
	megabyte = 1 << 20
	inServer = "main.encode main.(*server).ServeHTTP net/http.serverHandler.ServeHTTP net/http.(*conn).serve"
	onlyAdds = `package main
var current *server
type server struct{ byID map[int][]byte }
func (s *server) put(id int, v []byte) { s.byID[id] = v }
`
)

// grownMap is two inspections, between which main.current.byID gained 50 MB that were allocated at a stack.
func grownMap(t *testing.T, text, allocated string, change func(*inspection.Inspection)) *evidence.Evidence {
	inspected := func(entries int64) *inspection.Inspection {
		byID, bytes := inspection.Declaration{Package: "main", Type: "server", Field: "byID", Sibling: "shop/main.go"}, entries*megabyte
		in := &inspection.Inspection{Stacks: [][]int{nil}, Heap: inspection.Heap{
			Reachable: bytes,
			Tree: []inspection.Node{
				{Parent: -1, Step: inspection.Variable, Name: "main.current", Bytes: bytes, Declared: inspection.Declaration{Package: "main", Variable: "current", Sibling: byID.Sibling}},
				{Step: inspection.Field, Name: "byID", Bytes: bytes, Entries: entries, Declared: byID},
			},
			Holders: []inspection.Holder{{
				Path: "main.current.byID", Node: 1, Root: inspection.Variable, Declared: byID, Shape: inspection.Map,
				Bytes: bytes, Objects: entries, Entries: entries, Sites: []inspection.Site{{Bytes: bytes}},
			}},
		}}
		for i, frame := range calls(allocated) {
			in.Frames, in.Stacks[0] = append(in.Frames, inspection.Frame(frame)), append(in.Stacks[0], i)
		}
		if change != nil {
			change(in)
		}
		return in
	}
	saved, err := source.SavedFromFS(fstest.MapFS{"main.go": {Data: []byte(text)}}, "shop")
	if err != nil {
		t.Fatal(err)
	}
	return &evidence.Evidence{
		Source:  source.NewFinder(source.Options{Saved: saved}),
		Holders: &evidence.Holders{Heap: retention.Of(inspected(60), inspected(10)), Span: window},
	}
}

func TestGrowthIsAProblemOnlyWithProof(t *testing.T) {
	const evicts = onlyAdds + "func (s *server) evict(id int) { delete(s.byID, id) }"
	aged := func(age time.Duration) func(*evidence.Evidence) {
		return func(ev *evidence.Evidence) {
			ev.Holders.Holders[0].Bytes = 18_000 * megabyte // an hour's worth
			ev.Manifest.End = time.Now()
			ev.Manifest.Process.Started = ev.Manifest.End.Add(-age)
		}
	}
	limited := func(bytes int64) func(*evidence.Evidence) {
		return func(ev *evidence.Evidence) { ev.Manifest.Process.MemoryLimit = bytes }
	}
	for name, test := range map[string]struct {
		text, allocated string
		change          func(*evidence.Evidence)
		problem         bool
	}{
		"nothing removes":         {onlyAdds, inServer, nil, true},
		"a cache that is filling": {evicts, inServer, nil, false},
		"its owner is replaced":   {onlyAdds + "func rotate() { current = new(server) }", inServer, nil, false},
		"loading at start-up":     {onlyAdds, "main.encode main.load main.main runtime.main", nil, false},
		"no source":               {onlyAdds, inServer, func(ev *evidence.Evidence) { ev.Source = nil }, false},
		"a long watch":            {evicts, inServer, func(ev *evidence.Evidence) { ev.Holders.Span = time.Hour }, true},
		"most of an old life":     {evicts, inServer, aged(80 * time.Minute), true},
		"a little of an old life": {evicts, inServer, aged(48 * time.Hour), false},
		"a limit is near":         {evicts, inServer, limited(80 * megabyte), true},
		"a limit is far":          {evicts, inServer, limited(2000 * megabyte), false},
	} {
		ev := grownMap(t, test.text, test.allocated, nil)
		if test.change != nil {
			test.change(ev)
		}
		findings := Run(ev, defaults).Findings
		if len(findings) != 1 || findings[0].IsProblem() != test.problem || !strings.Contains(findings[0].Summary, "allocated in main.encode, kept by main.current.byID") ||
			strings.Contains(strings.Join(findings[0].Evidence, " "), "may be a cache") == test.problem {
			t.Errorf("%s: %+v", name, findings)
		}
	}
}

func TestALeakNamesItsDeclarationAndTheLineThatAdds(t *testing.T) {
	var places []string
	for _, related := range Run(grownMap(t, onlyAdds, inServer, nil), defaults).Findings[0].Related {
		places = append(places, related.Role+" "+place(related.Stack[0]))
	}
	if got := strings.Join(places, ", "); got != "kept by main.server.byID (main.go:3), added to in main.(*server).put (main.go:4)" {
		t.Error(got)
	}
}

func TestMemoryOfUnfinishedRequestsIsNoLeak(t *testing.T) {
	ev := grownMap(t, onlyAdds, inServer, func(in *inspection.Inspection) {
		in.Goroutines = []inspection.Goroutine{{}}
		in.Heap.Tree[0].Step, in.Heap.Tree[0].Name, in.Heap.Holders[0].Root = inspection.Function, "main.(*server).ServeHTTP", inspection.Function
	})
	findings := Run(ev, defaults).Findings
	if len(findings) != 1 || findings[0].IsProblem() || !strings.Contains(strings.Join(findings[0].Evidence, " "), "requests that have not finished") {
		t.Errorf("%+v", findings)
	}
}

func TestSmallStringsThatPinAreToBeCloned(t *testing.T) {
	ev := grownMap(t, onlyAdds, inServer, func(in *inspection.Inspection) { in.Heap.Holders[0].Pinned = in.Heap.Reachable - megabyte })
	if f := Run(ev, defaults).Findings[0]; f.Fix != pinnedFix || !strings.Contains(f.Evidence[1], "59 MB of it is the rest of large blocks") {
		t.Errorf("%+v", f)
	}
}
