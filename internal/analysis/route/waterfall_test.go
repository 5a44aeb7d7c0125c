package route

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A sketch builds causes and requests. Times are in nanoseconds.
type sketch struct{ causes []*critpath.Cause }

func sketchStack(functions string) (s stack.Stack) {
	for function := range strings.FieldsSeq(functions) {
		s = append(s, stack.Frame{Function: function})
	}
	return s
}

func (k *sketch) cause(c critpath.Cause, at, via string) *critpath.Cause {
	c.ID, c.At, c.Via = len(k.causes), sketchStack(at), sketchStack(via)
	if c.Site = c.At; at == "" {
		c.Site = c.Via
	}
	c.Traits = known.Of(c.At)
	k.causes = append(k.causes, &c)
	return &c
}

func (k *sketch) steps() *Steps { return NewSteps(k.causes, stack.Program{}) }

func spendOn(r *critpath.Request, goroutine uint64, c *critpath.Cause, d time.Duration) {
	r.Path = append(r.Path, critpath.Segment{Start: r.End(), Duration: d, Cause: c, Goroutine: goroutine, Count: 1})
	r.Latency += d
}

func describeLanes(lanes []*Lane) (lines []string) {
	for _, lane := range lanes {
		lines = append(lines, fmt.Sprintf("%s %s %d lives %d critical %d", []string{"own", "helper", "shared", "aside"}[lane.Role], lane.Function, lane.Goroutines, lane.Lives, lane.Critical))
		for _, row := range lane.Rows {
			lines = append(lines, fmt.Sprintf("  %s %s %g× %d %d", row.Kind, row.At.Function, row.Count, row.Time, row.Spans))
		}
	}
	return lines
}

func TestAWaterfallCrossesGoroutines(t *testing.T) {
	const join = "sync.(*WaitGroup).Wait main.serve"
	var k sketch
	r := &critpath.Request{Goroutine: 1, Start: 1000, Branches: []critpath.Branch{{Goroutine: 2, At: sketchStack("main.prices"), Start: 1010, End: 1030}, {Goroutine: 3, At: sketchStack("main.stock"), Start: 1010, End: 1075}}}
	running := k.cause(critpath.Cause{}, "", "")
	spendOn(r, 1, running, 10)
	spendOn(r, 3, k.cause(critpath.Cause{}, "", join), 5)
	spendOn(r, 3, k.cause(critpath.Cause{Activity: critpath.Timer}, "time.Sleep main.stock main.serve.func2", join), 60)
	spendOn(r, 9, k.cause(critpath.Cause{Activity: critpath.Timer, Shared: true}, "time.Sleep main.flush", "main.save main.serve"), 20)
	spendOn(r, 1, running, 5)
	want := []string{
		"own  [1] lives [{0 100 100}] critical [{0 10 10} {95 5 5}]",
		"  running  0× 15 [{0 10 10} {95 5 5}]",
		"helper main.serve.func2 [3] lives [{10 65 65}] critical [{10 65 65}]",
		"  timer main.stock 1× 60 [{15 60 60}]",
		"  running  0× 5 [{10 5 5}]",
		"shared main.flush [9] lives [] critical [{75 20 20}]",
		"  timer main.flush 1× 20 [{75 20 20}]",
		"aside main.prices [2] lives [{10 20 20}] critical []",
	}
	if diff := cmp.Diff(want, describeLanes(k.steps().Waterfall(r))); diff != "" {
		t.Error(diff)
	}
}

func TestRepeatedCallsAreOneRowEvenWhereTheirOrderIsLost(t *testing.T) {
	var k sketch
	r := &critpath.Request{Goroutine: 1}
	running, query := k.cause(critpath.Cause{}, "", ""), k.cause(critpath.Cause{Activity: critpath.Network, Reply: true}, "net.(*netFD).Read main.name main.list", "")
	for range 5 {
		spendOn(r, 1, running, 1)
		spendOn(r, 1, query, 9)
	}
	r.Path = new(critpath.Folder).Fold(r.Path, 8, []time.Duration{10})
	want := []string{
		"own  [1] lives [{0 50 50}] critical [{0 10 10} {10 30 30} {40 10 10}]",
		"  call main.name 5× 45 [{1 9 9} {10 30 27} {41 9 9}]",
		"  running  0× 5 [{0 1 1} {10 30 3} {40 1 1}]",
	}
	if diff := cmp.Diff(want, describeLanes(k.steps().Waterfall(r))); diff != "" {
		t.Error(diff)
	}
}

func TestCostsTellHoldersApartAndNameTheWorstRequest(t *testing.T) {
	var k sketch
	behind := func(holder string) *critpath.Cause {
		return k.cause(critpath.Cause{Activity: critpath.Lock, Blocker: critpath.Holder, By: sketchStack(holder)}, "sync.(*Mutex).Lock main.take", "")
	}
	sweep, peer := behind("main.sweep"), behind("main.take")
	often, once := &critpath.Request{Weight: 3}, &critpath.Request{Weight: 1}
	spendOn(often, 1, peer, 4)
	spendOn(often, 1, peer, 4)
	spendOn(once, 2, peer, 4)
	spendOn(once, 2, sweep, 100)
	costs := k.steps().Costs(critpath.Sample{often, once})
	if len(costs) != 2 || costs[0].Cause != sweep || costs[0].Mean != 25 || costs[0].Worst != once || costs[1].Cause != peer || costs[1].Mean != 7 || costs[1].Worst != often {
		t.Errorf("got %+v", costs)
	}
}
