package collect

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// Why a collection stops before its time, other than the caller's context.
var (
	errGone      = errors.New("the target stopped answering")
	errExiting   = errors.New("the program is exiting")
	errLoadEnded = errors.New("the load has ended")
)

// A collection is one subject's share of a window.
type collection struct {
	Subject
	options Options
	offer   offer
	capture *capture.Capture
	err     error // why it never reached the window

	running context.Context // until there is a reason to end the window early
	stop    context.CancelCauseFunc
	wanted  context.Context // until then, or until the load's requests are done
	enough  context.CancelFunc
	usable  context.Context // until no request is worth making; outlasts Ctrl-C a little
	abandon context.CancelFunc

	background   sync.WaitGroup // what ends with usable: snapshots, and the reader of the agent's events
	snapshotters map[capture.Kind]*snapshotter
	received     atomic.Int64 // bytes of recordings

	mu      sync.Mutex
	counts  map[string]int  // parts so far, by name
	told    map[string]bool // progress lines
	slowest time.Duration   // of the snapshots that have come
}

func newCollection(ctx context.Context, options Options, subject Subject) *collection {
	c := &collection{Subject: subject, options: options, counts: map[string]int{}, told: map[string]bool{}}
	c.snapshotters = map[capture.Kind]*snapshotter{}
	for _, kind := range snapshotKinds {
		c.snapshotters[kind] = new(snapshotter)
	}
	c.capture = capture.New(capture.Manifest{Command: options.Command})
	c.running, c.stop = context.WithCancelCause(ctx)
	c.wanted, c.enough = context.WithCancel(c.running)
	c.usable, c.abandon = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		select {
		case <-ctx.Done():
			if subject.Target != nil {
				// The recordings of a program that was started here come only at the end, however starved it is.
				subject.Target.graceWhile(func() bool { return subject.Exited != nil && wantsCPU(subject.PID) })
			}
			c.abandon()
		case <-subject.Exited:
			c.lose()
		case <-c.usable.Done():
		}
	}()
	return c
}

// open finds out what the subject is and what it offers.
func (c *collection) open() (err error) {
	if c.Target == nil {
		return nil
	}
	c.capture.Target = c.Target.String()
	defer c.tellIfSlow().Stop()
	if c.offer, err = c.Target.probe(c.running); err != nil {
		return err
	}
	var arguments []string
	if c.offer.agent {
		if err := c.holdAgent(); err != nil {
			return err
		}
	} else {
		arguments = c.readCommandLine()
	}
	return c.identify(arguments)
}

// readCommandLine names the program, and returns its arguments. It can do without, and returns nil.
func (c *collection) readCommandLine() []string {
	var arguments []string
	done := make(chan struct{})
	c.background.Go(func() {
		defer close(done)
		arguments = c.Target.commandLine(c.usable)
	})
	if !c.await(c.running, done, "the command line", patience) || arguments == nil {
		return nil
	}
	c.capture.Name = programName(arguments[0])
	return arguments
}

// close lets go of the subject.
func (c *collection) close() {
	c.stop(nil)
	c.abandon()
	c.background.Wait()
}

// ending stops the collection because the subject is ending by itself.
func (c *collection) ending(cause error) {
	if c.Ending != nil {
		c.Ending()
	}
	c.stop(cause)
}

// lose gives up on a subject that has gone.
func (c *collection) lose() {
	c.ending(errGone)
	c.abandon()
}

// lost reports whether err came from the target's going away, and if so stops the collection.
func (c *collection) lost(err error) bool {
	if c.usable.Err() == nil && failedAs(err, broken) && c.Target.Check(c.usable) != nil && c.usable.Err() == nil {
		c.lose()
	}
	return c.usable.Err() != nil
}

// needed are the kinds of evidence without which a window cannot be called free of problems.
var needed = []capture.Kind{capture.Trace, capture.CPU, capture.Heap, capture.Goroutine}

// miss records, once, that evidence could not be had.
func (c *collection) miss(what string, kind capture.Kind, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.ContainsFunc(c.capture.Missing, func(m capture.Missing) bool { return m.What == what }) {
		return
	}
	c.capture.Missing = append(c.capture.Missing, capture.Missing{What: what, How: err.Error()})
	if slices.Contains(needed, kind) {
		c.capture.FallShort(capture.EvidenceMissing, "%s is missing: %v", what, err)
	}
}

// fallShort records a shortfall that the report is to warn of as well.
func (c *collection) fallShort(kind capture.ShortfallKind, format string, args ...any) {
	c.capture.Warn(format, args...)
	c.capture.FallShort(kind, format, args...)
}

// tellIfSlow says that the target is being waited for, unless it is stopped in time.
func (c *collection) tellIfSlow() *time.Timer {
	return time.AfterFunc(patience, func() { c.tellOnce("Waiting for " + c.Target.String() + " to answer") })
}

func (c *collection) tellOnce(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.told[line] {
		c.told[line] = true
		c.options.Progress.Step("%s", line)
	}
}

// name returns base+extension, numbered from the second time on.
func (c *collection) name(base, extension string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts[base]++; c.counts[base] > 1 {
		base += "-" + strconv.Itoa(c.counts[base])
	}
	return base + extension
}

// record runs the measured window, once w opens. It returns when the recordings are in.
func (c *collection) record(w *sharedWindow) {
	var group sync.WaitGroup
	if c.Target != nil {
		c.startTrace(&group, w)
	}
	w.ready <- struct{}{}
	start, length := w.start(), c.options.Duration
	c.capture.Start = start
	window, closeWindow := context.WithDeadline(c.wanted, start.Add(length))
	defer closeWindow()

	if c.Target != nil {
		c.startProfiles(&group, w)
	}
	c.startHost(window, &group)
	for _, sampler := range c.options.Samplers {
		group.Go(func() {
			if c.PID == 0 {
				c.miss(sampler.What, capture.Kernel, errors.New("they need the process on this Linux machine: run lagwhy there as root, with --pid if it does not own the port"))
			} else if err := sampler.Sample(window, c.PID, c.capture); err != nil {
				c.miss(sampler.What, capture.Kernel, err)
			}
		})
	}
	if c.Release != nil {
		c.Release()
	}
	group.Go(func() { c.during(window) })

	<-window.Done()
	c.capture.End = start.Add(min(time.Since(start), length))
	if c.wanted.Err() != nil && c.offer.agent {
		// If this fails, the recordings fail too and say why.
		_, _, _ = c.Target.fetch(c.usable, http.MethodPost, "../lagwhy/capture/finish")
	}
	group.Wait()
}

// explainEarlyEnd says why the window is shorter than was asked. It is called once the collection is closed.
func (c *collection) explainEarlyEnd(cause error) {
	const kept = "this is what was collected until then"
	measured := c.capture.End.Sub(c.capture.Start)
	because := func(kind capture.ShortfallKind, format string, args ...any) {
		c.capture.Shortfalls = nil // what is missing follows from this
		c.fallShort(kind, format, args...)
	}
	switch {
	case cause == nil || errors.Is(cause, errExiting) || errors.Is(cause, errLoadEnded):
	case errors.Is(cause, errGone) && c.Exited != nil: // whoever started it knows more
	case errors.Is(cause, errGone):
		because(capture.TargetEnded, "%v %s into the window: see its log for a crash or a kill; "+kept, errGone, units.Duration(measured))
	case c.options.counted():
		because(capture.Interrupted, "interrupted after %s: "+kept, units.Duration(measured))
	case measured < c.options.Duration:
		because(capture.Interrupted, "interrupted after %s of %s: "+kept, units.Duration(measured), units.Duration(c.options.Duration))
	}
}
