package runtimelog

import (
	"slices"
	"time"
)

// records are a log's lines before they are told apart by process.
type records struct {
	cycles  []Cycle
	samples []SchedSample
	order   []record

	sources []source
	byName  map[string]int32
}

// A record stands for the next of the cycles, or of the samples.
type record struct {
	cycle  bool
	source int32
	run    int32 // -1 for a line that was logged twice
}

type source struct {
	name  string
	lines int
}

func (r *records) addCycle(cycle Cycle, source string) {
	r.cycles = append(r.cycles, cycle)
	r.order = append(r.order, record{cycle: true, source: r.countLine(source)})
}

func (r *records) addSample(sample SchedSample, source string) {
	r.samples = append(r.samples, sample)
	r.order = append(r.order, record{source: r.countLine(source)})
}

func (r *records) countLine(name string) int32 {
	id, known := r.byName[name]
	if !known && len(r.sources) >= maxSources {
		name = ""
		id, known = r.byName[name]
	}
	if !known {
		if r.byName == nil {
			r.byName = map[string]int32{}
		}
		id = int32(len(r.sources))
		r.byName[name], r.sources = id, append(r.sources, source{name: name})
	}
	r.sources[id].lines++
	return id
}

// newestFirst reports whether the lines run backwards, as log viewers export them.
func (r *records) newestFirst() bool {
	votes := 0
	for i := 1; i < len(r.cycles); i++ {
		switch r.cycles[i].Number - r.cycles[i-1].Number {
		case 1:
			votes--
		case -1:
			votes++
		}
	}
	for i := 1; i < len(r.samples); i++ {
		if r.samples[i].At < r.samples[i-1].At {
			votes++
		} else {
			votes--
		}
	}
	return votes > 0
}

// A tail is how far one run has got.
type tail struct {
	run    int32
	source int32
	cycle  *Cycle
	sample *SchedSample
}

// precedes reports whether c can come later in the run, and whether it is the very next.
func (t *tail) precedes(c *Cycle) (later, next bool) {
	if t.cycle == nil {
		return true, c.Number == 1
	}
	later = c.Number > t.cycle.Number && c.At >= t.cycle.At
	return later, later && c.Number == t.cycle.Number+1
}

func (t *tail) precedesSample(s *SchedSample) bool {
	const skew = time.Second // the two kinds of line count from slightly different moments
	return (t.sample == nil || s.At > t.sample.At) && (t.cycle == nil || s.At+skew >= t.cycle.At)
}

// maxTails is how many processes can write to one log at the same time.
const maxTails = 256

// split tells the processes apart. Within one, numbers and times only rise, so
// a fall is a restart or another process that writes to the same log.
func (r *records) split() []Run {
	if r.newestFirst() {
		slices.Reverse(r.cycles)
		slices.Reverse(r.samples)
		slices.Reverse(r.order)
	}
	var runs []Run
	var tails []tail // the one that grew last comes first
	cycles, samples, repeats := r.cycles, r.samples, false
	for i := range r.order {
		rec := &r.order[i]
		var at int
		var repeat bool
		if rec.cycle {
			at, repeat = r.placeCycle(tails, &cycles[0], rec.source)
		} else {
			at, repeat = r.placeSample(tails, &samples[0], rec.source)
		}
		if at < 0 {
			at = min(len(tails), maxTails-1)
			tails = append(tails[:at], tail{run: int32(len(runs)), source: rec.source})
			runs = append(runs, Run{Source: r.sources[rec.source].name})
		}
		t := tails[at]
		if r.sources[rec.source].lines > r.sources[t.source].lines {
			t.source, runs[t.run].Source = rec.source, r.sources[rec.source].name
		}
		if rec.cycle {
			t.cycle, cycles = &cycles[0], cycles[1:]
		} else {
			t.sample, samples = &samples[0], samples[1:]
		}
		copy(tails[1:], tails[:at])
		tails[0], rec.run = t, t.run
		if repeat {
			rec.run, repeats = -1, true
		}
	}
	if len(runs) == 1 && !repeats {
		runs[0].Cycles, runs[0].Sched = r.cycles, r.samples
	} else {
		r.deal(runs)
	}
	return runs
}

// deal copies each record to its run.
func (r *records) deal(runs []Run) {
	cycles, samples := r.cycles, r.samples
	for _, rec := range r.order {
		if rec.cycle {
			if rec.run >= 0 {
				runs[rec.run].Cycles = append(runs[rec.run].Cycles, cycles[0])
			}
			cycles = cycles[1:]
		} else {
			if rec.run >= 0 {
				runs[rec.run].Sched = append(runs[rec.run].Sched, samples[0])
			}
			samples = samples[1:]
		}
	}
}

// stray reports whether a name is so rare that it may be no process's: the end
// of another line, or a prefix that changes every time.
func (r *records) stray(source int32) bool {
	lines := r.sources[source].lines
	return lines == 1 || lines*20 < len(r.order)
}

// placeCycle returns the tail that c continues, or -1, and whether c repeats the line before.
func (r *records) placeCycle(tails []tail, c *Cycle, source int32) (at int, repeat bool) {
	afterGap, adopted, latest := -1, -1, true
	for i := range tails {
		t := &tails[i]
		later, next := t.precedes(c)
		if t.source != source {
			if next && adopted < 0 && (r.stray(source) || r.sources[t.source].lines == 1) {
				adopted = i
			}
			continue
		}
		if next {
			return i, false
		}
		if latest && t.cycle != nil && *t.cycle == *c {
			return i, true
		}
		if latest && later {
			afterGap = i
		}
		latest = false
	}
	if afterGap >= 0 {
		return afterGap, false
	}
	return adopted, false
}

func (r *records) placeSample(tails []tail, s *SchedSample, source int32) (at int, repeat bool) {
	for i := range tails {
		t := &tails[i]
		if t.source != source && r.sources[source].lines > 1 && r.sources[t.source].lines > 1 {
			continue
		}
		if t.precedesSample(s) {
			return i, false
		}
		// A restart also prints 0ms again.
		if i == 0 && t.sample != nil && t.sample.At == s.At && (s.At > 0 || t.cycle == nil) {
			return i, true
		}
	}
	return -1, false
}
