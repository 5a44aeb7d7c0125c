package watch

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return noon.Add(time.Duration(seconds) * time.Second) }

func TestTriggersAreRead(t *testing.T) {
	for text, want := range map[string]float64{
		"latency>300ms": 0.3, " Pause > 10 ms": 0.01, "heap>2GB": 2 << 30, "heap>1.5MiB": 3 << 19, "goroutines>10k": 1e4,
		"allocation>500MB/s": 500 << 20, "cpu>150%": 1.5,
		"latency>300": 0, "latency<1s": 0, "latency>-1s": 0, "heap>2": 0, "cpu>2": 0, "goroutines>0": 0, "threads>NaN": 0, "live>1GB": 0, "": 0, ">1": 0,
	} {
		if got, err := ParseTrigger(text); math.Abs(got.Limit-want) > 1e-9 || (err == nil) != (want > 0) {
			t.Errorf("%q: %g, %v; want %g", text, got.Limit, err, want)
		}
	}
	for _, example := range TriggerExamples {
		if _, err := ParseTrigger(example); err != nil {
			t.Error(err)
		}
	}
}

func TestWhichSpikesAreCaptured(t *testing.T) {
	const cooldown = 4
	for name, c := range map[string]struct {
		amounts  []float64 // one a second, against a limit of 1; a negative one is in another handler
		captured []int
		skipped  int
	}{
		"again after quiet":                {[]float64{2, 0, 0, 0, 0, 0, 2, 0}, []int{0, 6}, 0},
		"one that recurs":                  {[]float64{2, 0, 2, 0, 2.2, 0, 2, 0}, []int{0}, 3},
		"a larger one in the cooldown":     {[]float64{2, 0, 3, 0}, []int{0, 2}, 0},
		"a larger one among small ones":    {[]float64{2, 0, 2, 0, 2, 0, 3, 0, 2, 0}, []int{0, 6}, 3},
		"a larger one after a huge one":    {[]float64{50, 0, 2, 0, 2, 0, 2, 0, 5, 0}, []int{0, 8}, 3},
		"ones that creep up":               {[]float64{2, 0, 2.4, 0, 2.8, 0, 3.2, 0}, []int{0, 6}, 2},
		"a like one in another handler":    {[]float64{2, 0, -2, 0, 2, 0, -2, 0, -2, 0}, []int{0, 6}, 3},
		"a stall that goes on":             {[]float64{2, 3, 4, 5, 6, 7, 6.9, 7, 6.8, 7.1}, []int{0}, 0},
		"a larger one while never under 1": {[]float64{2, 1.5, 2, 1.5, 2, 1.5, 4}, []int{0, 6}, 0},
	} {
		a := alarm{Trigger: Trigger{Figure: Latency, Limit: 1}}
		var captured []int
		for second, amount := range c.amounts {
			a.update(value{amount: math.Abs(amount), at: at(second), detail: fmt.Sprint(amount < 0)}, cooldown*time.Second)
			if a.due(len(captured) > 0 && second-captured[len(captured)-1] <= cooldown) {
				captured = append(captured, second)
				a.captured()
			}
		}
		if !slices.Equal(captured, c.captured) || a.skipped.Count != c.skipped {
			t.Errorf("%s: captured at %v, and skipped %d", name, captured, a.skipped.Count)
		}
	}
}

func TestATraceIsDatedByWhenItWasAskedFor(t *testing.T) {
	for arrived, want := range map[int]time.Time{2: at(1), 60: at(57)} { // the second is of a target that was frozen
		r := &ring{asked: noon, room: 1}
		if r.add(exectrace.Chunk{Extent: exectrace.Extent{Start: 500e9, End: 501e9}}, at(arrived), false); !r.end().Equal(want) {
			t.Errorf("its first second came after %d s, and is taken to end at %v", arrived, r.end())
		}
	}
}

func TestHistoryIsBoundedAndKeepsEverySpike(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 20_000).Draw(t, "points")
		spike, apart := rapid.IntRange(0, n-1).Draw(t, "spike"), rapid.IntRange(1, 60).Draw(t, "seconds apart")
		var s series
		for i := range n {
			s.add(value{amount: 1 + truth(i == spike), at: at(i * apart)})
		}
		points := s.since(noon, at(n*apart))
		if len(s.recent) > 2*recentPoints || len(s.whole) > chartPoints || len(points) > chartPoints+1 {
			t.Fatalf("%d recent points, %d of the whole, %d shown", len(s.recent), len(s.whole), len(points))
		}
		if !slices.Contains(points, point{milliseconds(at(spike * apart)), 2}) {
			t.Fatal("the spike is gone")
		}
	})
}

func TestAWorseSourceWaitsForABetterOneToFallSilent(t *testing.T) {
	var s series
	s.add(value{grade: exact, at: noon, lasts: 5 * time.Second})
	if s.add(value{grade: rough, at: at(1)}) || !s.add(value{grade: rough, at: at(6)}) {
		t.Error("want the rough value refused at first, and then taken")
	}
}

func TestGrowthOverDaysIsBoundedAndTellsALeakFromACache(t *testing.T) {
	const minutes, mb = 48 * 60, 1 << 20
	site := func(name string) stack.Frame { return stack.Frame{Function: name} }
	g := newGrowth(capture.Heap)
	for i := range minutes {
		x := float64(i)
		amounts := map[stack.Frame]float64{
			site("leak"): 10*mb + x*65536 + float64(i%7)*mb, site("cache"): 100 * mb * min(x/200, 1), site("level"): 80 * mb,
			site("burst"): 50 * mb * truth(i >= minutes-10),
		}
		for line := 0; i == minutes-10 && line < 2*mostSites; line++ {
			amounts[stack.Frame{Function: "passing", Line: line}] = mb
		}
		g.add(at(60*i), amounts)
	}
	if len(g.times) > mostMoments+2 || len(g.sites) > mostSites || !g.times[0].Equal(noon) {
		t.Errorf("%d moments from %v, and %d sites", len(g.times), g.times[0], len(g.sites))
	}
	var got []string
	for _, s := range g.growing() {
		got = append(got, s.Function+map[bool]string{true: " steady"}[s.Steady])
	}
	if !slices.Equal(got, []string{"leak steady", "cache", "burst"}) {
		t.Errorf("got %v", got)
	}
}

func TestTheRingKeepsItsTimeAndRoom(t *testing.T) {
	r := &ring{keep: 5 * time.Second, room: 1000}
	second := 0
	add := func(n int, size int64, held bool) {
		for range n {
			second++
			r.add(exectrace.Chunk{Extent: exectrace.Extent{Size: size, Start: int64(second-1) * 1e9, End: int64(second) * 1e9}}, at(second), held)
		}
	}
	add(100, 10, false)
	if kept := r.end().Sub(r.start()); kept < 5*time.Second || kept > 8*time.Second || r.short {
		t.Errorf("it keeps %v", kept)
	}
	start := r.start()
	if add(100, 100, true); !r.start().Equal(start) || r.size > r.room || !r.full {
		t.Errorf("held, it has %d bytes from %v", r.size, r.start())
	}
	if add(10, 200, false); r.size > r.room/2 || !r.short || r.end().Sub(r.start()) != time.Duration(len(r.chunks))*time.Second {
		t.Errorf("released, it has %d bytes in %d generations", r.size, len(r.chunks))
	}
}

func TestTheStoreRemovesOnlyItsOwnCapturesAcrossRuns(t *testing.T) {
	dir := t.TempDir()
	save := func(address string, second int, room int64) string {
		target, _ := collect.NewTarget(address, collect.Access{})
		s, err := openStore(Options{Target: target, Dir: dir, Keep: 2, MaxDisk: room})
		if err != nil {
			t.Fatal(err)
		}
		c := capture.New(capture.Manifest{Name: "shop"})
		c.Add(capture.Part{Name: "stacks.folded", Kind: capture.OtherProfile}, []byte("main;work 1\n"))
		incident := Incident{Time: at(second)}
		if err := s.add(&incident, c); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, incident.Capture)
	}
	overwrite := func(path string) string {
		if err := os.WriteFile(path, []byte("the user's"), 0o666); err != nil {
			t.Fatal(err)
		}
		return path
	}
	want := func(paths ...string) {
		t.Helper()
		slices.Sort(paths)
		if got, _ := filepath.Glob(filepath.Join(dir, "*.lagwhy")); !slices.Equal(got, paths) {
			t.Errorf("got %v, want %v", got, paths)
		}
	}
	const ours, plenty = "localhost:1", 1 << 20
	lookalike := overwrite(filepath.Join(dir, "shop-20260304-120000.lagwhy"))
	another := save("localhost:2", 0, plenty)
	replaced := overwrite(save(ours, 0, plenty))
	save(ours, 1, plenty)
	want(lookalike, another, replaced, save(ours, 2, plenty), save(ours, 3, plenty))
	want(lookalike, another, replaced, save(ours, 4, 1))
}
