package traced

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// A step is a piece of the path that a generated program is known to have.
type step struct {
	activity critpath.Activity
	took     time.Duration
	call     bool
}

// A simulator runs a random program, one goroutine after another, and sorts their events by time afterwards.
type simulator struct {
	*script
	t *rapid.T
}

// An actor is a goroutine, and the frames that are outside whatever it does.
type actor struct {
	slot  exectrace.Slot
	under string
}

func (s simulator) pass(activity critpath.Activity) step {
	took := time.Duration(rapid.IntRange(1, 150).Draw(s.t, "µs")) * time.Microsecond
	s.now += int64(took)
	return step{activity: activity, took: took}
}

// resume wakes g, which then waits a little for a processor.
func (s simulator) resume(g, by exectrace.Slot, at string) step {
	s.ready(g, by, at)
	waited := s.pass(critpath.Processor)
	s.add(exectrace.Event{Kind: exectrace.GoStart, G: g})
	return waited
}

func (s simulator) call(g actor) []step {
	const socket = " net.(*netFD).Use main.query "
	var path []step
	for _, call := range []string{"syscall.write internal/poll.(*FD).Write", "syscall.read internal/poll.(*FD).Read"} {
		s.add(exectrace.Event{Kind: exectrace.SyscallBegin, G: g.slot, Stack: s.stack(call + socket + g.under)})
		path = append(path, s.pass(critpath.Syscall))
		s.add(exectrace.Event{Kind: exectrace.SyscallEnd, G: g.slot, State: exectrace.Running})
	}
	path[1].call = true
	s.block(g.slot, "network", "internal/poll.(*FD).Read"+socket+g.under)
	return append(path, s.pass(critpath.Network), s.resume(g.slot, 0, ""))
}

// run makes g do a few things, and returns its path.
func (s simulator) run(g actor, depth int) (path []step) {
	kinds := []string{"compute", "sleep", "call", "lock", "loop", "fan-out", "relay", "hand-off"}
	if depth == 0 {
		kinds = kinds[:5]
	}
	for range rapid.IntRange(1, 3).Draw(s.t, "steps") {
		switch kind := rapid.SampledFrom(kinds).Draw(s.t, "step"); kind {
		case "compute":
			path = append(path, s.pass(critpath.Running))
		case "sleep":
			s.block(g.slot, "sleep", "time.Sleep "+g.under)
			path = append(path, s.pass(critpath.Timer), s.resume(g.slot, 0, ""))
		case "call":
			path = append(path, s.call(g)...)
		case "loop":
			for range rapid.SampledFrom([]int{2, 5, 60}).Draw(s.t, "calls") {
				path = append(path, s.call(g)...)
			}
		case "lock":
			holder := s.spawn(0, "", "main.hold")
			s.block(g.slot, "sync", "sync.(*Mutex).Lock "+g.under)
			path = append(path, s.pass(critpath.Lock), s.resume(g.slot, holder, "sync.(*Mutex).Unlock main.hold"))
		default:
			path = append(path, s.delegate(g, kind, depth-1)...)
		}
	}
	return path
}

// delegate makes g wait for other goroutines, after working beside them for a moment.
func (s simulator) delegate(g actor, how string, depth int) []step {
	began := s.now
	var last actor
	var lastPath []step
	var lastEnd int64
	branches := 1
	if how == "fan-out" {
		branches = rapid.IntRange(2, 3).Draw(s.t, "branches")
	}
	for range branches {
		s.now = began
		other := actor{under: fmt.Sprintf("main.worker%d", s.slots)}
		if how == "relay" {
			s.now = 0
			other.slot = s.spawn(0, "", other.under)
			s.block(other.slot, "chan receive", "runtime.chanrecv1 "+other.under)
			s.now = began
			s.wake(other.slot, g.slot, "runtime.chansend1 "+g.under)
		} else {
			other.slot = s.spawn(g.slot, g.under, other.under)
		}
		path := append([]step{s.pass(critpath.Running)}, s.run(other, depth)...)
		if how == "hand-off" {
			next := actor{s.spawn(other.slot, other.under, "main.finish"), "main.finish"}
			s.add(exectrace.Event{Kind: exectrace.GoDestroy, G: other.slot})
			other, path = next, append(path, s.run(next, depth)...)
		}
		if s.now > lastEnd {
			last, lastPath, lastEnd = other, path, s.now
		}
	}
	beside := time.Duration(rapid.Int64Range(0, lastEnd-began-1).Draw(s.t, "ns beside"))
	s.now = began + int64(beside)
	s.block(g.slot, "chan receive", "runtime.chanrecv1 main.await "+g.under)
	s.now = lastEnd
	return append(append([]step{{activity: critpath.Running, took: beside}}, after(lastPath, beside)...), s.resume(g.slot, last.slot, "runtime.chansend1 "+last.under))
}

// after returns path without its first while.
func after(path []step, while time.Duration) []step {
	for while >= path[0].took {
		while, path = while-path[0].took, path[1:]
	}
	path = slices.Clone(path)
	path[0].took -= while
	return path
}

// merged joins neighbours of one activity, and counts the calls.
func merged(path []step) (joined []step, total critpath.Breakdown, calls int) {
	for _, s := range path {
		if total[s.activity] += s.took; s.call {
			calls++
		}
		if n := len(joined) - 1; n >= 0 && joined[n].activity == s.activity {
			joined[n].took += s.took
		} else if s.took > 0 {
			joined = append(joined, step{activity: s.activity, took: s.took})
		}
	}
	return joined, total, calls
}

func TestARandomProgramsPathIsTheKnownOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := simulator{newScript(), t}
		g := actor{s.at(1).request(), "main.serve" + handlerOf}
		want, wantTotal, wantCalls := merged(s.run(g, 3))
		s.reply(g.slot)
		slices.SortStableFunc(s.events, func(a, b exectrace.Event) int { return cmp.Compare(a.Time, b.Time) })
		summary, err := Analyze(t.Context(), s.script)
		if err != nil || len(summary.Requests) != 1 {
			t.Fatalf("%v, with %d requests", err, len(summary.Requests))
		}
		r := summary.Requests[0]
		expectWhole(t, r)
		var steps []step
		calls := 0
		for _, segment := range r.Path {
			if steps = append(steps, step{activity: segment.Cause.Activity, took: segment.Duration}); segment.Cause.Reply {
				calls += int(segment.Count)
			}
		}
		got, total, _ := merged(steps)
		if total != wantTotal || calls != wantCalls {
			t.Fatalf("got %v in %d calls, want %v in %d", total, calls, wantTotal, wantCalls)
		}
		// Folding gives up the order, and nothing else.
		if !slices.ContainsFunc(r.Path, func(s critpath.Segment) bool { return s.Folded() }) && !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func expectWhole(t interface{ Fatalf(string, ...any) }, r *critpath.Request) {
	at := r.Start
	for _, s := range r.Path {
		if s.Start != at || s.Duration < 0 {
			t.Fatalf("a segment of %v starts at %v, after one that ends at %v", s.Duration, s.Start, at)
		}
		at = s.End()
	}
	if at != r.End() {
		t.Fatalf("the path ends at %v, and the request at %v", at, r.End())
	}
}

func TestAHelpersSleepAndItsTenThousandCallsAreKeptExactlyInFewSegments(t *testing.T) {
	s := newScript()
	g := s.request()
	helper := s.spawn(g, "main.serve"+handlerOf, "main.notify")
	s.block(helper, "sleep", "time.Sleep main.notify")
	s.at(1).block(g, "chan receive", "runtime.chanrecv1 main.serve"+handlerOf)
	s.at(101).wake(helper, 0, "")
	for range 10_000 {
		s.syscall(helper, "internal/poll.(*FD).Write net.(*netFD).Write main.notify")
		s.block(helper, "network", "internal/poll.(*FD).Read net.(*netFD).Read main.notify")
		s.now += 1000
		s.wake(helper, 0, "")
	}
	s.wake(g, helper, "runtime.chansend1 main.notify")
	s.reply(g)
	r := requestOf(t, s.analyze(t), g)
	if b := r.Path.Breakdown(); b[critpath.Timer] != 100*time.Millisecond || b[critpath.Network] != 10*time.Millisecond || len(r.Path) > shortPath {
		t.Errorf("%v in %d segments", b, len(r.Path))
	}
}
