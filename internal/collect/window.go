// Package collect gets raw evidence out of running processes, through their
// pprof endpoints or the agent, into captures.
package collect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// DefaultMaxTrace is the most trace that is kept of one process, in bytes, unless Options says otherwise.
const DefaultMaxTrace = 512 << 20

// Options describe a measured window.
type Options struct {
	Subject
	Command  string        // for the manifest
	Duration time.Duration // rounded up to whole seconds, which is all that a CPU profile can be asked for
	Load     *load.Plan    // nil to observe the traffic that is there
	ForceGC  bool          // collect garbage before heap snapshots even without Load
	MaxTrace int64
	Samplers []Sampler
	Progress *terminal.Progress
}

// longestCount bounds a window that only a count of requests closes.
const longestCount = 10 * time.Minute

// Length returns the most time that the window can take.
func (o Options) Length() time.Duration {
	length := o.Duration
	if o.counted() {
		length = cmp.Or(o.Load.Duration, longestCount)
		if o.Load.Concurrency == 0 {
			seconds := float64(o.Load.Requests) / cmp.Or(o.Load.Rate, load.DefaultRate)
			length = time.Duration(min(seconds, length.Seconds()) * float64(time.Second))
		}
	}
	return max(time.Second, (length + time.Second - 1).Truncate(time.Second))
}

// counted reports whether a count of requests closes the window.
func (o Options) counted() bool { return o.Load != nil && o.Load.Requests > 0 }

// openEnded reports whether the service's own speed decides when that is.
func (o Options) openEnded() bool { return o.counted() && o.Load.Concurrency > 0 }

// A Subject is a process to collect from. Most need only a Target.
type Subject struct {
	Target *Target // nil for a process that serves no profiles
	PID    int     // on this machine; 0 to look for it

	// The rest is for a process that the caller started.

	Name    string                      // for progress lines, in place of its binary's
	Exited  <-chan struct{}             // closed when it is gone
	Ready   func(context.Context) error // waits until it can be measured
	Release func()                      // lets it begin, once recording has; it then gets no Start snapshots
	Ending  func()                      // told that it is ending by itself
}

// A Sampler watches a process on this machine through the window.
type Sampler struct {
	What string // names its evidence where that is missing
	// Sample adds its parts to c, and returns once ctx ends. An error says how to get what it could not.
	Sample func(ctx context.Context, pid int, c *capture.Capture) error
}

// A Result is what came of one subject. Both fields are set when a process
// never became ready: the capture then shows what it was doing instead.
type Result struct {
	Capture *capture.Capture
	Err     error
}

// Window collects from one subject. When ctx ends, or the subject does, it
// returns what was collected until then. The caller closes any capture
// returned, and may get one beside an error, as Result says.
func Window(ctx context.Context, options Options) (*capture.Capture, error) {
	if err := capture.CheckSpool(); err != nil {
		return nil, err
	}
	result := Windows(ctx, options, []Subject{options.Subject})[0]
	return result.Capture, result.Err
}

// Windows collects from all subjects, in place of options.Subject, over one
// window and under one load. A subject that fails does not stop the others.
func Windows(ctx context.Context, options Options, subjects []Subject) []Result {
	options.Duration = options.Length()
	options.MaxTrace = cmp.Or(options.MaxTrace, DefaultMaxTrace)
	defer options.Progress.Clear()

	var all group
	for _, subject := range subjects {
		all = append(all, newCollection(ctx, options, subject))
	}
	all.each(func(c *collection) {
		if c.err = c.open(); c.err == nil && c.Ready != nil {
			if c.err = c.Ready(c.running); c.err != nil && ctx.Err() == nil {
				c.end()
			}
		}
	})
	if ready := all.ready(); len(ready) > 0 && options.Load != nil {
		ready.underLoad(ctx, options)
	} else if len(ready) > 0 {
		ready.observe(options)
	}

	results := make([]Result, len(all))
	for i, c := range all {
		results[i] = c.result(ctx)
	}
	return results
}

// A group is collections that go through the phases together.
type group []*collection

func (g group) each(step func(*collection)) {
	var steps sync.WaitGroup
	for _, c := range g {
		steps.Go(func() { step(c) })
	}
	steps.Wait()
}

func (g group) ready() (ready group) {
	for _, c := range g {
		if c.err == nil {
			ready = append(ready, c)
		}
	}
	return ready
}

func (g group) observe(options Options) {
	length := "for " + units.Duration(options.Duration)
	if g[0].Exited != nil {
		length = "until it exits, for at most " + units.Duration(options.Duration)
	}
	options.Progress.Step("Observing %s %s", g, length)
	g.each((*collection).start)
	_, recorded := g.record(options)
	recorded()
	g.each((*collection).end)
}

func (g group) underLoad(ctx context.Context, options Options) {
	// Load on nothing would only run up errors.
	loading, stopLoad := context.WithCancel(ctx)
	defer stopLoad()
	go func() {
		g.each(func(c *collection) { <-c.running.Done() })
		stopLoad()
	}()

	g.each((*collection).before)
	plan := *options.Load
	plan.Duration = options.Duration
	stages := units.Duration(plan.Duration) + " measured"
	if options.counted() {
		stages = units.Plural(plan.Requests, "request") + " measured"
	}
	if plan.Warmup > 0 {
		stages = units.Duration(plan.Warmup) + " to warm up, then " + stages
	}
	options.Progress.Step("Putting load on %s: %s", g, stages)
	var recorded func()
	var opened time.Time
	result, err := load.Run(loading, plan, load.Hooks{
		BeforeWindow: func() {
			g.each((*collection).start)
			opened, recorded = g.record(options)
		},
		AfterWindow: func() {
			if options.counted() {
				g.each(func(c *collection) { c.enough() })
			} else if time.Since(opened) < plan.Duration {
				g.each(func(c *collection) { c.stop(errLoadEnded) })
			}
			recorded()
			g.each((*collection).end)
		},
	})
	g.each(func(c *collection) {
		if c.err = err; err != nil || c.capture.Start.IsZero() {
			return
		}
		c.capture.Add(capture.Part{Name: "load.json", Kind: capture.Load}, result.Encode())
		c.after()
	})
}

// A sharedWindow opens for a whole group, and for its load, once their traces have begun.
type sharedWindow struct {
	length time.Duration
	ready  chan struct{} // gets one value from each collection
	opened chan struct{}
	at     time.Time
}

// start and end wait for the window to open.
func (w *sharedWindow) start() time.Time { <-w.opened; return w.at }
func (w *sharedWindow) end() time.Time   { return w.start().Add(w.length) }

// open waits for n collections. One that is stalled joins late, since the others' traces are running.
func (w *sharedWindow) open(n int) {
	<-w.ready
	for late := time.After(alignment); n > 1; n-- {
		select {
		case <-w.ready:
		case <-late:
			n = 0
		}
	}
	w.at = time.Now()
	close(w.opened)
}

// record opens the measured window, and returns when it has. recorded waits until the recordings are in.
func (g group) record(options Options) (start time.Time, recorded func()) {
	w := &sharedWindow{length: options.Duration, ready: make(chan struct{}, len(g)), opened: make(chan struct{})}
	showing, stopShowing := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		defer stopShowing()
		g.each(func(c *collection) {
			if c.running.Err() == nil {
				c.record(w)
			} else {
				w.ready <- struct{}{}
			}
		})
	})
	w.open(len(g))
	running.Go(func() { showWindow(showing, options, w.at) })
	return w.at, running.Wait
}

// showWindow shows how far the window has got, until ctx ends.
func showWindow(ctx context.Context, options Options, start time.Time) {
	const width = 20
	for ok := true; ok; ok = sleep(ctx, 100*time.Millisecond) {
		done := min(time.Since(start), options.Duration)
		if options.openEnded() {
			options.Progress.Status("Recording until the requests are done: %.0f s   Ctrl-C keeps what there is", done.Seconds())
			continue
		}
		bar := terminal.Pad(terminal.Bar(done.Seconds()/options.Duration.Seconds(), width), width)
		options.Progress.Status("Recording ▕%s▏ %.0f of %.0f s   Ctrl-C keeps what there is", bar, done.Seconds(), options.Duration.Seconds())
	}
	options.Progress.Status("Taking the last snapshots")
}

// String names the group for a progress line.
func (g group) String() string {
	switch c := g[0]; {
	case len(g) > 1:
		return units.Plural(len(g), "target")
	case c.Exited != nil:
		return cmp.Or(c.Name, c.capture.Name, "the program")
	default:
		return cmp.Or(c.capture.Name, c.capture.Target)
	}
}

// ErrInterrupted is the error for a collection that Ctrl-C ended with nothing to show.
var ErrInterrupted = errors.New("interrupted before the measured window began: nothing was collected")

// result closes the collection.
func (c *collection) result(ctx context.Context) Result {
	err := cmp.Or(c.err, context.Cause(c.running))
	c.missOverdue()
	c.close()
	if c.err == nil && !c.capture.Start.IsZero() {
		c.explainEarlyEnd(err)
		c.measureAllocation()
		return Result{Capture: c.capture}
	}
	switch {
	case ctx.Err() != nil:
		err = ErrInterrupted
	case c.Exited != nil && errors.Is(err, errGone):
		return Result{c.capture, fmt.Errorf("%w before the measured window began: it has ended, or is stuck or overloaded. See its output, and try a lighter load or a quieter machine", err)}
	case c.Exited != nil:
		return Result{c.capture, err}
	case errors.Is(err, errGone):
		err = errors.New(c.capture.Target + " stopped answering before the measured window began: see its log for a crash or a kill")
	}
	return Result{Err: errors.Join(err, c.capture.Close())}
}
