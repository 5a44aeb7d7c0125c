package exectrace

import (
	"cmp"
	"io"
	"math"
	"slices"
)

// decoder is the source for formats 1.22 to 1.26. Each thread writes its own
// events in order; the decoder merges them by time, and lets an event wait
// while the sequence numbers say that another thread's must come first.
type decoder struct {
	file   *io.SectionReader
	format format
	gen    generation
	world

	threads map[uint64]*thread
	queue   []*thread // a heap, by the time of each one's next event
	spare   [][]byte  // buffers of threads that have no more events
	effort  int64     // left for waiting threads; each batch read adds to it

	out *[batchSize]Event
	n   int
	err error
}

// A world is the state of the traced program, but for its threads.
type world struct {
	goroutines  goroutines
	procs       []proc
	generations uint64 // begun so far
	base        uint64 // sets this generation's sequence numbers apart
	last        int64  // the time of the last event
	sampled     int    // of the generation's CPU samples
	gcSeq       uint64
	gcKnown     bool
	collecting  bool
}

type proc struct {
	seq      uint64
	status   uint8
	sweeping bool
}

// A thread is an operating system thread, and a cursor over its events.
type thread struct {
	cursor
	data    []byte // batches[index], padded
	end     int    // of its records
	batches []batch
}

type cursor struct {
	time  int64 // of the next event
	at    int   // where its arguments start
	index int
	id    uint64
	g     Slot
	p     int32
	kind  byte
}

// maxEmitted is the most events that one record turns into.
const maxEmitted = 3

const initialEffort = 1 << 24

func newDecoder(file *io.SectionReader, f format, tables *tables) *decoder {
	return &decoder{
		file: file, format: f, threads: map[uint64]*thread{}, effort: initialEffort,
		gen:   generation{layout: layout{end: HeaderSize}, tables: tables, frameAt: map[uint64]FrameID{}, marked: map[int64][]StackID{}},
		world: world{goroutines: newGoroutines()},
	}
}

func (d *decoder) fill(out *[batchSize]Event) (int, error) {
	d.out, d.n = out, 0
	for d.n < batchSize-maxEmitted && d.err == nil {
		until := int64(math.MaxInt64)
		if d.sampled < len(d.gen.samples) {
			until = d.gen.samples[d.sampled].time
		}
		switch {
		case len(d.queue) > 0 && d.queue[0].time <= until:
			if !d.run(until) && d.err == nil {
				d.overtake()
			}
		case d.sampled < len(d.gen.samples):
			s := d.gen.samples[d.sampled]
			d.sampled++
			d.emit(s.time, Event{Kind: CPUSample, G: d.goroutines.find(s.goroutine), P: s.proc, Stack: d.gen.stack(s.stack)})
		default:
			d.nextGeneration()
		}
	}
	return d.n, d.err
}

// tick gives an event its time. No two events share one, as in x/exp/trace, so
// every record ticks even if it tells nothing new.
func (d *decoder) tick(at int64) int64 {
	d.last = max(at, d.last+1)
	return d.last
}

func (d *decoder) emit(at int64, e Event) {
	e.Time = d.tick(at)
	d.out[d.n] = e
	d.n++
}

// fail stops the decoder at thread t's next event.
func (d *decoder) fail(t *thread, problem string) bool {
	if d.err == nil {
		d.err = damaged("%s, near byte %d", problem, t.batches[t.index].offset+int64(t.at))
	}
	return false
}

func (d *decoder) thread(id uint64) *thread {
	t := d.threads[id]
	if t == nil {
		t = &thread{cursor: cursor{id: id, p: NoProc}}
		d.threads[id] = t
	}
	return t
}

func (d *decoder) nextGeneration() {
	if d.err = d.gen.load(d.file, d.format, d.gen.end); d.err != nil {
		return
	}
	d.emit(d.gen.extent().Start, Event{Kind: Generation, Value: d.generations, P: NoProc})
	d.generations++
	d.base, d.sampled = d.generations<<40, 0
	for id, t := range d.threads {
		if t.g == NoGoroutine && t.p == NoProc {
			delete(d.threads, id)
		}
	}
	for _, t := range d.dealBatches() {
		if t.index = -1; d.nextBatch(t) {
			d.queue = append(d.queue, t)
			d.up(len(d.queue) - 1)
		}
	}
}

// dealBatches gives each thread its batches, and returns those that have any.
func (d *decoder) dealBatches() []*thread {
	var busy []*thread
	for _, b := range d.gen.batches {
		if b.first == wireStrings || b.first == wireStacks || b.first == wireSamples ||
			b.first == wireSync || b.first == wireFrequency {
			continue
		}
		t := d.thread(b.thread)
		if len(t.batches) == 0 {
			busy = append(busy, t)
		}
		t.batches = append(t.batches, b)
	}
	return busy
}

// nextBatch moves t to the first event of its next batch, if there is one.
func (d *decoder) nextBatch(t *thread) bool {
	if t.index++; t.index == len(t.batches) {
		// Buffers are shared out afresh, or every thread would come to hold a full one.
		if len(d.spare) < 64 {
			d.spare = append(d.spare, t.data)
		}
		t.data, t.batches = nil, nil
		return false
	}
	if !d.readBatch(t) {
		return false
	}
	t.time = d.gen.rate.nanoseconds(t.batches[t.index].ticks)
	return d.peek(t, 0)
}

func (d *decoder) readBatch(t *thread) bool {
	b := t.batches[t.index]
	if last := len(d.spare) - 1; last >= 0 && t.data == nil {
		t.data, d.spare = d.spare[last], d.spare[:last]
	}
	data, err := b.read(d.file, t.data)
	if err != nil {
		d.err = err
		return false
	}
	t.data, t.end = data, int(b.size)
	d.effort += 32 * int64(b.size)
	return true
}

// peek reads the kind and time of the event at t.data[i], or of the next
// batch's first. It reports whether t has such an event.
func (d *decoder) peek(t *thread, i int) bool {
	if i > t.end {
		return d.fail(t, "an event runs past its batch")
	} else if i == t.end {
		return d.nextBatch(t)
	}
	var ticks uint64
	t.kind = t.data[i]
	ticks, t.at = uvarint(t.data, i+1)
	if t.time += d.gen.rate.nanoseconds(ticks); uint64(t.time) > maxTime {
		return d.fail(t, "a time is out of range")
	}
	return true
}

// overtake is for when the earliest event must wait: clocks differ a little
// between cores. It applies the earliest one that need not.
func (d *decoder) overtake() {
	// Real traces seldom come here. A made-up one could at every event, with
	// any number of threads, and take for ever.
	if d.effort -= int64(len(d.queue)); d.effort < 0 {
		d.fail(d.queue[0], "too many events are out of order")
		return
	}
	slices.SortFunc(d.queue, func(a, b *thread) int { return cmp.Compare(a.time, b.time) })
	for i, t := range d.queue {
		if next, ok := d.apply(t); ok {
			d.requeue(i, d.peek(t, next))
			return
		} else if d.err != nil {
			return
		}
	}
	d.fail(d.queue[0], "no thread's next event can happen")
}

// requeue puts the thread at i in its place, or drops it if it has no more events.
func (d *decoder) requeue(i int, more bool) {
	if more {
		d.down(d.up(i))
		return
	}
	for ; i > 0; i = (i - 1) / 2 {
		d.queue[i] = d.queue[(i-1)/2]
	}
	last := len(d.queue) - 1
	d.queue[0] = d.queue[last]
	if d.queue = d.queue[:last]; last > 0 {
		d.down(0)
	}
}

func (d *decoder) up(i int) int {
	q := d.queue
	for parent := (i - 1) / 2; i > 0 && q[i].time < q[parent].time; i, parent = parent, (parent-1)/2 {
		q[i], q[parent] = q[parent], q[i]
	}
	return i
}

func (d *decoder) down(i int) {
	q := d.queue
	t := q[i]
	for child := 2*i + 1; child < len(q); i, child = child, 2*child+1 {
		if child+1 < len(q) && q[child+1].time < q[child].time {
			child++
		}
		if q[child].time >= t.time {
			break
		}
		q[i] = q[child]
	}
	q[i] = t
}
