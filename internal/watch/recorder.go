package watch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/read/exectrace"
	"github.com/lagwhy/lagwhy/internal/units"
)

const (
	// streamLength bounds one request for a trace: a target queues in memory what its client does not read.
	streamLength = time.Hour
	// traceLag is how late a generation may arrive. net/http/pprof never flushes, so its end waits for the next.
	traceLag = 3 * time.Second
)

// keepRecording keeps the last seconds of the target's trace at hand until ctx ends: in the
// agent's flight recorder where that will do, and otherwise here. watching bounds incidents.
func (w *Watcher) keepRecording(ctx, watching context.Context) {
	mustStream := w.options.Trace || slices.ContainsFunc(w.options.Triggers, Trigger.onRequests)
	length := streamLength
	for failures := 0; ctx.Err() == nil; {
		began := time.Now()
		if !mustStream && locked(w, func() bool { return w.subject.agent }) && w.fly(ctx) == nil {
			continue
		}
		generations, err := w.stream(ctx, watching, length)
		switch {
		case generations > 0:
			failures = 0
		case err != nil && strings.Contains(err.Error(), "WriteTimeout") && length > 2*time.Second:
			length = (length / 2).Truncate(time.Second) // Go 1.22 refuses to outlast it
			continue
		default:
			// The first failures may be an outage that the poll has yet to see, or the last stream winding down.
			if failures++; failures > 2 && ctx.Err() == nil && !locked(w, w.down) {
				w.warn("trace", fmt.Sprintf("There is no trace, so no request latency, and a capture would lack the seconds before: %v", err))
			}
		}
		if err == nil && length < time.Minute {
			w.warn("timeout", fmt.Sprintf("The server's WriteTimeout cuts the trace every %s, and a capture holds only the last piece: "+
				"serve pprof from an http.Server of its own", units.Duration(length)))
		}
		// Each start of a trace stops the world for a moment.
		sleep(ctx, time.Until(began.Add(min(retryEvery<<min(failures, 4), 10*retryEvery))))
	}
}

// fly holds the agent's flight recorder. It fails only if the recorder did not start.
func (w *Watcher) fly(ctx context.Context) error {
	endpoint := fmt.Sprintf("../lagwhy/flight?seconds=%g&bytes=%d", (w.options.Before + w.options.Interval + aftermath).Seconds(), w.options.MaxTrace)
	response, err := w.options.Target.Request(ctx, http.MethodPost, endpoint)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	w.warn("trace", "")
	w.setRecorder(nil, true)
	_, _ = io.Copy(io.Discard, response.Body) // until either side leaves
	w.setRecorder(nil, false)
	sleep(ctx, retryEvery)
	return nil
}

func (w *Watcher) setRecorder(r *ring, flying bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ring, w.flying = r, flying
}

func (w *Watcher) streaming() bool { return locked(w, func() bool { return w.ring != nil }) }

// stream follows one trace to its end, and returns how many generations it had.
func (w *Watcher) stream(ctx, watching context.Context, length time.Duration) (generations int, err error) {
	response, err := w.options.Target.Request(ctx, http.MethodGet, fmt.Sprintf("trace?seconds=%g", length.Seconds()))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	splitter, err := exectrace.NewSplitter(response.Body)
	if err != nil {
		return 0, err
	}
	r := &ring{header: splitter.Header(), keep: w.options.Before + traceLag, room: w.options.MaxTrace}
	live := traced.Live{Longest: w.options.MaxStall + w.slowestLimit() + 2*traceLag}
	if r.keep += w.slowestLimit(); len(w.alarms) == 0 {
		r.keep = 0
	}
	if w.options.SkipHandler != nil {
		live.Skip = w.options.SkipHandler.MatchString
	}
	defer w.setRecorder(nil, false)
	for ; ; generations++ {
		chunk, err := splitter.Next()
		if errors.Is(err, io.EOF) && generations > 0 {
			return generations, nil
		}
		if err != nil {
			return generations, fmt.Errorf("the trace broke off: %w", err)
		}
		w.mu.Lock()
		r.add(chunk, time.Now(), w.recording != nil && w.recording.ring == r)
		w.ring = r
		w.mu.Unlock()
		period, err := analyse(&live, r.header, chunk)
		if err != nil {
			return generations, err
		}
		w.warn("trace", "")
		w.observe(watching, periodValues(period, r.wall(chunk.End)))
	}
}

// slowestLimit returns the highest limit on requests' latency.
func (w *Watcher) slowestLimit() (limit time.Duration) {
	for _, t := range w.options.Triggers {
		if t.onRequests() {
			limit = max(limit, time.Duration(t.Limit*float64(time.Second)))
		}
	}
	return limit
}

func analyse(live *traced.Live, header []byte, chunk exectrace.Chunk) (traced.Period, error) {
	data := slices.Concat(header, chunk.Data)
	reader, err := exectrace.NewReader(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	if err != nil {
		return traced.Period{}, err
	}
	period, err := live.Add(reader)
	if warnings := reader.Warnings(); err == nil && len(warnings) > 0 {
		err = errors.New("the trace " + warnings[0]) // what follows would not fit what was read
	}
	return period, err
}

func periodValues(p traced.Period, at time.Time) (values []value) {
	add := func(figure Figure, amount float64) {
		values = append(values, value{figure: figure, amount: amount, grade: fromTrace, at: at, lasts: 2 * traceLag})
	}
	add(Latency, max(p.Worst, p.Oldest).Seconds())
	values[0].detail = p.Handler
	add(Pause, p.Pause.Seconds())
	if p.Heap > 0 {
		add(Heap, float64(p.Heap))
	}
	if p.Live > 0 {
		add(LiveHeap, float64(p.Live))
		values[len(values)-1].lasts = betweenCollections
	}
	// A flight recorder's snapshot, or the trace's end, cuts a generation too short for rates.
	if length := p.Duration.Seconds(); length > 0.25 {
		add(Requests, float64(p.Requests)/length)
		add(Cycles, float64(p.Cycles)/length)
		add(Allocation, float64(p.Allocated)/length)
		add(CPU, p.ProcessorsInUse)
		add(Scheduler, p.SchedulerP99.Seconds())
		if p.Requests > 0 {
			add(P50, p.P50.Seconds())
			add(P99, p.P99.Seconds())
		}
	}
	return values
}

// A ring is the latest generations of one streamed trace.
type ring struct {
	header []byte
	keep   time.Duration
	room   int64 // bytes

	chunks []exectrace.Chunk
	size   int64
	zero   time.Time // when the trace's clock began, on this machine's clock
	short  bool      // the oldest generation went for lack of room
	full   bool      // a newer one was refused, to keep the start of an incident
}

// add appends a generation. While held for an incident, the ring gives up none.
func (r *ring) add(chunk exectrace.Chunk, arrived time.Time, held bool) {
	// The generation that arrived soonest gives the best estimate.
	if zero := arrived.Add(-time.Duration(chunk.End)); r.zero.IsZero() || zero.Before(r.zero) {
		r.zero = zero
	}
	if held && (r.full || r.size+chunk.Size > r.room) {
		r.full = true
		return
	}
	if r.full { // it has missed generations
		r.chunks, r.size, r.full = nil, 0, false
	}
	r.chunks, r.size = append(r.chunks, chunk), r.size+chunk.Size
	// Half of the room is left for the stall itself.
	for !held && len(r.chunks) > 1 {
		old := time.Duration(chunk.End-r.chunks[0].End) > r.keep+time.Duration(chunk.End-chunk.Start)
		if !old && r.size <= r.room/2 {
			break
		}
		r.size, r.short = r.size-r.chunks[0].Size, !old
		r.chunks = slices.Delete(r.chunks, 0, 1)
	}
}

func (r *ring) wall(t int64) time.Time { return r.zero.Add(time.Duration(t)) }

func (r *ring) start() time.Time { return r.wall(r.chunks[0].Start) }
func (r *ring) end() time.Time   { return r.wall(r.chunks[len(r.chunks)-1].End) }

// trace returns the ring as it stands. The reader stays valid as the ring moves on.
func (r *ring) trace() io.Reader {
	readers := []io.Reader{bytes.NewReader(r.header)}
	for _, chunk := range r.chunks {
		readers = append(readers, bytes.NewReader(chunk.Data))
	}
	return io.MultiReader(readers...)
}
