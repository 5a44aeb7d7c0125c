package evidence

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// column returns one column of a profile, without lagwhy's footprint and without empty samples.
func column(p *profile.Profile, name string) stack.Samples {
	i := p.Column(name)
	if i < 0 {
		return nil
	}
	footprint := make([]bool, len(p.Frames))
	for n, f := range p.Frames {
		footprint[n] = known.OfFunction(f.Function).Any(known.Footprint)
	}
	var samples stack.Samples
next:
	for _, s := range p.Samples {
		for _, frame := range s.Stack {
			if footprint[frame] {
				continue next
			}
		}
		if s.Values[i] != 0 {
			samples = append(samples, stack.Sample{Stack: p.Stack(s), Weight: float64(s.Values[i])})
		}
	}
	return samples
}

// gained returns what each stack has in after beyond what it had in before.
func gained(before, after stack.Samples) stack.Samples {
	had := map[string]float64{}
	for _, s := range before {
		had[s.Stack.Key()] += s.Weight
	}
	var more stack.Samples
	for _, group := range stack.GroupBy(after, func(s stack.Stack) (string, bool) { return s.Key(), true }) {
		if gain := group.Weight - had[group.Key]; gain > 0 {
			more = append(more, stack.Sample{Stack: group.Samples[0].Stack, Weight: gain})
		}
	}
	return more
}

// accumulated returns what a column that counts from the start of the process
// gained between the first snapshot and the last, and in how long. With one
// snapshot, or across a restart, it returns the whole count, over an unknown time.
func (g *gathering) accumulated(snapshots []snapshot, name string) (stack.Samples, time.Duration) {
	first, last := snapshots[0], snapshots[len(snapshots)-1]
	// Both ends of the window are under load, so rates between them are true.
	if n := len(snapshots); n > 2 && last.part.Phase == capture.After && snapshots[n-2].part.ForcedGC {
		last = snapshots[n-2]
	}
	total := column(last.Profile, name)
	if last.Duration > 0 { // a delta profile, in which a negative value is noise
		return gained(nil, total), last.Duration
	}
	// The collector of a program that lagwhy started and that has ended counted from its start.
	if len(snapshots) == 1 || (first.part.Phase != "" && first.part.Phase != capture.Start && first.part.Phase != capture.Before) {
		if g.Manifest.Command == "run" {
			return total, g.Window
		}
		if len(snapshots) == 1 {
			return total, 0
		}
	}
	earlier := column(first.Profile, name)
	if earlier.Total() > total.Total() {
		g.warn("%s counts less than the earlier %s, so they are not of one run of the process: only the later was used",
			last.part.Name, first.part.Name)
		return total, 0
	}
	return gained(earlier, total), g.between(first, last)
}

// Contention is a block or mutex profile.
type Contention struct {
	Samples stack.Samples // nanoseconds of waiting
	Span    time.Duration // 0 for a count from the start of the process
}

// contention returns nil for a profile that is empty, as it is when sampling is off.
func (g *gathering) contention(kind capture.Kind) *Contention {
	snapshots := g.profiles[kind]
	if len(snapshots) == 0 || len(snapshots[len(snapshots)-1].Samples) == 0 {
		return nil
	}
	samples, span := g.accumulated(snapshots, "delay")
	return &Contention{samples, span}
}

// Threads counts the threads that the process has made.
type Threads struct{ First, Last int }

func (g *gathering) joinThreads() {
	count := func(s snapshot) (n int) {
		for _, sample := range s.Samples {
			n += int(sample.Values[0])
		}
		return n
	}
	if snapshots := g.profiles[capture.ThreadCreate]; len(snapshots) > 0 {
		g.Threads = &Threads{count(snapshots[0]), count(snapshots[len(snapshots)-1])}
	} else if s := g.Scheduler; s != nil && s.Threads.Last > 0 {
		g.Threads = &s.Threads
	}
}
