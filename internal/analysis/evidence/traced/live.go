package traced

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// Live follows a trace that is still being written, a generation at a time.
// Its memory follows the live goroutines, however long it runs. The zero value is ready to use.
type Live struct {
	// Longest, if set, is the age at which a request is taken for a stream, and no longer counts.
	Longest time.Duration
	// Skip, if set, leaves out the requests of the handlers that it accepts.
	Skip func(handler string) bool

	analysis *analysis
	joined   *joined
	served   bool // a server's request was seen, so tasks outside requests are background work
}

// A Period is what one generation says.
type Period struct {
	Duration time.Duration

	Requests        int // that ended in it
	P50, P99, Worst time.Duration
	Oldest          time.Duration // of the requests in flight at its end
	Handler         string        // of the slowest request, ended or not
	Frozen          time.Duration // the longest freeze, in a process that has served requests

	Cycles          int
	Heap, Live      int64 // at its end, and after its last cycle; 0 if unknown
	Allocated       int64
	Pause           time.Duration // the longest, other than lagwhy's
	SchedulerP99    time.Duration
	ProcessorsInUse float64
}

const (
	// mostRemembered is the stacks, strings, causes and tasks at which the analysis starts afresh.
	mostRemembered = 50_000
	// liveQuota is small because only the stories' latencies are used.
	liveQuota = 4
)

// Add reads the next generation, which comes as a trace of its own.
func (l *Live) Add(generation Source) (Period, error) {
	fresh := l.analysis == nil || l.remembered() > mostRemembered
	if fresh {
		l.joined = newJoined()
		l.analysis = newAnalysis(l.joined)
		l.analysis.keeper.quota = liveQuota
	}
	a, j := l.analysis, l.joined
	j.begin(generation, a.goroutines)
	var period Period
	for from, starting := a.now, fresh; ; {
		events, err := generation.Next()
		for i := range events {
			e := &events[i]
			if starting {
				starting, a.summary.Origin = false, e.Time
			}
			// A range that is under way was seen to begin in an earlier generation.
			if (e.Clipped && !fresh) || !j.translate(e) {
				continue
			}
			if e.Kind == exectrace.HeapAlloc && a.collector.heap > 0 {
				period.Allocated += max(int64(e.Value)-a.collector.heap, 0)
			}
			e.Time = max(e.Time, a.summary.Origin+a.now) // generations overlap a little
			a.event(e)
		}
		if errors.Is(err, io.EOF) {
			period.Duration = time.Duration(a.now - from)
			l.takeRequests(&period)
			l.takeRuntime(&period)
			l.takeFreezes(&period)
			return period, nil
		}
		if err != nil {
			return Period{}, err
		}
	}
}

func (l *Live) remembered() int {
	a := l.analysis
	return len(l.joined.stacks) + len(l.joined.strings) + len(a.causes) + len(a.tasks) + len(a.keeper.bands)
}

func (l *Live) counts(handler string, latency time.Duration) bool {
	return (l.Longest == 0 || latency < l.Longest) && (l.Skip == nil || !l.Skip(handler))
}

// takeRequests empties the keeper into p, and looks at the requests in flight.
func (l *Live) takeRequests(p *Period) {
	a := l.analysis
	l.served = l.served || slices.ContainsFunc(a.keeper.bands, func(b *band) bool { return b.count > 0 && b.stories[0].Protocol != Task })
	var ended Requests
	for _, b := range a.keeper.bands {
		for _, story := range b.stories {
			if (!l.served || story.Protocol != Task) && l.counts(story.Handler, story.Latency) {
				story.Weight = float64(b.count) / float64(len(b.stories))
				ended = append(ended, story)
			}
		}
		b.count, b.stories = 0, b.stories[:0]
	}
	a.keeper.kept, a.keeper.quota = 0, liveQuota
	if ended.sort(); len(ended) > 0 {
		worst := ended[len(ended)-1]
		p.Requests, p.P50, p.P99 = int(ended.Count()+0.5), ended.Percentile(0.5), ended.Percentile(0.99)
		p.Worst, p.Handler = worst.Latency, worst.Handler
	}
	for _, g := range a.goroutines {
		if g == nil || g.state == 0 {
			continue
		}
		r := &g.request
		if r.phase != confirmed || r.observer || r.clipped || r.protocol == Task {
			continue
		}
		if age := time.Duration(a.now - r.start); age > p.Oldest && l.counts(r.handler.function, age) {
			if p.Oldest = age; age > p.Worst {
				p.Handler = r.handler.function
			}
		}
	}
}

// takeRuntime moves the collector's and the scheduler's sums into p.
func (l *Live) takeRuntime(p *Period) {
	a := l.analysis
	gc := &a.summary.GC
	if p.Cycles = len(gc.Cycles); p.Cycles > 0 {
		p.Live = gc.Cycles[p.Cycles-1].Live
	}
	p.Heap, p.Pause = a.collector.heap, gc.PauseMax
	for _, pauses := range a.collector.pauses {
		p.Pause = max(p.Pause, time.Duration(pauses.worst))
	}
	a.advanceScheduler()
	p.SchedulerP99 = a.scheduler.latency.percentile(0.99)
	if p.Duration > 0 {
		p.ProcessorsInUse = float64(a.scheduler.busyTime) / float64(p.Duration)
	}
	clear(a.collector.pauses)
	*gc, a.scheduler.latency, a.scheduler.busyTime = GC{}, histogram{}, 0
}

func (l *Live) takeFreezes(p *Period) {
	for _, f := range l.analysis.summary.Freezes {
		if l.served {
			p.Frozen = max(p.Frozen, f.Duration)
		}
	}
	l.analysis.summary.Freezes = nil
}

// joined gives the goroutines, stacks and strings of separate generations one numbering.
type joined struct {
	Source // the present generation

	stacks    []stack.Stack
	strings   []string
	stackIDs  map[string]exectrace.StackID
	stringIDs map[string]exectrace.StringID
	alive     map[uint64]exectrace.Slot // as the generation began
	free      []exectrace.Slot
	unused    exectrace.Slot // this and all above it

	// By the present generation's own numbers; 0 where not yet looked up.
	slotOf   []exectrace.Slot
	stackOf  []exectrace.StackID
	stringOf []exectrace.StringID
}

func newJoined() *joined {
	return &joined{
		stacks: []stack.Stack{nil}, stackIDs: map[string]exectrace.StackID{},
		strings: []string{""}, stringIDs: map[string]exectrace.StringID{},
		alive: map[uint64]exectrace.Slot{},
	}
}

func (j *joined) Stack(id exectrace.StackID) stack.Stack { return j.stacks[id] }
func (j *joined) String(id exectrace.StringID) string    { return j.strings[id] }

func (j *joined) begin(generation Source, goroutines []*goroutine) {
	j.Source, j.unused = generation, exectrace.Slot(max(len(goroutines), 1))
	j.free, j.slotOf, j.stackOf, j.stringOf = j.free[:0], j.slotOf[:0], j.stackOf[:0], j.stringOf[:0]
	clear(j.alive)
	for slot := exectrace.Slot(1); slot < j.unused; slot++ {
		if g := goroutines[slot]; g != nil && g.state != 0 {
			j.alive[g.id] = slot
		} else {
			j.free = append(j.free, slot)
		}
	}
}

// translate renumbers e. It reports false if e only introduces a goroutine that is known.
func (j *joined) translate(e *exectrace.Event) bool {
	if e.Kind == exectrace.GoStatus {
		if slot, known := j.alive[e.Value]; known {
			*cell(&j.slotOf, e.Target) = slot
			return false
		}
	}
	if e.Kind == exectrace.GoStatus || e.Kind == exectrace.GoCreate {
		*cell(&j.slotOf, e.Target) = j.newSlot()
	}
	e.G, e.Target = *cell(&j.slotOf, e.G), *cell(&j.slotOf, e.Target)
	e.Stack, e.TargetStack, e.Text = j.stackID(e.Stack), j.stackID(e.TargetStack), j.stringID(e.Text)
	if e.Kind == exectrace.GoDestroy && e.G != exectrace.NoGoroutine {
		j.free = append(j.free, e.G)
	}
	return true
}

func (j *joined) newSlot() (slot exectrace.Slot) {
	if last := len(j.free) - 1; last >= 0 {
		slot, j.free = j.free[last], j.free[:last]
		return slot
	}
	j.unused++
	return j.unused - 1
}

func (j *joined) stackID(own exectrace.StackID) exectrace.StackID {
	id := cell(&j.stackOf, own)
	if *id == 0 && own != 0 {
		frames := j.Source.Stack(own)
		*id = idFor(j.stackIDs, &j.stacks, frames.Key(), frames)
	}
	return *id
}

func (j *joined) stringID(own exectrace.StringID) exectrace.StringID {
	id := cell(&j.stringOf, own)
	if *id == 0 && own != 0 {
		text := j.Source.String(own)
		*id = idFor(j.stringIDs, &j.strings, text, text)
	}
	return *id
}

func idFor[ID ~uint32, T any](ids map[string]ID, values *[]T, key string, value T) ID {
	id, known := ids[key]
	if !known {
		id = ID(len(*values))
		ids[key], *values = id, append(*values, value)
	}
	return id
}

// cell returns the place of index in table, which it lengthens with zeros if need be.
func cell[T ~int32 | ~uint32](table *[]T, index T) *T {
	for int(index) >= len(*table) {
		*table = append(*table, 0)
	}
	return &(*table)[index]
}
