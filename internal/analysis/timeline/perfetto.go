package timeline

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// The processes under which Perfetto shows the tracks.
const (
	runtimeTracks = iota + 1
	procTracks
	goroutineTracks
	regionTracks
)

// A trackKey is a goroutine, a processor or an activity of the runtime, under one of the processes.
type trackKey struct {
	process int
	id      uint64
}

// counterTracks are the counters' names and units, which Perfetto joins with a space.
var counterTracks = [counters][2]string{
	heap: {"Heap", "bytes"}, heapGoal: {"Heap goal", "bytes"},
	runQueue: {"Runnable", "goroutines"}, running: {"Running", "goroutines"}, alive: {"Live", "goroutines"},
}

// counterStep is the least time between two values of a counter.
const counterStep = int64(100 * time.Microsecond)

// WritePerfetto converts a trace to the JSON that Perfetto and chrome://tracing
// open, which is 20 to 150 times as large. It writes the part between from and
// to, where a to of 0 is the end, and returns the trace's warnings.
func WritePerfetto(w io.Writer, file *io.SectionReader, from, to time.Duration) ([]string, error) {
	reader, err := exectrace.NewReader(file)
	if err != nil {
		return nil, err
	}
	p := &perfetto{
		out: bufio.NewWriterSize(w, 1<<16), names: newNames(reader), from: int64(from), to: int64(to),
		texts: map[string][]byte{}, places: map[exectrace.StackID][]byte{}, tracks: map[trackKey]int{},
	}
	if to <= 0 {
		p.to = never
	}
	p.printf(`{"displayTimeUnit":"ns","traceEvents":[` + "\n" +
		`{"ph":"M","pid":1,"name":"process_name","args":{"name":"Runtime"}}`)
	for i, name := range []string{"Processors", "Goroutines", "Regions"} {
		p.event(`"M","pid":%d,"name":"process_name","args":{"name":%q}`, procTracks+i, name)
	}
	for process := runtimeTracks; process <= regionTracks; process++ {
		p.event(`"M","pid":%d,"name":"process_sort_index","args":{"sort_index":%[1]d}`, process)
	}

	var t *tracker
	until := p.from
	err = each(reader.Next, func(batch []exectrace.Event) bool {
		if t == nil {
			t = newTracker(p.names, batch[0].Time)
			t.sink = p
		}
		for rest := t.feed(batch, until, nil); len(rest) > 0; rest = t.feed(rest, until, nil) {
			p.count(t.read())
			next := rest[0].Time - t.machine.Origin
			if next > p.to {
				t.machine.Skip(p.to)
				return false
			}
			until = min(next+counterStep-1, p.to) + 1
		}
		return p.err == nil
	})
	if err != nil {
		return nil, err
	}
	if t.machine.Now < p.from {
		return nil, fmt.Errorf("the trace ends at %v, before the part asked for", time.Duration(t.machine.Now))
	}
	for c := range p.levels {
		p.levels[c] = -1 // a viewer may draw a counter only as far as its last value
	}
	p.count(t.read())
	t.finish()
	p.nameSharedTracks()
	p.printf("\n]}\n")
	return reader.Warnings(), p.out.Flush()
}

// perfetto is the sink that writes trace events of the Chrome format.
type perfetto struct {
	out      *bufio.Writer
	err      error
	names    *names
	from, to int64

	texts    map[string][]byte // as JSON
	places   map[exectrace.StackID][]byte
	tracks   map[trackKey]int
	procs    int32
	pauseEnd int64
	arrows   int
	levels   levels
}

func (p *perfetto) printf(format string, args ...any) { _, p.err = fmt.Fprintf(p.out, format, args...) }

func (p *perfetto) event(format string, args ...any) {
	p.out.WriteString(",\n{\"ph\":") //nolint:errcheck // a bufio.Writer repeats its error
	p.printf(format, args...)
	p.out.WriteByte('}') //nolint:errcheck // as above
}

func quote(s string) []byte {
	quoted, _ := json.Marshal(s) // which cannot fail for a string
	return quoted
}

func (p *perfetto) text(s string) []byte {
	if p.texts[s] == nil {
		p.texts[s] = quote(s)
	}
	return p.texts[s]
}

// place gives the one frame of a stack that says most.
func (p *perfetto) place(id exectrace.StackID) []byte {
	if p.places[id] == nil {
		text := ""
		if frames := p.names.reader.Stack(id); len(frames) > 0 {
			text = frames.Culprit().Short() + " " + frames.Culprit().Position()
		}
		p.places[id] = quote(text)
	}
	return p.places[id]
}

// micros is a time as the format wants it, in microseconds.
type micros int64

func (m micros) String() string { return fmt.Sprintf("%d.%03d", m/1000, m%1000) }

// A length is written 0.2 ns short, which rounds to what it is. Viewers that add
// floats, or truncate them, would otherwise see neighbours overlap, and drop one.
type length int64

func (l length) String() string {
	if l <= 0 {
		return "0"
	}
	return micros(l-1).String() + "8"
}

// track returns a track's thread ID. Goroutine IDs will not do: Perfetto's have 32 bits,
// one that equals its process's is the main thread, and older releases name threads by ID alone.
func (p *perfetto) track(key trackKey) int {
	if p.tracks[key] == 0 {
		p.tracks[key] = regionTracks + 1 + len(p.tracks)
	}
	return p.tracks[key]
}

// nameTrack names a track, if anything is on it, and gives it its place among the others.
func (p *perfetto) nameTrack(key trackKey, name string) {
	if track := p.tracks[key]; track != 0 {
		p.event(`"M","pid":%d,"tid":%d,"name":"thread_name","args":{"name":%s}`, key.process, track, quote(name))
		p.event(`"M","pid":%d,"tid":%d,"name":"thread_sort_index","args":{"sort_index":%d}`, key.process, track, key.id%(1<<31))
	}
}

func (p *perfetto) nameSharedTracks() {
	for _, a := range []Activity{GC, Pause, Log} {
		p.nameTrack(trackKey{runtimeTracks, uint64(a)}, laneKey{activity: a}.name(p.names))
	}
	for proc := range p.procs {
		p.nameTrack(trackKey{procTracks, uint64(proc)}, fmt.Sprint("Proc ", proc))
	}
}

func (p *perfetto) slice(key trackKey, name string, start int64, s *Span) {
	start = max(start, p.from)
	p.event(`"X","pid":%d,"tid":%d,"ts":%s,"dur":%s,"name":%s,"cat":"%s","args":{"goroutine":%d,"at":%s}`,
		key.process, p.track(key), micros(start), length(s.End-start), p.text(name), s.Activity, s.Goroutine, p.place(s.Stack))
}

func (p *perfetto) goroutineSpan(_ exectrace.Slot, s *Span) {
	if s.End <= p.from {
		return
	}
	name := s.Activity.String()
	if s.Text != 0 && s.Activity != Runnable {
		name = p.names.reader.String(s.Text)
	}
	p.slice(trackKey{goroutineTracks, s.Goroutine}, name, s.Start, s)
	if s.Proc != exectrace.NoProc {
		p.procSpan(s)
	}
}

func (p *perfetto) procSpan(s *Span) {
	p.procs = max(p.procs, s.Proc+1)
	name := stack.Frame{Function: p.names.functions[s.Group]}.Short()
	if s.Activity != Running {
		name = s.Activity.String()
	}
	p.slice(trackKey{procTracks, uint64(s.Proc)}, name, s.Start, s)
}

func (p *perfetto) otherSpan(s *Span, e *exectrace.Event) {
	if s.End < p.from {
		return
	}
	text := cmp.Or(p.names.reader.String(s.Text), s.Activity.String())
	switch s.Activity {
	case Syscall:
		p.procSpan(s)
	case GC:
		p.slice(trackKey{runtimeTracks, uint64(GC)}, "GC mark phase", s.Start, s)
	case Pause:
		// One pause can begin before the last has recorded its end, and Perfetto drops a slice that straddles another's end.
		p.slice(trackKey{runtimeTracks, uint64(Pause)}, text, max(s.Start, p.pauseEnd), s)
		p.pauseEnd = s.End
	case Region:
		p.slice(trackKey{regionTracks, s.Goroutine}, text, s.Start, s)
	case Task:
		const edge = `"%c","pid":%d,"cat":"task","id":%d,"ts":%s,"name":%s`
		p.event(edge, 'b', runtimeTracks, s.Other, micros(max(s.Start, p.from)), p.text(text))
		p.event(edge, 'e', runtimeTracks, s.Other, micros(s.End), p.text(text))
	case Log:
		p.event(`"i","pid":%d,"tid":%d,"ts":%s,"name":%s,"cat":"log","s":"t","args":{"goroutine":%d,"task":%d,"message":%s}`,
			runtimeTracks, p.track(trackKey{runtimeTracks, uint64(Log)}), micros(s.Start), p.text(text), s.Goroutine, s.Other, quote(p.names.reader.Message(e)))
	}
}

func (p *perfetto) started(a Arrow) {
	if a.Start < p.from {
		return
	}
	p.arrows++
	const end = `"%c","pid":%d,"tid":%d,"ts":%s,"id":%d,"cat":"wake","name":"wake"%s`
	p.event(end, 's', goroutineTracks, p.track(trackKey{goroutineTracks, a.From}), micros(a.Start), p.arrows, "")
	p.event(end, 'f', goroutineTracks, p.track(trackKey{goroutineTracks, a.To}), micros(a.End), p.arrows, `,"bp":"e"`)
}

// ended names a goroutine's tracks, since its function may not be known before.
func (p *perfetto) ended(_ exectrace.Slot, g goroutine, _ int64) {
	name := fmt.Sprintf("G%d %s", g.ID, stack.Frame{Function: p.names.functions[g.group]}.Short())
	p.nameTrack(trackKey{goroutineTracks, g.ID}, name)
	p.nameTrack(trackKey{regionTracks, g.ID}, name)
}

func (p *perfetto) count(r reading) {
	if r.end < p.from {
		return
	}
	for c, level := range r.levels {
		if level != p.levels[c] {
			p.event(`"C","pid":%d,"ts":%s,"name":"%s","args":{"%s":%d}`, runtimeTracks, micros(r.end), counterTracks[c][0], counterTracks[c][1], level)
		}
	}
	p.levels = r.levels
}
