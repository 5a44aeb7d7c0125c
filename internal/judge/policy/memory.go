package policy

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
)

const (
	// A program's garbage is worth a look from this many bytes in a second, or in all.
	notableRate, notableTotal = 2 << 20, 4 << 20
	// MostAllocators bounds the functions that are named for their garbage.
	MostAllocators = 8
	// Scattered is the share of the bytes under which no one function is their source, and a caller that has Gathered times as much is.
	Scattered, Gathered = 0.4, 1.5
	// LargeObject is the size from which Go allocates outside its per-processor caches.
	LargeObject = 32 << 10
	// PinningSize is that of a value of which a program may be keeping only a small part.
	PinningSize = 4 << 10
)

// MakesGarbage reports whether a program allocates enough for its sites to be compared.
func MakesGarbage(ev *evidence.Evidence) bool {
	total := ev.Heap.Bytes.Total()
	if ev.Heap.Span == 0 && len(ev.Inspections) > 0 {
		return false // it has all since the process began, which is mostly start-up
	}
	return ev.Benchmark() || (total >= notableTotal && (ev.Heap.Span == 0 || ev.Heap.Rate(total) >= notableRate))
}

// GarbageMatters reports whether the collector took so many nanoseconds of CPU time that garbage may be the fault.
func GarbageMatters(ev *evidence.Evidence, collecting float64) bool {
	return ev.CPU != nil && ev.CPU.Count >= FewestSamples && collecting >= 0.05*float64(ev.CPU.Total)
}

// Garbage grades a function's share of the bytes or of the objects, apart from what they cost.
// One sample of a small object stands for tens of thousands, so a site needs several.
func Garbage(ev *evidence.Evidence, bytes, share float64, own bool) Grade {
	least := visibleShare
	if own {
		least = 0.01
	}
	g := grade(Memory, share, false, share >= least && (bytes >= 4*ev.Heap.Period || ev.Benchmark()))
	// Where its cost was measured, that says whether it is worth reading.
	if ev.CPU != nil && !ev.Benchmark() {
		return g.AtMost(Detail)
	}
	return g
}

// RepeatsSetup reports whether so many bytes are more than set-up done once, or a pool that refills after each collection, comes to.
func RepeatsSetup(ev *evidence.Evidence, bytes float64) bool {
	heap := ev.Heap
	if bytes < SetupShare*heap.Bytes.Total() {
		return false
	}
	if heap.Span == 0 {
		return ev.Benchmark() || heap.Bytes.Total() > 8*heap.InUse.Total()
	}
	return ev.Benchmark() || heap.Rate(bytes) >= 4*notableRate
}

// Cramped reports whether the collector's settings leave it so little room that it runs nearly all the time.
// A log's sizes are whole megabytes, too coarse to judge the room of a small heap.
func Cramped(room, live float64) bool { return room < 0.35*live && live >= 8<<20 }

// FewestCycles is the least from which a cycle's room, or the live heap's trend, is taken.
const FewestCycles = 3

// SlowToMark reports whether the live heap is what makes cycles long. A small heap that
// is slow to mark is short of CPU. Where a few requests make a whole cycle's garbage, that is the fault.
func SlowToMark(mark time.Duration, live float64) bool {
	return mark >= 80*time.Millisecond && live >= 16<<20
}

// HeavyGarbage reports whether so few requests make enough garbage for a cycle that they, and not the heap, set its cost.
func HeavyGarbage(requestsPerCycle float64, cycles int) bool {
	return requestsPerCycle > 0 && requestsPerCycle < 100 && cycles >= FewestCycles
}

// CollectorWorks reports whether collection took real CPU time. On a host that is short of CPU a trifling cycle also lasts long.
func CollectorWorks(used, window time.Duration, cycles int) bool {
	return used >= 6*evidence.SamplePeriod && (used >= time.Duration(cycles)*wastedTail/2 || used >= window/20)
}

// Collection grades the collector's share of the processors. starved says that a limit causes it.
func Collection(share float64, starved bool) Grade {
	return grade(CPU, share, starved && share >= visibleShare, share >= 0.05)
}

// MetMarking grades a tail that the trace mostly misses: while every processor marks, nothing polls the network.
// Nearly all of the slowest requests must have come in a mark phase, and those must fill only a part of the time.
func MetMarking(coincide, marking float64, typical, slow time.Duration) Grade {
	return grade(Tail, Ratio(slow-typical, slow), coincide >= 0.9 && marking >= 0.02 && marking <= 0.6 && slow-typical >= max(wastedTail, 2*typical), false)
}

// Pauses grades a program's own stops of the world. A request that arrives in one is not seen until
// it ends, so they are judged by themselves, and by their median, since a busy host lengthens any one.
func Pauses(count int, median, total, window, p99 time.Duration) Grade {
	share := Ratio(min(total, 2*median*time.Duration(count)), window)
	// One request in a hundred meets a pause once they fill about 1% of the time.
	met := share >= 0.005
	long := met && median >= 2*time.Millisecond && (count > 1 || median >= 50*time.Millisecond)
	g := grade(Time, Ratio(total, window), long || share >= 0.05, count >= fewestStalls)
	if !met {
		return g.AtMost(Detail)
	}
	return Worst(g, Grade{g.Level, Cost{Tail, min(Ratio(median, p99), 1)}})
}

// Forced grades the share of the time that forced collections mark for.
func Forced(marking float64, cycles int) Grade {
	return grade(Time, marking, cycles > 1 && marking >= 0.2, cycles > 1)
}

// CollectorPauses grades the collector's own pauses. They are long only when a thread is slow to stop, so they are never the cause.
func CollectorPauses(gc *evidence.GC) Grade {
	return grade(Time, Ratio(gc.PauseTotal, gc.Span), false, gc.Count > 0 && gc.PauseTotal >= time.Duration(gc.Count)*5*time.Millisecond)
}
