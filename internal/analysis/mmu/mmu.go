// Package mmu measures minimum mutator utilisation: the least share of the
// processors that the program had to itself, in any window of a given length.
package mmu

import (
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/sched"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// Costs is a set of the things that take processors from the program.
type Costs uint8

// The costs that can count.
const (
	Pauses      Costs = 1 << iota // the collector's stops of the world
	Assists                       // goroutines made to mark
	Workers                       // background marking, but not on idle processors
	Sweep                         // goroutines made to sweep
	OtherPauses                   // stops of the world for any other reason

	// GC is all that the collector costs.
	GC = Pauses | Assists | Workers | Sweep
)

// A Point is the worst window of one length.
type Point struct {
	Window      time.Duration // as asked for; one longer than the trace stands for the whole trace
	Utilization float64       // from 0 to 1
	Start       int64         // on the trace's clock
}

// An Accumulator takes a trace's events in order. It holds a few megabytes at
// most. Its figures are exact up to 65,000 changes of utilisation, and within
// 0.001 beyond.
type Accumulator struct {
	last   int64
	wanted uint64 // a bit for each Kind that matters now
	costs  Costs
	text   func(exectrace.StringID) string
	curve  curve

	procs   int
	charges []int32 // by processor
	charged int     // processors with any charge
	pauses  map[exectrace.Slot]bool
	markers map[exectrace.Slot]int32 // goroutines that mark, and the processor that each has, or NoProc
}

const (
	alwaysWanted = 1<<exectrace.Generation | 1<<exectrace.Gomaxprocs | 1<<exectrace.Label |
		1<<exectrace.PauseBegin | 1<<exectrace.PauseEnd | 1<<exectrace.AssistBegin | 1<<exectrace.AssistEnd |
		1<<exectrace.SweepBegin | 1<<exectrace.SweepEnd
	wantedWhileMarking = 1<<exectrace.GoStart | 1<<exectrace.GoStop | 1<<exectrace.GoBlock | 1<<exectrace.GoDestroy
)

// New returns an Accumulator for the given windows. text is the Reader's String method.
func New(text func(exectrace.StringID) string, costs Costs, windows ...time.Duration) *Accumulator {
	return &Accumulator{
		wanted: alwaysWanted, costs: costs, text: text, curve: newCurve(windows),
		pauses: map[exectrace.Slot]bool{}, markers: map[exectrace.Slot]int32{},
	}
}

// Windows returns lengths from 10 µs to 100 s, evenly spaced on a logarithmic
// axis, for drawing the curve.
func Windows() []time.Duration {
	var windows []time.Duration
	for decade := time.Microsecond; decade <= time.Second; decade *= 10 {
		for _, step := range []time.Duration{10, 15, 22, 32, 46, 68} {
			windows = append(windows, step*decade)
		}
	}
	return append(windows, 100*time.Second)
}

// Add takes the next event, which m has applied. It is inlined, and for most events tests one bit.
func (a *Accumulator) Add(e *exectrace.Event, m *sched.Machine) {
	a.last = e.Time
	if a.wanted>>(e.Kind&63)&1 != 0 {
		a.add(e, m)
	}
}

// Points returns the worst window of each length so far, in the order given to New.
func (a *Accumulator) Points() []Point { return a.curve.points(a.last) }

// Mean returns the utilisation over the whole trace so far.
func (a *Accumulator) Mean() float64 { return a.curve.mean(a.last) }

func (a *Accumulator) add(e *exectrace.Event, m *sched.Machine) {
	switch e.Kind {
	case exectrace.Gomaxprocs:
		a.procs = int(e.Value)
	case exectrace.PauseBegin:
		cost := OtherPauses
		if strings.HasPrefix(a.text(e.Text), "GC ") {
			cost = Pauses
		}
		if a.costs&cost != 0 {
			a.pauses[e.G] = true
		}
	case exectrace.PauseEnd:
		delete(a.pauses, e.G)
	case exectrace.SweepBegin, exectrace.SweepEnd:
		if a.costs&Sweep == 0 {
			return
		}
		a.charge(e.P, e.Kind == exectrace.SweepBegin)
	case exectrace.AssistBegin:
		if a.costs&Assists != 0 {
			a.follow(e.G, &m.Goroutines[e.G])
		}
	case exectrace.Label:
		if label := a.text(e.Text); a.costs&Workers != 0 && strings.HasPrefix(label, "GC (") && label != "GC (idle)" {
			a.follow(e.G, &m.Goroutines[e.G])
		}
	default:
		if _, marks := a.markers[e.G]; !marks {
			return
		}
		a.follow(e.G, &m.Goroutines[e.G])
	}
	a.curve.set(e.Time, a.lost())
}

// lost returns the share of the processors that the program is without.
func (a *Accumulator) lost() float64 {
	if len(a.pauses) > 0 {
		return 1
	}
	// Old formats give GOMAXPROCS only at the first pause.
	if a.procs == 0 {
		return 0
	}
	return min(1, float64(a.charged)/float64(a.procs))
}

// follow charges the processor that g has, for as long as g is marking.
func (a *Accumulator) follow(slot exectrace.Slot, g *sched.Goroutine) {
	if on, marks := a.markers[slot]; marks {
		a.charge(on, false)
		delete(a.markers, slot)
	}
	if g.Live && (g.Resumes == sched.Assist || g.Resumes == sched.Worker) {
		a.markers[slot] = g.Proc
		a.charge(g.Proc, true)
	}
	if a.wanted = alwaysWanted; len(a.markers) > 0 {
		a.wanted |= wantedWhileMarking
	}
}

func (a *Accumulator) charge(p int32, more bool) {
	if p == exectrace.NoProc {
		return
	}
	for int(p) >= len(a.charges) {
		a.charges = append(a.charges, 0)
	}
	if more {
		if a.charges[p]++; a.charges[p] == 1 {
			a.charged++
		}
	} else if a.charges[p]--; a.charges[p] == 0 {
		a.charged--
	}
}
