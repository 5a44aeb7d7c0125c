package policy

import (
	"cmp"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/trend"
)

const (
	// SmallestLeak is a dozen samples of a heap profile: less can be chance.
	SmallestLeak = 6 << 20
	// SmallestResidentLeak is more than the runtime's own bookkeeping adds.
	SmallestResidentLeak = 16 << 20
	// MostLeaks bounds the functions and holders that are named for growing, or for their size.
	MostLeaks = 3
	// lasting is longer than a cache takes to fill under steady traffic.
	lasting = 10 * time.Minute
	// soon is near enough to a limit to act now.
	soon = time.Hour
)

// Growing is what is known of a quantity that rose.
type Growing struct {
	trend.Trend
	Share float64       // of the whole that the gain is
	Span  time.Duration // in which it did; 0 if unknown
	// Left is the time to its limit at this rate; 0 if none is known.
	Left time.Duration
	// Unbounded says that the evidence shows that nothing gives it back.
	Unbounded bool
	// Now is what it has reached, and Age how long the process has run; 0 if unknown.
	Now float64
	Age time.Duration
}

// Long reports whether it was seen to grow for longer than a cache would.
func (g Growing) Long() bool { return g.Span >= lasting }

// Lifelong reports whether its size is about what this rate comes to in an old process's
// life. A cache that filled early on is larger than that, and one that load has just begun to fill is smaller.
func (g Growing) Lifelong() bool {
	took := Ratio(g.Now, g.Gain) * g.Span.Seconds()
	return took >= lasting.Seconds() && took >= g.Age.Seconds()/2 && took <= 1.5*g.Age.Seconds()
}

// Grows grades growth. A window cannot tell a leak from a cache that is filling, so it is a problem only with more proof.
func Grows(g Growing) Grade {
	switch g.Shape {
	case trend.Steady:
		proved := g.Unbounded || g.Long() || g.Lifelong() || (g.Left > 0 && g.Left < soon)
		return grade(Growth, 0.5+g.Share/2, proved, true).AtLeast(Watch)
	case trend.Levelling:
		return grade(Growth, g.Share/4, false, true).AtMost(Detail)
	}
	return Grade{}
}

// NearMemoryLimit reports whether so little is left that a limit bears on growth. From
// further off any cache that fills quickly would seem to reach it. With GOGC=100 the heap doubles between cycles.
func NearMemoryLimit(used, limit float64) bool { return limit > 0 && used >= limit/2 }

// MadeOnce reports whether growth from nothing to so few objects is a table or an arena being made.
func MadeOnce(before, objects float64) bool { return before == 0 && objects > 0 && objects <= 2 }

// InUse grades a part of the heap where nothing shows it growing. Who brings only
// the heap asks what is in it, so then the largest part leads.
func InUse(bytes, whole float64, asked, largest bool) Grade {
	g := grade(Memory, Ratio(bytes, whole), false, bytes >= SmallestLeak && (largest || bytes >= visibleShare*whole))
	switch {
	case !asked:
		return g.AtMost(Detail)
	case largest && g.Level == Note:
		return g.AtLeast(Watch)
	}
	return g
}

// Wasted reports whether spare capacity, or what small strings pin, is worth a sentence.
func Wasted(part, whole int64) bool { return part >= SmallestLeak/2 && Ratio(part, whole) >= 0.3 }

// NoneFreed reports whether all that was allocated is in use, as far as a sample can tell.
func NoneFreed(inUse, allocated float64) bool { return allocated > 0 && inUse >= 0.995*allocated }

// LiveHeapGrew reports whether the live heap gained more than requests in flight account for, and
// ended well above its earlier half. Bursts of work bring it back to the same peak.
func LiveHeapGrew(points []trend.Point) bool {
	first, last := points[0].Value, points[len(points)-1].Value
	earlier := slices.MaxFunc(points[:(len(points)+1)/2], func(a, b trend.Point) int { return cmp.Compare(a.Value, b.Value) })
	return last-first >= max(SmallestResidentLeak, first/4) && last-earlier.Value >= visibleShare*(last-first)
}

// RuntimeEstimate is a generous guess at what the runtime holds, where its metrics were not read.
func RuntimeEstimate(live float64, gogc, goroutines int) float64 {
	const baseline, perGoroutine, slack = 16 << 20, 16 << 10, 1.25
	return baseline + slack*live*(1+float64(max(gogc, 100))/100) + perGoroutine*float64(goroutines)
}

// MemoryLimit grades a cgroup's use of its limit. The cgroup may be a whole login's, filled by other processes.
func MemoryLimit(h *evidence.Host) Grade {
	limit := h.Limit
	used, killed := limit.Used.Peak()/limit.Bytes, limit.Kills.Gain() > 0
	squeezed := killed || (limit.Hits.Gain() > 0 && h.MemoryPressure.Rate() >= visibleShare)
	full := used >= 0.9 || killed
	if g := grade(Limit, used, full && squeezed && Most(h.Resident.Peak(), limit.Bytes), full); g.IsProblem() {
		return g
	}
	return grade(Limit, used/4, false, full)
}
