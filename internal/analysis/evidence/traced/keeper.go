package traced

import (
	"math/rand/v2"
	"slices"
)

// A keeper holds the stories of a bounded number of requests. It samples each
// handler's requests separately in every narrow band of latency, so that the
// rare slow ones are all kept and percentiles are right to within a band.
type keeper struct {
	bands  []*band
	kept   int
	quota  int // for each band
	random *rand.PCG
}

type band struct {
	handler *handler
	count   uint64
	stories []Request
}

const (
	maxKept  = 20_000
	minQuota = 2
)

func newKeeper() keeper {
	return keeper{quota: maxKept, random: rand.NewPCG(1, 1)} // seeded: one trace, one report
}

// offer counts g's request, which ends now, and may keep its story.
func (k *keeper) offer(g *goroutine, now int64) {
	r := &g.request
	h := r.handler
	h.count++
	if !r.waited {
		h.glimpsed++
	}
	bands := &h.bands[r.protocol]
	if *bands == nil {
		*bands = new([buckets]*band)
	}
	slot := &(*bands)[bucketOf(now-r.start)]
	if *slot == nil {
		*slot = &band{handler: h}
		k.bands = append(k.bands, *slot)
	}
	b := *slot
	b.count++
	if len(b.stories) < k.quota {
		story := g.story(now)
		story.Spans = slices.Clone(story.Spans)
		b.stories = append(b.stories, story)
		if k.kept++; k.kept > maxKept && k.quota > minQuota {
			k.thin()
		}
	} else if i := k.random.Uint64() % b.count; i < uint64(len(b.stories)) {
		spans := b.stories[i].Spans[:0]
		b.stories[i] = g.story(now)
		b.stories[i].Spans = append(spans, r.spans...)
	}
}

// thin halves the quota, and drops stories at random to meet it.
func (k *keeper) thin() {
	k.quota, k.kept = max(k.quota/2, minQuota), 0
	random := rand.New(k.random)
	for _, b := range k.bands {
		if len(b.stories) > k.quota {
			random.Shuffle(len(b.stories), func(i, j int) { b.stories[i], b.stories[j] = b.stories[j], b.stories[i] })
			b.stories = slices.Clone(b.stories[:k.quota])
		}
		k.kept += len(b.stories)
	}
}
