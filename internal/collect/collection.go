package collect

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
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

// graceLimit bounds all that is still fetched after Ctrl-C.
const graceLimit = 3 * time.Second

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
	held    sync.WaitGroup // the reader of the agent's events

	mu     sync.Mutex
	counts map[string]int // parts so far, by name
}

func newCollection(ctx context.Context, options Options, subject Subject) *collection {
	c := &collection{Subject: subject, options: options, counts: map[string]int{}}
	c.capture = capture.New(capture.Manifest{Command: options.Command})
	c.running, c.stop = context.WithCancelCause(ctx)
	c.wanted, c.enough = context.WithCancel(c.running)
	c.usable, c.abandon = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		select {
		case <-ctx.Done():
			time.AfterFunc(graceLimit, c.abandon)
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
	if c.offer, err = c.Target.probe(c.running); err != nil {
		return err
	}
	var arguments []string
	if c.offer.agent {
		if err := c.holdAgent(); err != nil {
			return err
		}
	} else if arguments = c.Target.commandLine(c.running); arguments != nil {
		c.capture.Name = programName(arguments[0])
	}
	return c.identify(arguments)
}

// close lets go of the subject.
func (c *collection) close() {
	c.stop(nil)
	c.abandon()
	c.held.Wait()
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

// miss records, once, that evidence could not be had.
func (c *collection) miss(what string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.ContainsFunc(c.capture.Missing, func(m capture.Missing) bool { return m.What == what }) {
		c.capture.Missing = append(c.capture.Missing, capture.Missing{What: what, How: err.Error()})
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

// snapshot saves one profile. A forced collection comes with heap and goroutineleak only.
func (c *collection) snapshot(phase capture.Phase, kind capture.Kind, forceGC bool) {
	if c.Target == nil || c.usable.Err() != nil {
		return
	}
	endpoint := string(kind)
	if forceGC {
		endpoint += "?gc=1"
	}
	// A profile is as of its request, or of the collection that the request began, and not of its reply.
	taken := time.Now()
	data, err := c.Target.fetchProfile(c.usable, endpoint)
	if err != nil {
		if !c.lost(err) {
			c.miss("the "+string(kind)+" profile", err)
		}
		return
	}
	name := c.name(string(kind)+"-"+string(phase), ".pprof")
	c.capture.Add(capture.Part{Name: name, Kind: kind, Phase: phase, Taken: taken, ForcedGC: forceGC}, data)
}

// counters saves the small cumulative profiles together: each request may queue behind the load.
func (c *collection) counters(phase capture.Phase) {
	var group sync.WaitGroup
	for _, kind := range []capture.Kind{capture.Block, capture.Mutex, capture.ThreadCreate} {
		group.Go(func() { c.snapshot(phase, kind, false) })
	}
	group.Wait()
}

func (c *collection) mayForceGC() bool { return c.options.ForceGC || c.options.Load != nil }

func (c *collection) before() { c.snapshot(capture.Before, capture.Goroutine, false) }

func (c *collection) start() {
	if c.Release != nil {
		return // the program has not begun
	}
	c.snapshot(capture.Start, capture.Heap, c.mayForceGC())
	c.snapshot(capture.Start, capture.Goroutine, false)
	c.counters(capture.Start)
}

func (c *collection) end() {
	c.snapshot(capture.End, capture.Goroutine, false)
	c.counters(capture.End)
	c.snapshot(capture.End, capture.Heap, c.mayForceGC())
	if c.options.Load == nil {
		c.leaks(capture.End)
	}
}

func (c *collection) after() {
	const drain = 300 * time.Millisecond
	if c.Target == nil || !sleep(c.usable, drain) {
		return
	}
	c.snapshot(capture.After, capture.Heap, true)
	c.snapshot(capture.After, capture.Goroutine, false)
	c.leaks(capture.After)
}

// leaks saves the goroutineleak profile, which runs a collection of its own.
func (c *collection) leaks(phase capture.Phase) {
	if c.offer.leakProfile && c.mayForceGC() {
		c.snapshot(phase, capture.GoroutineLeak, true)
	}
}

// record runs the measured window, from now. It returns when the recordings are in.
func (c *collection) record(start time.Time) {
	const snapshots = 3
	length := c.options.Duration
	c.capture.Start = start
	window, closeWindow := context.WithDeadline(c.wanted, start.Add(length))
	defer closeWindow()

	var group sync.WaitGroup
	if c.Target != nil {
		c.startRecordings(&group, start.Add(length))
	}
	c.startHost(window, &group)
	for _, sampler := range c.options.Samplers {
		group.Go(func() {
			if c.PID == 0 {
				c.miss(sampler.What, errors.New("they need the process on this Linux machine: run lagwhy there as root, with --pid if it does not own the port"))
			} else if err := sampler.Sample(window, c.PID, c.capture); err != nil {
				c.miss(sampler.What, err)
			}
		})
	}
	if c.Release != nil {
		c.Release()
	}
	group.Go(func() {
		for i := range time.Duration(snapshots) {
			at := length * (i + 1) / (snapshots + 1)
			if c.options.openEnded() {
				at = min(at, time.Second<<(2*i))
			}
			if !sleep(window, time.Until(start.Add(at))) {
				return
			}
			c.snapshot(capture.During, capture.Heap, false)
			c.snapshot(capture.During, capture.Goroutine, false)
		}
	})

	<-window.Done()
	c.capture.End = start.Add(min(time.Since(start), length))
	if c.wanted.Err() != nil && c.offer.agent {
		// If this fails, the recordings fail too and say why.
		_, _, _ = c.Target.fetch(c.usable, http.MethodPost, "../lagwhy/capture/finish")
	}
	group.Wait()
}

// TargetStopped reports whether a capture's window ended early because the target stopped answering.
func TargetStopped(m capture.Manifest) bool {
	return slices.ContainsFunc(m.Warnings, func(warning string) bool { return strings.HasPrefix(warning, errGone.Error()) })
}

// explainEarlyEnd says why the window is shorter than was asked.
func (c *collection) explainEarlyEnd() {
	measured := c.capture.End.Sub(c.capture.Start)
	cause := context.Cause(c.running)
	switch {
	case cause == nil || errors.Is(cause, errExiting) || errors.Is(cause, errLoadEnded):
	case errors.Is(cause, errGone) && c.Exited != nil: // whoever started it knows more
	case errors.Is(cause, errGone):
		c.capture.Warn("%v %s into the window: see its log for a crash or a kill; this is what was collected until then", errGone, units.Duration(measured))
	case c.options.counted():
		c.capture.Warn("interrupted after %s: this is what was collected until then", units.Duration(measured))
	case measured < c.options.Duration:
		c.capture.Warn("interrupted after %s of %s: this is what was collected until then",
			units.Duration(measured), units.Duration(c.options.Duration))
	}
}

// sleep waits for d, and reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
