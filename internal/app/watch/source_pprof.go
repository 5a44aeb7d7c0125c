package watch

import (
	"context"
	"regexp"
	"strconv"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// pprofSource makes do with net/http/pprof: the counts on its index page, and
// the sums of a binary heap profile. The text form has better figures, and stops the world for them.
type pprofSource struct {
	target    *collect.Target
	indexed   bool        // a service may register the handlers without their index
	streaming func() bool // a trace gives the heap's figures

	allocated counter
	nextHeap  time.Time
}

func (*pprofSource) name() string { return "pprof" }

// heapEvery is the least time between heap profiles. A large one takes longer to write, and comes less often.
const (
	heapEvery          = 10 * time.Second
	heapBytesPerSecond = 4 << 10
)

var indexRow = regexp.MustCompile(`<td>(\d+)</td><td><a href=.(goroutine|threadcreate)\?`)

func (s *pprofSource) read(ctx context.Context) (totals, error) {
	var index []byte
	if s.indexed {
		var err error
		if index, _, err = fetch(ctx, s.target, "", pollLimit); err != nil {
			return totals{}, err
		}
	}
	t := totals{counters: map[Figure]counter{}}
	for _, row := range indexRow.FindAllSubmatch(index, -1) {
		amount, _ := strconv.ParseFloat(string(row[1]), 64)
		if string(row[2]) == "goroutine" {
			t.gauges = append(t.gauges, value{figure: Goroutines, amount: amount, grade: exact})
		} else {
			t.gauges = append(t.gauges, value{figure: Threads, amount: amount})
		}
	}
	if time.Now().After(s.nextHeap) {
		if err := s.readHeap(ctx, &t); err != nil && !s.indexed {
			return totals{}, err
		}
	}
	if s.allocated.clock > 0 {
		t.counters[Allocation] = s.allocated
	}
	return t, nil
}

// readHeap adds the heap's figures, if the service serves its profile.
func (s *pprofSource) readHeap(ctx context.Context, t *totals) error {
	data, _, err := fetch(ctx, s.target, "heap", pollLimit)
	rest := max(heapEvery, time.Duration(len(data))*time.Second/heapBytesPerSecond)
	if s.streaming() {
		rest = max(rest, time.Minute) // only to notice a restart
	}
	s.nextHeap = time.Now().Add(rest)
	if err != nil {
		return err
	}
	p, err := readProfile(data, capture.Heap)
	if err != nil {
		return err
	}
	t.gauges = append(t.gauges, value{figure: LiveHeap, amount: total(p, "inuse_space"), lasts: rest + 2*pollLimit})
	// The profile stands still between collections.
	if sum := total(p, "alloc_space"); sum != s.allocated.sum {
		s.allocated = counter{sum, wallClock(), rough}
	}
	return nil
}

// total leaves out what writing profiles for lagwhy costs, which is most of an idle service's garbage.
func total(p *profile.Profile, column string) (sum float64) {
	if i := p.Column(column); i >= 0 {
		for _, sample := range p.Samples {
			if sample.Values[i] != 0 && !known.Of(p.Stack(sample)).Any(known.Footprint) {
				sum += float64(sample.Values[i])
			}
		}
	}
	return sum
}
