package dns

import (
	oldrand "math/rand"
	"math/rand/v2"
	"sync"

	"github.com/miekg/dns"
)

// pick returns the record that lies at a fraction of the way through the weights.
func pick(choices []record, fraction float64) dns.RR {
	total := 0
	for _, choice := range choices {
		total += choice.weight
	}
	rest := int(fraction * float64(total))
	for _, choice := range choices {
		if rest -= choice.weight; rest < 0 {
			return choice.RR
		}
	}
	return choices[len(choices)-1].RR
}

// A chooser gives a random number in [0, 1), the same one for the same seed.
type chooser interface {
	fraction(seed uint16) float64
}

// sharedGenerator is one generator behind one lock. The functions of math/rand
// used to be that, and have since lost the lock, so it is spelt out here.
type sharedGenerator struct {
	mu     sync.Mutex
	random *oldrand.Rand
}

func newSharedGenerator() *sharedGenerator {
	return &sharedGenerator{random: oldrand.New(oldrand.NewSource(1))}
}

func (g *sharedGenerator) fraction(seed uint16) float64 {
	g.mu.Lock()
	g.random.Seed(int64(seed)) // want lock-contention repeated-setup
	fraction := g.random.Float64()
	g.mu.Unlock() // want lock-contention
	return fraction
}

// ownGenerator is the fix: a generator small enough for each query to have its own.
type ownGenerator struct{}

func (ownGenerator) fraction(seed uint16) float64 {
	var generator rand.PCG
	generator.Seed(uint64(seed), uint64(seed))
	return float64(generator.Uint64()>>11) / (1 << 53)
}
