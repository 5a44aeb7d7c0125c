package timeline

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/lagwhy/lagwhy/internal/read/exectrace"
)

// The processes under which Perfetto shows the tracks.
const (
	runtimeTracks = iota + 1
	procTracks
	goroutineTracks
	regionTracks
)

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
		texts: map[string][]byte{}, places: map[exectrace.StackID][]byte{}, hasRegions: map[uint64]bool{},
	}
	if to <= 0 {
		p.to = never
	}
	p.printf(`{"displayTimeUnit":"ns","traceEvents":[` + "\n" +
		`{"ph":"M","pid":1,"name":"process_name","args":{"name":"Runtime"}}`)
	for i, name := range []string{"Processors", "Goroutines", "Regions"} {
		p.event(`"M","pid":%d,"name":"process_name","args":{"name":%q}`, procTracks+i, name)
	}
	for _, a := range []Activity{GC, Pause, Log} {
		p.nameTrack(runtimeTracks, uint64(a), laneKey{activity: a}.name(p.names))
	}

	var t *tracker
	until := p.from
	err = each(reader.Next, func(batch []exectrace.Event) bool {
		if t == nil {
			t = newTracker(p.names, batch[0].Time)
			t.sink = p
		}
		for rest := t.feed(batch, until); len(rest) > 0; rest = t.feed(rest, until) {
			p.count(t.read())
			next := rest[0].Time - t.origin
			if next > p.to {
				t.now = p.to
				return false
			}
			until = min(next+counterStep-1, p.to) + 1
		}
		return p.err == nil
	})
	if err != nil {
		return nil, err
	}
	if t.now < p.from {
		return nil, fmt.Errorf("the trace ends at %v, before the part asked for", time.Duration(t.now))
	}
	p.count(t.read())
	t.finish()
	p.printf("\n]}\n")
	return reader.Warnings(), p.out.Flush()
}

// perfetto is the sink that writes trace events of the Chrome format.
type perfetto struct {
	out      *bufio.Writer
	err      error
	names    *names
	from, to int64

	texts      map[string][]byte // as JSON
	places     map[exectrace.StackID][]byte
	shown      []bool // by slot: the goroutine has a span
	procs      []bool // those that are named
	hasRegions map[uint64]bool
	arrows     int
	levels     levels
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

func (p *perfetto) nameTrack(process int, track uint64, name string) {
	p.event(`"M","pid":%d,"tid":%d,"name":"thread_name","args":{"name":%s}`, process, track, quote(name))
}

func (p *perfetto) slice(process int, track uint64, name string, s *Span) {
	start := max(s.Start, p.from)
	p.event(`"X","pid":%d,"tid":%d,"ts":%s,"dur":%s,"name":%s,"cat":"%s","args":{"goroutine":%d,"at":%s}`,
		process, track, micros(start), micros(s.End-start), p.text(name), s.Activity, s.Goroutine, p.place(s.Stack))
}

func (p *perfetto) goroutineSpan(slot exectrace.Slot, s *Span) {
	if s.End <= p.from {
		return
	}
	p.shown = grown(p.shown, int(slot))
	p.shown[slot] = true
	name := s.Activity.String()
	if s.Text != 0 && s.Activity != Runnable {
		name = p.names.reader.String(s.Text)
	}
	p.slice(goroutineTracks, s.Goroutine, name, s)
	if s.Proc != exectrace.NoProc {
		p.procSpan(s)
	}
}

func (p *perfetto) procSpan(s *Span) {
	if p.procs = grown(p.procs, int(s.Proc)); !p.procs[s.Proc] {
		p.procs[s.Proc] = true
		p.nameTrack(procTracks, procTrack(s.Proc), fmt.Sprint("Proc ", s.Proc))
	}
	name := p.names.functions[s.Group]
	if s.Activity != Running {
		name = s.Activity.String()
	}
	p.slice(procTracks, procTrack(s.Proc), name, s)
}

// procTrack avoids 0, which Perfetto takes for the kernel's idle thread.
func procTrack(proc int32) uint64 { return uint64(proc) + 1 }

func (p *perfetto) otherSpan(s *Span, e *exectrace.Event) {
	if s.End < p.from {
		return
	}
	text := p.names.reader.String(s.Text)
	switch s.Activity {
	case Syscall:
		p.procSpan(s)
	case GC:
		p.slice(runtimeTracks, uint64(GC), "GC mark phase", s)
	case Pause:
		p.slice(runtimeTracks, uint64(Pause), text, s)
	case Region:
		if !p.hasRegions[s.Goroutine] {
			p.hasRegions[s.Goroutine] = true
			p.nameTrack(regionTracks, s.Goroutine, p.names.functions[s.Group])
		}
		p.slice(regionTracks, s.Goroutine, text, s)
	case Task:
		const edge = `"%c","pid":%d,"cat":"task","id":%d,"ts":%s,"name":%s`
		p.event(edge, 'b', runtimeTracks, s.Other, micros(max(s.Start, p.from)), p.text(text))
		p.event(edge, 'e', runtimeTracks, s.Other, micros(s.End), p.text(text))
	case Log:
		p.event(`"i","pid":%d,"tid":%d,"ts":%s,"name":%s,"args":{"goroutine":%d,"task":%d,"message":%s}`,
			runtimeTracks, Log, micros(s.Start), p.text(text), s.Goroutine, s.Other, quote(p.names.reader.Message(e)))
	}
}

func (p *perfetto) started(a Arrow) {
	if a.Start < p.from {
		return
	}
	p.arrows++
	const end = `"%c","pid":%d,"tid":%d,"ts":%s,"id":%d,"cat":"wake","name":"wake","bp":"e"`
	p.event(end, 's', goroutineTracks, a.From, micros(a.Start), p.arrows)
	p.event(end, 'f', goroutineTracks, a.To, micros(a.End), p.arrows)
}

func (p *perfetto) ended(slot exectrace.Slot, g *goroutine, _ int64) {
	if int(slot) < len(p.shown) && p.shown[slot] {
		p.shown[slot] = false
		p.nameTrack(goroutineTracks, g.id, p.names.functions[g.group])
	}
	delete(p.hasRegions, g.id)
}

func (p *perfetto) count(r reading) {
	if r.end < p.from {
		return
	}
	for c, level := range r.levels {
		if level != p.levels[c] {
			p.event(`"C","pid":%d,"ts":%s,"name":"%s","args":{"value":%d}`, runtimeTracks, micros(r.end), counterNames[c], level)
		}
	}
	p.levels = r.levels
}
