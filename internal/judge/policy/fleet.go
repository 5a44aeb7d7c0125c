package policy

import "math"

// This file says when an instance stands out from its peers.

// FewestPeers is the fewest instances among which one can be told to be the odd one.
const FewestPeers = 3

// Exception reports whether n instances are an exception among all, and not a second camp.
func Exception(n, all int) bool { return all >= FewestPeers && 3*n <= all }

// A Gap is how far from the median a figure has to be: a multiple, and a distance in its own unit.
// A few alike instances have next to no spread, so these decide more often than the spread does.
type Gap struct{ Ratio, Floor float64 }

// The gaps. Twice the median is more than placement and neighbours make of alike instances, and three times
// is for figures that one bad moment moves. A floor is the least difference that anyone would act on.
var (
	ErrorGap      = Gap{2, 0.05}
	TypicalGap    = Gap{2, 2}  // milliseconds
	TailGap       = Gap{3, 20} // milliseconds
	ClientGap     = Gap{3, 20} // milliseconds
	CountedGap    = Gap{2, 0}  // for counts of requests or samples, whose floor is chance
	CoreGap       = Gap{2, 0.25}
	AllocationGap = Gap{2, 32 << 20} // bytes a second
	CollectorGap  = Gap{2, 0.1}
	HeapGap       = Gap{2, 64 << 20}
	GoroutineGap  = Gap{2, 200}
)

const (
	// oddDeviations is so many that a fleet of thousands has no outlier by chance.
	oddDeviations = 5
	// FewestForMedian requests give a median, or a difference in a count, that means something. A tail takes FewestForTail.
	FewestForMedian, FewestForTail = 20, 100
	// ProcessorWeight is what time counts for in a tail if it needs a processor: that stretches at random on a busy host.
	ProcessorWeight = 0.2
	// OwnWait is the milliseconds by which an instance's waits must exceed its peers' for its problem to be more than a bad moment.
	OwnWait = 5
	// Accounts is the part of an instance's excess that one function must have to be named for it.
	Accounts = 1.0 / 3
	// KeptShare is the least part of a resource, or of requests' time, that can go on to account for an excess.
	KeptShare = 0.01
)

// Apart reports whether a figure is out of line. spread is the median distance of all instances from the median.
func (g Gap) Apart(value, median, spread float64) bool {
	const normalSpread = 0.6745 // that of a normal distribution, in standard deviations
	return max(value, median) >= g.Ratio*min(value, median) && math.Abs(value-median) > max(g.Floor, oddDeviations*spread/normalSpread)
}

// BeyondChance reports whether two counts of random arrivals differ by more than chance, which is about their root.
func BeyondChance(a, b float64) bool {
	return math.Abs(a-b) >= max(FewestForMedian, oddDeviations*math.Sqrt(max(a, b)))
}

// Doubled reports whether a figure is at least twice another.
func Doubled(figure, other float64) bool { return figure >= 2*other }

// SpendsLittle reports whether an instance's cost in all is below its peers', and not only equal within the noise.
func SpendsLittle(cost, median float64) bool { return cost < 0.8*median }
