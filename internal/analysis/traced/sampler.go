package traced

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
)

// A sampler keeps the paths of a bounded number of requests. It samples each
// handler's requests separately in every narrow band of latency, so that the
// rare slow ones are all kept and percentiles are right to within a band.
type sampler struct {
	bands              []*band
	requests, segments int // that are kept
	quota              int // for each band
	random             *rand.PCG
}

// A band is one handler's requests of about one latency. Each stands for count/len(kept).
type band struct {
	handler *handler
	count   uint64
	kept    []critpath.Request
}

const (
	maxRequests = 20_000
	maxSegments = 300_000
	minQuota    = 2
)

func newSampler() sampler {
	return sampler{quota: maxRequests, random: rand.NewPCG(1, 1)} // seeded: one trace, one report
}

// offer counts g's request, which ended at end, and may keep its path.
func (a *analysis) offer(g *goroutine, end time.Duration) {
	s, r := &a.sampler, &g.request
	h := r.handler
	if h.count++; !r.waited {
		h.glimpsed++
	}
	b := s.band(h, end-r.start)
	if b.count++; len(b.kept) < s.quota {
		b.kept = append(b.kept, a.describe(g, end, nil))
		s.requests, s.segments = s.requests+1, s.segments+len(b.kept[len(b.kept)-1].Path)
	} else if i := s.random.Uint64() % b.count; i < uint64(len(b.kept)) {
		s.segments -= len(b.kept[i].Path)
		b.kept[i] = a.describe(g, end, b.kept[i].Path)
		s.segments += len(b.kept[i].Path)
	}
	if (s.requests > maxRequests || s.segments > maxSegments) && s.quota > minQuota {
		s.thin()
	}
}

func (s *sampler) band(h *handler, latency time.Duration) *band {
	if h.bands == nil {
		h.bands = new([buckets]*band)
	}
	b := &h.bands[bucketOf(int64(latency))]
	if *b == nil {
		*b = &band{handler: h}
		s.bands = append(s.bands, *b)
	}
	return *b
}

// thin halves the quota, and drops requests at random to meet it.
func (s *sampler) thin() {
	fullest := slices.MaxFunc(s.bands, func(x, y *band) int { return len(x.kept) - len(y.kept) })
	s.quota, s.requests, s.segments = max(min(s.quota, len(fullest.kept))/2, minQuota), 0, 0
	random := rand.New(s.random)
	for _, b := range s.bands {
		if len(b.kept) > s.quota {
			random.Shuffle(len(b.kept), func(i, j int) { b.kept[i], b.kept[j] = b.kept[j], b.kept[i] })
			b.kept = slices.Clone(b.kept[:s.quota])
		}
		s.requests += len(b.kept)
		for i := range b.kept {
			s.segments += len(b.kept[i].Path)
		}
	}
}

// describe returns g's request as it stood at end. It may put the path in room.
func (a *analysis) describe(g *goroutine, end time.Duration, room critpath.Path) critpath.Request {
	r := &g.request
	path := a.scratch[:0]
	for s := range g.path.Between(r.start, end) {
		if s.Cause == nil {
			s.Cause, s.Goroutine = a.plain(critpath.Unexplained, a.nowhere), g.id
		}
		path = append(path, s)
	}
	if a.scratch = path; len(path) > shortPath {
		path = a.folder.Fold(path, len(path)-shortPath/8, []time.Duration{path[shortPath/8].Start})
	}
	described := critpath.Request{
		Protocol: r.protocol(), Goroutine: g.id, Start: r.start, Latency: end - r.start, Path: append(room[:0], path...), Lead: r.lead, Weight: 1, Stream: r.stream,
	}
	described.Branches = append(described.Branches, g.branches...)
	if r.route != nil {
		described.Name = *r.route
	}
	return described
}

// weighted returns the band's requests, each with the number that it stands for.
func (b *band) weighted() critpath.Sample {
	sample := make(critpath.Sample, len(b.kept))
	for i := range b.kept {
		b.kept[i].Weight, sample[i] = float64(b.count)/float64(len(b.kept)), &b.kept[i]
	}
	return sample
}
