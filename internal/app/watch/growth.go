package watch

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/trend"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// A Site is a line at which memory or goroutines have grown.
type Site struct {
	Kind     capture.Kind `json:"kind"` // heap or goroutine
	Function string       `json:"function"`
	Position string       `json:"position"`
	Now      float64      `json:"now"` // bytes or goroutines
	Gained   float64      `json:"gained"`
	Seconds  float64      `json:"seconds"` // in which it did
	// Steady says that it grew all that time and is not slowing down, as a leak does.
	Steady bool      `json:"steady"`
	Series []float64 `json:"series"`
}

func (s Site) format(amount float64) string {
	if s.Kind == capture.Heap {
		return units.Bytes(amount)
	}
	return units.Plural(int64(amount), "goroutine")
}

func (s Site) String() string {
	return fmt.Sprintf("%s (%s) gained %s in %s", s.Function, s.Position, s.format(s.Gained), units.Duration(time.Duration(s.Seconds*float64(time.Second))))
}

// Warning tells of steady growth. A watch never stops a process, so it leaves naming the holder to inspect.
func (s Site) Warning() string {
	if s.Kind == capture.Heap {
		return "Growing steadily: " + s.String() + ". To see who keeps it: sudo lagwhy inspect PID"
	}
	return "Growing steadily: " + s.String()
}

// A growth follows one kind of snapshot by site. It keeps a bounded number of
// moments, which it spreads over the whole watch, and of sites.
type growth struct {
	kind   capture.Kind
	times  []time.Time
	sites  map[stack.Frame][]float64 // a value for each of times
	stride int                       // one snapshot in this many stays, besides the last
	seen   int
	latest []snapshot // for captures
	told   map[string]bool
}

type snapshot struct {
	kind  capture.Kind
	taken time.Time
	data  []byte
}

const (
	mostMoments   = 48
	mostSites     = 1000
	sitesShown    = 8
	snapshotsKept = 3
	fewestMoments = 6
)

// smallestGain is beyond chance: a heap profile samples every 512 kB.
var smallestGain = map[capture.Kind]float64{capture.Heap: 6 << 20, capture.Goroutine: 20}

func newGrowth(kind capture.Kind) *growth {
	return &growth{kind: kind, sites: map[stack.Frame][]float64{}, stride: 1, told: map[string]bool{}}
}

func (g *growth) add(at time.Time, amounts map[stack.Frame]float64) {
	if g.seen > 0 && (g.seen-1)%g.stride != 0 {
		g.keepMoments(func(i int) bool { return i < len(g.times)-1 })
	} else if len(g.times) >= mostMoments && len(g.times)%2 == 1 {
		g.keepMoments(func(i int) bool { return i%2 == 0 })
		g.stride *= 2
	}
	for frame := range amounts {
		if g.sites[frame] == nil {
			g.sites[frame] = make([]float64, len(g.times))
		}
	}
	g.times = append(g.times, at)
	g.seen++
	for frame, values := range g.sites {
		g.sites[frame] = append(values, amounts[frame])
	}
	if len(g.sites) > mostSites {
		bySize := slices.SortedFunc(maps.Keys(g.sites), func(a, b stack.Frame) int { return cmp.Compare(amounts[b], amounts[a]) })
		for _, frame := range bySize[mostSites:] {
			delete(g.sites, frame)
		}
	}
}

func (g *growth) keepMoments(keep func(i int) bool) {
	for frame, values := range g.sites {
		g.sites[frame] = filter(values, keep)
	}
	g.times = filter(g.times, keep)
}

func filter[T any](all []T, keep func(i int) bool) []T {
	kept := make([]T, 0, len(all)+1)
	for i, item := range all {
		if keep(i) {
			kept = append(kept, item)
		}
	}
	return kept
}

// repeat notes that nothing has changed since the last snapshot.
func (g *growth) repeat(at time.Time) {
	amounts := map[stack.Frame]float64{}
	for frame, values := range g.sites {
		amounts[frame] = values[len(values)-1]
	}
	g.add(at, amounts)
}

// growing returns the sites that have gained most, with the steady ones first.
func (g *growth) growing() (sites []Site) {
	for frame, values := range g.sites {
		last := len(values) - 1
		if gained := values[last] - values[0]; gained >= smallestGain[g.kind] {
			sites = append(sites, Site{
				Kind: g.kind, Function: frame.Short(), Position: frame.Position(), Now: values[last], Gained: gained,
				Seconds: g.times[last].Sub(g.times[0]).Seconds(), Steady: steady(values), Series: slices.Clone(values),
			})
		}
	}
	slices.SortFunc(sites, func(a, b Site) int {
		return cmp.Or(cmp.Compare(truth(b.Steady), truth(a.Steady)), cmp.Compare(b.Gained, a.Gained), cmp.Compare(a.Function, b.Function), cmp.Compare(a.Position, b.Position))
	})
	return sites[:min(len(sites), sitesShown)]
}

func steady(values []float64) bool {
	return len(values) >= fewestMoments && trend.Of(trend.Evenly(values)).Shape == trend.Steady
}

func readProfile(data []byte, kind capture.Kind) (*profile.Profile, error) {
	p, err := profile.Read(bytes.NewReader(data))
	if err != nil || capture.Kind(p.Kind) != kind {
		return nil, fmt.Errorf("the target sent something other than a %s profile", kind)
	}
	return p, nil
}

func (w *Watcher) takeSnapshot(ctx context.Context, kind capture.Kind) (snapshot, error) {
	taken := time.Now()
	data, _, err := fetch(ctx, w.options.Target, string(kind), snapshotLimit)
	return snapshot{kind, taken, data}, err
}

// bySite sums what is in use by culprit, without lagwhy's own share.
func bySite(p *profile.Profile) map[stack.Frame]float64 {
	amounts, column := map[stack.Frame]float64{}, max(p.Column("inuse_space"), 0)
	for _, sample := range p.Samples {
		if sample.Values[column] <= 0 {
			continue
		}
		if frames := p.Stack(sample); len(frames) > 0 && !known.Of(frames).Any(known.Footprint) {
			site := frames.Culprit()
			if site.Standard() && p.Kind == profile.Goroutine {
				site = frames[len(frames)-1] // "http.(*conn).serve" says more than the read that it waits in
			}
			amounts[site] += float64(sample.Values[column])
		}
	}
	return amounts
}

// followGrowth takes the periodic snapshots. That of goroutines stops the
// world for an instant, so it is taken only when their number has moved.
func (w *Watcher) followGrowth(ctx context.Context) {
	// The polled number at the last snapshot. The profile's own would not do: it lacks the runtime's goroutines.
	var counted float64
	for wait := time.Duration(0); sleep(ctx, wait); wait = w.options.SnapshotEvery {
		w.mu.Lock()
		heap, goroutines, down := w.heap, w.goroutines, w.down()
		polled := w.series[Goroutines].latest.amount
		counted = cmp.Or(counted, polled)
		still := goroutines.seen > 0 && max(polled-counted, counted-polled) < max(10, counted/50)
		if still && !down {
			goroutines.repeat(time.Now())
		}
		w.mu.Unlock()
		if down {
			continue
		}
		w.addSnapshot(ctx, heap)
		if !still && w.addSnapshot(ctx, goroutines) {
			counted = polled
		}
	}
}

// addSnapshot reports whether the target gave one. The poll tells of an outage.
func (w *Watcher) addSnapshot(ctx context.Context, g *growth) bool {
	s, err := w.takeSnapshot(ctx, g.kind)
	if err != nil {
		return false
	}
	p, err := readProfile(s.data, g.kind)
	if err != nil {
		return false
	}
	amounts := bySite(p)
	w.mu.Lock()
	g.add(s.taken, amounts)
	g.latest = append(slices.Delete(g.latest, 0, max(len(g.latest)+1-snapshotsKept, 0)), s)
	sites := g.growing()
	w.mu.Unlock()
	for _, site := range sites {
		if key := site.Function + site.Position; site.Steady && !g.told[key] {
			g.told[key] = true
			w.options.Tell(site.Warning())
		}
	}
	return true
}
