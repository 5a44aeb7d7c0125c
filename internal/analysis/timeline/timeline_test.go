package timeline

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/analysis/mmu"
	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
	"github.com/lagwhy/lagwhy/internal/format/exectrace/tracetest"
)

// With these limits a small trace is read again from its start, read again
// from checkpoints or from where the last zoom was, or drawn from summaries that have been coarsened.
var (
	fromStart       = limits{closeEvents: never, cellEvents: 500, checkpointEvents: 1 << 40, nearbyEvents: 1 << 40, spans: 1 << 30, detailed: 1 << 30}
	fromLastZoom    = limits{closeEvents: never, cellEvents: 500, checkpointEvents: 1 << 40, nearbyEvents: 1500, spans: 1 << 30, detailed: 1 << 30}
	fromCheckpoints = limits{closeEvents: never, cellEvents: 500, checkpointEvents: 1000, nearbyEvents: 1 << 40, spans: 1 << 30, detailed: 1 << 30}
	fromSummaries   = limits{closeEvents: -1, cellEvents: 500, checkpointEvents: 1 << 40, spans: 3000, detailed: 1 << 30}
)

func mustOpen(t *testing.T, data []byte, l limits) *Timeline {
	t.Helper()
	timeline, err := open(t.Context(), tracetest.File(data), l)
	if err != nil {
		t.Fatal(err)
	}
	return timeline
}

func mustZoom(t rapid.TB, timeline *Timeline, q Query) *View {
	t.Helper()
	view, err := timeline.Zoom(q)
	if err != nil {
		t.Fatal(err)
	}
	return view
}

func eachTrace(t *testing.T, test func(t *testing.T, data []byte)) {
	for _, mode := range []string{"stream", "flight"} {
		t.Run(mode, func(t *testing.T) { test(t, tracetest.Record(t, mode)) })
	}
	for _, name := range []string{"go1.21/trace.out", "go1.23/trace.out"} {
		t.Run(name, func(t *testing.T) { test(t, tracetest.Shared(t, name)) })
	}
}

func lanesOf(v *View, kind string) []Lane {
	return slices.DeleteFunc(slices.Clone(v.Lanes), func(l Lane) bool { return l.Kind != kind })
}

func groupNamed(t *testing.T, timeline *Timeline, function string) Group {
	t.Helper()
	for _, g := range timeline.Groups() {
		if g.Function == function {
			return g
		}
	}
	t.Fatalf("no group %s in %+v", function, timeline.Groups())
	return Group{}
}

// checkShape holds a view to what its types promise.
func checkShape(t rapid.TB, v *View) {
	for _, lane := range v.Lanes {
		if len(lane.Spans) > 2*crowd*(v.Width+1)*lane.Rows {
			t.Fatalf("%s %s has %d spans for %d pixels", lane.Kind, lane.Name, len(lane.Spans), v.Width)
		}
		ends := make([]int64, lane.Rows)
		for _, s := range lane.Spans {
			_, named := v.Groups[s.Group]
			if s.Start < ends[s.Row] && s.End > s.Start && s.Activity != Region || s.End < v.From || s.Start > v.To ||
				s.Longest > s.End-s.Start || s.Longest > s.Covered || s.Count == 0 || s.Start < 0 || s.Count == 1 && (s.Longest != s.End-s.Start || s.Covered != s.Longest) ||
				!named || s.Text != 0 && v.Texts[s.Text] == "" {
				t.Fatalf("%s %s, from %d to %d: %+v follows one that ends at %d", lane.Kind, lane.Name, v.From, v.To, s, ends[s.Row])
			}
			ends[s.Row] = s.End
		}
	}
	for _, c := range v.Counters {
		if len(c.Values) != v.Width || slices.Min(c.Values) < 0 {
			t.Fatalf("counter %+v", c)
		}
	}
}

func TestCheckpointsChangeNothing(t *testing.T) {
	eachTrace(t, func(t *testing.T, data []byte) {
		whole, resumed, coarse := mustOpen(t, data, fromStart), mustOpen(t, data, fromCheckpoints), mustOpen(t, data, fromSummaries)
		if len(resumed.checkpoints) < 3 {
			t.Fatalf("only %d checkpoints", len(resumed.checkpoints))
		}
		duration, nearby := whole.Info().Duration, mustOpen(t, data, fromLastZoom)
		for i := range int64(12) {
			from := duration * (i * 7 % 12) / 12
			q := Query{From: from, To: from + duration>>(i*5%12), Width: 1 + int(i*37%400), All: true}
			got, want := mustZoom(t, resumed, q), mustZoom(t, whole, q)
			checkShape(t, got)
			checkShape(t, mustZoom(t, coarse, q))
			for _, got := range []*View{got, mustZoom(t, nearby, q), mustZoom(t, nearby, q)} {
				a, errA := json.Marshal(got)
				b, errB := json.Marshal(want)
				if err := errors.Join(errA, errB); err != nil || string(a) != string(b) {
					t.Fatalf("%+v: %v %s", q, err, cmp.Diff(want, got, cmpopts.IgnoreUnexported(Span{})))
				}
			}
		}
		if nearby.nearby.events == 0 {
			t.Error("no zoom left a checkpoint")
		}
	})
}

func TestSummariesLoseNoTime(t *testing.T) {
	eachTrace(t, func(t *testing.T, data []byte) {
		type totals struct{ Count, Covered, Longest int64 }
		measure := func(l limits) (map[string]totals, map[string]int64) {
			timeline := mustOpen(t, data, l)
			q := Query{Width: 300}
			for _, g := range timeline.Slowest(timeline.Groups()[0].ID)[:1] {
				q.IDs = append(q.IDs, g.ID)
			}
			view := mustZoom(t, timeline, q)
			if view.Coarse != (l == fromSummaries) {
				t.Fatalf("coarse: %v", view.Coarse)
			}
			lanes, peaks := map[string]totals{}, map[string]int64{}
			for _, lane := range view.Lanes {
				sum := totals{Count: int64(lane.Hidden)}
				for _, s := range lane.Spans {
					if lane.Kind != "goroutine" || s.Row == 0 {
						sum = totals{sum.Count + int64(s.Count), sum.Covered + s.Covered, max(sum.Longest, s.Longest)}
					}
				}
				if lane.Kind == "assist" || lane.Kind == "task" || lane.Kind == "region" {
					sum.Covered = 0 // some may be hidden
				}
				lanes[lane.Kind+" "+lane.Name] = sum
			}
			for _, c := range view.Counters[:alive] {
				peaks[c.Name] = slices.Max(c.Values)
			}
			return lanes, peaks
		}
		wantLanes, wantPeaks := measure(fromStart)
		gotLanes, gotPeaks := measure(fromSummaries)
		if diff := cmp.Diff(wantLanes, gotLanes) + cmp.Diff(wantPeaks, gotPeaks); diff != "" || wantPeaks["heap"] == 0 {
			t.Error(diff, wantPeaks)
		}
	})
}

func TestLivesAddUp(t *testing.T) {
	eachTrace(t, func(t *testing.T, data []byte) {
		timeline := mustOpen(t, data, fromStart)
		for _, group := range timeline.Groups() {
			for _, g := range timeline.Slowest(group.ID) {
				var sum int64
				for _, time := range g.Times {
					sum += time
				}
				if sum != g.End-g.Start {
					t.Fatalf("%s: %+v", group.Function, g)
				}
			}
		}
	})
}

func TestFindsTheSpecimensLock(t *testing.T) {
	for _, name := range []string{"go1.19/trace.out", "go1.26/trace.out"} {
		timeline := mustOpen(t, tracetest.Shared(t, name), fromCheckpoints)
		if leaked := groupNamed(t, timeline, "main.watchUpdates"); leaked.Count != 100 || leaked.System {
			t.Errorf("%s: %+v", name, leaked)
		}
		if workers := groupNamed(t, timeline, "runtime.gcBgMarkWorker"); workers.Times[Worker] == 0 || !workers.System {
			t.Errorf("%s: %+v", name, workers)
		}
		servers := groupNamed(t, timeline, "net/http.(*conn).serve")
		if servers.Times[Sync] < 4e9 {
			t.Errorf("%s: %+v", name, servers)
		}
		slowest := slices.MaxFunc(timeline.Slowest(servers.ID), func(a, b Goroutine) int { return int(a.Times[Sync] - b.Times[Sync]) })
		view := mustZoom(t, timeline, Query{From: slowest.Start, To: slowest.End, IDs: []uint64{slowest.ID}})
		wait := slices.MaxFunc(lanesOf(view, "goroutine")[0].Spans, func(a, b Span) int { return int(a.Longest - b.Longest) })
		waiter, holder := timeline.Stack(wait.Stack).Culprit(), timeline.Stack(wait.OtherStack).Culprit()
		if wait.Activity != Sync || waiter.Line != 24 || !strings.Contains(holder.Function, "Ledger") {
			t.Errorf("%s: the longest wait is %+v in %v, ended by %v", name, wait, waiter, holder)
		}
		if !slices.ContainsFunc(view.Arrows, func(a Arrow) bool { return a.From == wait.Other && a.To == slowest.ID && a.Start == wait.End }) {
			t.Errorf("%s: no arrow ends the wait", name)
		}
	}
}

func TestSlowestSurviveTheCrowd(t *testing.T) {
	s := newSummary(1e9, limits{spans: 1000, detailed: 1})
	for id := range int64(10_000) {
		life := 1000 + id*7919%10_000
		s.goroutineSpan(1, &Span{Longest: life, Activity: Sleep, Proc: exectrace.NoProc})
		if id == 5000 {
			s.goroutineSpan(1, &Span{Longest: 1, Activity: Sync, Proc: exectrace.NoProc})
		}
		s.ended(1, goroutine{Goroutine: sched.Goroutine{ID: uint64(id)}}, life)
	}
	kept := (&Timeline{summary: s}).Slowest(unknownGroup)
	if len(kept) > 1000 || kept[0].End != 10_999 || kept[keptByLife-1].End != 11_000-keptByLife ||
		!slices.ContainsFunc(kept, func(g Goroutine) bool { return g.ID == 5000 }) {
		t.Errorf("kept %d, from %+v", len(kept), kept[0])
	}
}

func TestACrowdLeavesOtherGroupsTheirDetail(t *testing.T) {
	s := newSummary(1000, limits{spans: 1000, detailed: 2})
	// live gives a goroutine three spans, and returns how many its track has and how many they stand for.
	live := func(slot exectrace.Slot, group GroupID) [2]int {
		for i := range int64(3) {
			s.goroutineSpan(slot, &Span{Start: 10 * i, End: 10*i + 10, Longest: 10, Count: 1, Group: group, Proc: exectrace.NoProc})
		}
		drawn := [2]int{len(s.lives[slot].track)}
		for _, span := range s.lives[slot].track {
			drawn[1] += int(span.Count)
		}
		return drawn
	}
	got := [][2]int{live(1, 1), live(2, 1), live(3, 1), live(4, 2)}
	s.ended(3, goroutine{group: 1}, 30)
	got = append(got, live(3, 1))
	s.ended(1, goroutine{group: 1}, 30)
	got = append(got, live(1, 1), live(3, 2)) // the last turns out to be of another group
	if want := [][2]int{{3, 3}, {3, 3}, {1, 3}, {3, 3}, {1, 3}, {3, 3}, {4, 6}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnnotations(t *testing.T) {
	timeline := mustOpen(t, tracetest.Record(t, "stream"), fromCheckpoints)
	counts := map[string]int64{}
	var slowestInner Span
	for _, a := range timeline.Annotations() {
		counts[a.Activity.String()+" "+a.Name] = a.Count
		if len(a.Slowest) != 20 || a.Slowest[0].Longest*a.Count < a.Total {
			t.Errorf("%+v", a)
		}
		if a.Name == "inner" {
			slowestInner = a.Slowest[0]
		}
	}
	if diff := cmp.Diff(map[string]int64{"task round": 20, "task job": 100, "region outer": 100, "region inner": 100}, counts); diff != "" {
		t.Error(diff)
	}
	view := mustZoom(t, timeline, Query{IDs: []uint64{slowestInner.Goroutine}})
	if lane := lanesOf(view, "goroutine")[0]; lane.Rows != 3 {
		t.Errorf("a goroutine in two regions has %d rows", lane.Rows)
	}
	if len(view.Messages) == 0 || view.Messages[0].Text != "0" {
		t.Errorf("messages %+v", view.Messages)
	}
	all, errAll := timeline.Utilization(mmu.GC)
	pauses, errPauses := timeline.Utilization(mmu.Pauses)
	if err := errors.Join(errAll, errPauses); err != nil {
		t.Fatal(err)
	}
	if last := len(all) - 1; all[last].Utilization >= pauses[last].Utilization || all[0].Start > timeline.Info().Duration {
		t.Errorf("with all costs %+v, and with pauses %+v", all[last], pauses[last])
	}
}

func TestAnyQueryIsAnswered(t *testing.T) {
	data := tracetest.Record(t, "brief")
	timelines := []*Timeline{mustOpen(t, data, fromCheckpoints), mustOpen(t, data, fromSummaries)}
	rapid.Check(t, func(t *rapid.T) {
		at := rapid.OneOf(rapid.Int64(), rapid.Int64Range(0, timelines[0].Info().Duration))
		q := Query{
			From: at.Draw(t, "from"), To: at.Draw(t, "to"), Width: rapid.Int().Draw(t, "width"),
			Offset: rapid.Int().Draw(t, "offset"), Limit: rapid.Int().Draw(t, "limit"),
			Groups: []GroupID{GroupID(rapid.Int32().Draw(t, "group"))}, IDs: []uint64{rapid.Uint64().Draw(t, "id")},
		}
		for _, timeline := range timelines {
			checkShape(t, mustZoom(t, timeline, q))
			timeline.Slowest(q.Groups[0])
			timeline.Stack(exectrace.StackID(q.Limit))
		}
	})
}

func TestCorruptedBytes(t *testing.T) {
	sound := tracetest.Record(t, "brief")
	rapid.Check(t, func(t *rapid.T) {
		data := slices.Clone(sound)
		data[rapid.IntRange(exectrace.HeaderSize, len(data)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "to")
		if timeline, err := open(context.Background(), tracetest.File(data), fromCheckpoints); err == nil {
			mustZoom(t, timeline, Query{From: timeline.Info().Duration / 2, All: true})
			if timeline.Profile(SchedProfile).Duration != time.Duration(timeline.Info().Duration) {
				t.Error("the profile is not of the whole trace")
			}
		}
	})
}

func TestOpenCanBeCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Open(ctx, tracetest.File(tracetest.Record(t, "brief"))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
