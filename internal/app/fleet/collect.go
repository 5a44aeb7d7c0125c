package fleet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
	"github.com/lagwhy/lagwhy/internal/report"
)

// Options describe a fleet's collection.
type Options struct {
	collect.Options // of each window. Without LoadOf, its Load is one that all instances share

	LoadOf   func(Listing) (*load.Plan, error) // each instance's own load; may be nil
	Parallel int                               // the most instances that are recorded at once
	Folder   string                            // new or empty
	Sample   *report.FleetSample               // how the instances were picked; nil if they are all
}

// shared reports whether one load is for all instances.
func (o Options) shared() bool { return o.Load != nil && o.LoadOf == nil }

const (
	// knocksAtOnce bounds the first requests, which cost an instance next to nothing.
	knocksAtOnce = 128
	// An instance has as long as the window to answer the first, so that a silent one delays nobody, and at least this.
	shortestKnock = 5 * time.Second
)

// ErrNoAnswer is wrapped in the error for a fleet of which no instance gave a capture.
var ErrNoAnswer = errors.New("no instance could be measured")

// A sweep is one pass over a fleet.
type sweep struct {
	Options
	instances []Instance
	index     *index // each goroutine writes only its own instance's entry
	done      atomic.Int64
}

// Collect saves a capture of each instance that answers, for Diagnose to read.
// When ctx ends it keeps what there is. It fails only if it has no capture.
func Collect(ctx context.Context, instances []Instance, options Options) error {
	if options.shared() && len(instances) > options.Parallel {
		return fmt.Errorf("one load for all %d instances needs them recorded at once: add --parallel %[1]d or --sample %d, or give each its own load with {host} in --load",
			len(instances), options.Parallel)
	}
	if err := capture.CheckSpool(); err != nil {
		return err
	}
	s := &sweep{Options: options, instances: instances, index: newIndex(instances, options.Sample)}
	// Written first as well, so that a run that is killed leaves a folder that can be read.
	made, err := s.index.begin(s.Folder)
	if err != nil {
		return err
	}
	if s.shared() {
		s.together(ctx)
	} else {
		s.inTurn(ctx)
	}
	s.Progress.Clear()
	if slices.ContainsFunc(s.index.Instances, func(e entry) bool { return e.Error == "" }) {
		return s.index.write(s.Folder)
	}
	_ = os.Remove(filepath.Join(s.Folder, indexName))
	if made {
		_ = os.Remove(s.Folder)
	}
	if ctx.Err() != nil {
		return collect.ErrInterrupted
	}
	return noneError(ErrNoAnswer, s.index.Instances)
}

// noneError gives the first few reasons.
func noneError(what error, entries []entry) error {
	const most = 3
	var lines []string
	for _, e := range entries[:min(len(entries), most)] {
		lines = append(lines, "  "+e.Name+": "+e.Error)
	}
	if len(entries) > most {
		lines = append(lines, "  and "+units.Count(len(entries)-most)+" more")
	}
	return fmt.Errorf("%w:\n%s", what, strings.Join(lines, "\n"))
}

// knock calls answered, concurrently, with each instance that serves profiles.
func (s *sweep) knock(ctx context.Context, answered func(i int)) {
	var knocks errgroup.Group
	knocks.SetLimit(knocksAtOnce)
	for i, in := range s.instances {
		knocks.Go(func() error {
			if err := s.reach(ctx, in); ctx.Err() != nil {
				s.keep(i, nil, collect.ErrInterrupted)
			} else if err != nil {
				s.keep(i, nil, err)
			} else {
				answered(i)
			}
			return nil
		})
	}
	_ = knocks.Wait()
}

func (s *sweep) reach(ctx context.Context, in Instance) error {
	switch {
	case in.Pod == nil:
		ctx, cancel := context.WithTimeout(ctx, max(s.Duration, shortestKnock))
		defer cancel()
		return in.Target.Check(ctx)
	case s.shared():
		return in.Pod.Open(ctx)
	}
	return nil // each forward is a process, so a pod is opened only in its turn
}

// inTurn gives each instance a window of its own. One that does not answer never takes a turn.
func (s *sweep) inTurn(ctx context.Context) {
	workers := min(s.Parallel, len(s.instances))
	how := "Observing"
	if s.LoadOf != nil {
		how = "Putting load on"
	}
	s.Progress.Step("%s %s for %s each, %d at a time", how, units.Plural(len(s.instances), "instance"), units.Duration(s.Duration), workers)
	s.showProgress()
	queue := make(chan int, len(s.instances))
	var working sync.WaitGroup
	for range workers {
		working.Go(func() {
			for i := range queue {
				c, err := s.window(ctx, s.instances[i])
				s.keep(i, c, err)
			}
		})
	}
	s.knock(ctx, func(i int) { queue <- i })
	close(queue)
	working.Wait()
}

func (s *sweep) window(ctx context.Context, in Instance) (c *capture.Capture, err error) {
	options := s.Options.Options
	options.Target, options.Progress = in.Target, nil
	if s.LoadOf != nil {
		if options.Load, err = s.LoadOf(in.Listing); err != nil {
			return nil, err
		}
	}
	if in.Pod == nil {
		return collect.Window(ctx, options)
	}
	if err := in.Pod.Open(ctx); err != nil {
		return nil, err
	}
	return in.Pod.Window(ctx, options)
}

// together records all instances over one window of one load.
func (s *sweep) together(ctx context.Context) {
	s.knock(ctx, func(int) {})
	var subjects []collect.Subject
	var answered []int
	for i, in := range s.instances {
		if s.index.Instances[i].Error == "" {
			subjects, answered = append(subjects, collect.Subject{Target: in.Target}), append(answered, i)
		}
	}
	results := collect.Windows(ctx, s.Options.Options, subjects)
	var describing sync.WaitGroup
	for n, result := range results {
		if pod := s.instances[answered[n]].Pod; pod != nil && result.Capture != nil {
			describing.Go(func() { pod.Describe(ctx, result.Capture) })
		}
	}
	describing.Wait()
	for n, result := range results {
		if c := result.Capture; c != nil {
			// The load's rate and latency are the fleet's: an instance would be misjudged by them.
			if parts := c.Of(capture.Load); len(parts) > 0 {
				var saved bytes.Buffer
				_ = loadresult.Redact(&saved, parts[0].Open()) // it is our own, and in memory
				s.index.Load = saved.Bytes()
			}
			c.Remove(capture.Load)
		}
		s.keep(answered[n], result.Capture, result.Err)
	}
}

// keep saves and releases an instance's capture, or records why there is none.
func (s *sweep) keep(i int, c *capture.Capture, err error) {
	e := &s.index.Instances[i]
	if pod := s.instances[i].Pod; pod != nil {
		pod.Close()
	}
	if c != nil {
		err = c.Save(filepath.Join(s.Folder, e.Capture))
		c.Close()
	}
	if err != nil {
		e.Capture, e.Error = "", strings.TrimPrefix(err.Error(), e.Target+" ")
	}
	s.done.Add(1)
	s.showProgress()
}

func (s *sweep) showProgress() {
	s.Progress.Status("Recording: %d of %d instances done   Ctrl-C keeps what there is", s.done.Load(), len(s.instances))
}
