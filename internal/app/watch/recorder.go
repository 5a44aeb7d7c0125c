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

	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/watchdog"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

const (
	// streamLength is long because a stall across a renewal is not seen whole. A short one would not spare the target: see package watchdog.
	streamLength = time.Hour
	briefStream  = 2 * time.Minute
	// traceLag is how late a generation may arrive. net/http/pprof never flushes, so its end waits for the next.
	traceLag = 3 * time.Second
)

// keepRecording keeps the last seconds of the target's trace at hand until ctx ends: in the
// agent's flight recorder where that will do, and otherwise here. watching bounds incidents.
func (w *Watcher) keepRecording(ctx, watching context.Context) {
	length := streamLength
	for failures, brief := 0, 0; ctx.Err() == nil; {
		began, upsets := time.Now(), w.upsets()
		if !w.mustStream() && locked(w, func() bool { return w.subject.agent }) && w.fly(ctx) == nil {
			continue
		}
		generations, err := w.stream(ctx, watching, length)
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, watchdog.ErrUnread):
			w.setUntraced(errSuspended)
			w.options.Tell("The trace was dropped: " + errSuspended.Error())
		case generations > 0:
			failures = 0
			if brief++; time.Since(began) > briefStream || w.upsets() != upsets {
				brief = 0
				w.warn("brief", "")
			} else if brief == 3 {
				w.warn("brief", "The trace keeps being cut short, and a capture holds only its last piece: "+
					"reach pprof without a proxy, on an http.Server that has no WriteTimeout")
			}
		case strings.Contains(err.Error(), "WriteTimeout") && length > 2*time.Second:
			length = (length / 2).Truncate(time.Second) // Go 1.22 refuses to outlast it
			continue
		case errors.As(err, new(unusableTrace)):
			// Asking again would get the same, and the old tracer is slow to start.
			w.lackTrace(err)
			for w.upsets() == upsets && time.Since(began) < streamLength/4 && sleep(ctx, retryEvery) {
			}
		case locked(w, w.down):
			failures = 0
		default:
			// The first failures may be an outage that the poll has yet to see, or the last stream winding down.
			if failures++; failures > 1 {
				w.lackTrace(err)
			}
		}
		// Each start of a trace stops the world for a moment.
		sleep(ctx, time.Until(began.Add(retryEvery<<min(failures, 3))))
	}
}

var errSuspended = errors.New("the watch was suspended or starved, and hung up so that the trace would not pile up in the target")

// mustStream reports whether the trace has to be read as it is written.
func (w *Watcher) mustStream() bool {
	return w.options.Trace || slices.ContainsFunc(w.options.Triggers, Trigger.onRequests)
}

func (w *Watcher) lackTrace(why error) {
	w.setUntraced(why)
	w.warn("trace", "There is no trace, so no request latency, and a capture would lack the seconds before: "+why.Error())
}

func (w *Watcher) setUntraced(why error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.untraced = why
}

// An unusableTrace is a reply that cannot be followed, such as the trace of Go 1.21.
type unusableTrace struct{ error }

// upsets counts outages and restarts.
func (w *Watcher) upsets() int { return locked(w, func() int { return w.outages + w.restarts }) }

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
	if !locked(w, func() bool { return w.subject.agent }) {
		ctx = collect.Guarded(ctx)
	}
	asked := time.Now()
	response, err := w.options.Target.Request(ctx, http.MethodGet, fmt.Sprintf("trace?seconds=%g", length.Seconds()))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	splitter, err := exectrace.NewSplitter(response.Body)
	if err != nil {
		return 0, unusableTrace{err}
	}
	r := &ring{header: splitter.Header(), asked: asked, keep: w.options.Before + traceLag, room: w.options.MaxTrace}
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
	// A request that comes to a frozen process waits where the trace does not see it.
	add(Latency, max(p.Worst, p.Oldest, p.Frozen).Seconds())
	if max(p.Worst, p.Oldest) >= p.Frozen {
		values[0].detail = p.Handler
	}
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
