package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/dump"
	"github.com/lagwhy/lagwhy/internal/format/escape"
	"github.com/lagwhy/lagwhy/internal/format/host"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
	"github.com/lagwhy/lagwhy/internal/format/metrics"
	"github.com/lagwhy/lagwhy/internal/format/profile"
	"github.com/lagwhy/lagwhy/internal/format/runtimelog"
)

// Options adjust how evidence is read.
type Options struct {
	// Prepare, if set, sees each profile before it is used, and may name its addresses.
	Prepare func(*profile.Profile) error
	Source  *source.Finder
}

// A gathering holds what has been read until it is joined.
type gathering struct {
	*Evidence
	options  Options
	failures []error

	profiles  map[capture.Kind][]snapshot
	logs      []*runtimelog.Log
	dumps     []dump.Dump
	announced []dump.Dump // by a panic, a fatal error or a signal
	loads     []*loadresult.Result
}

// A snapshot is a profile and its place in the collection.
type snapshot struct {
	*profile.Profile
	part capture.Part
}

// Gather reads every part of c. A part that cannot be read is a warning, unless none can.
func Gather(ctx context.Context, c *capture.Capture, options Options) (*Evidence, error) {
	g := &gathering{
		Evidence: &Evidence{Manifest: c.Manifest, Warnings: slices.Clone(c.Warnings), Source: options.Source},
		options:  options,
		profiles: map[capture.Kind][]snapshot{},
	}
	for _, part := range c.Parts {
		err := g.read(ctx, part)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, errNotEvidence):
		case err != nil:
			g.failures = append(g.failures, fmt.Errorf("%s: %w", part.Name, err))
		default:
			g.Used = append(g.Used, part)
		}
	}
	if len(g.Used) == 0 {
		return nil, errors.Join(append(g.failures, errNothing(len(g.failures)))...)
	}
	for _, err := range g.failures {
		g.warn("%v; it was left out", err)
	}
	g.join()
	return g.Evidence, nil
}

var errNotEvidence = errors.New("not evidence")

func errNothing(failures int) error {
	if failures > 0 {
		return nil
	}
	return errors.New("there is no evidence to diagnose: give a capture, a profile, a trace, a runtime log or a goroutine dump")
}

func (g *gathering) read(ctx context.Context, part capture.Part) error {
	switch part.Kind {
	case capture.Trace:
		return g.readTrace(ctx, part)
	case capture.CPU, capture.Heap, capture.Block, capture.Mutex, capture.Goroutine, capture.GoroutineLeak,
		capture.ThreadCreate, capture.OtherProfile, capture.Kernel:
		return g.readProfile(part)
	case capture.RuntimeLog:
		return readWith(g, part, runtimelog.Read, func(log *runtimelog.Log) []string {
			g.logs = append(g.logs, log)
			return log.Warnings
		})
	case capture.Dump:
		return readWith(g, part, dump.Read, func(file *dump.File) []string {
			g.dumps, g.announced = append(g.dumps, file.Dumps...), append(g.announced, file.Announced...)
			return file.Warnings
		})
	case capture.Inspection:
		return g.readInspection(part)
	case capture.Load:
		return readWith(g, part, loadresult.Read, func(result *loadresult.Result) []string {
			g.loads = append(g.loads, result)
			return nil // merging keeps its warnings
		})
	case capture.Metrics:
		return readWith(g, part, metrics.Read, func(file *metrics.File) []string {
			g.Metrics = file
			return file.Warnings
		})
	case capture.Host:
		return readWith(g, part, host.Read, func(file *host.File) []string {
			g.Host = newHost(file)
			return file.Warnings
		})
	case capture.Benchmark:
		return readWith(g, part, benchmark.Read, func(set *benchmark.Set) []string {
			g.Benchmarks = cmp.Or(g.Benchmarks, &benchmark.Set{})
			g.Benchmarks.Merge(set)
			return set.Warnings
		})
	case capture.Escape:
		return readWith(g, part, escape.Read, func(report *escape.Report) []string {
			g.Escapes = report
			return report.Warnings
		})
	}
	return errNotEvidence
}

// readWith reads a part, and hands the result to keep, which returns its warnings.
func readWith[T any](g *gathering, part capture.Part, read func(io.Reader) (T, error), keep func(T) []string) error {
	result, err := read(part.Open())
	if err == nil {
		g.warnOf(part, keep(result))
	}
	return err
}

func (g *gathering) readProfile(part capture.Part) error {
	p, err := profile.Read(part.Open())
	if err == nil && g.options.Prepare != nil {
		err = g.options.Prepare(p)
	}
	if err != nil {
		return err
	}
	g.warnOf(part, p.Warnings)
	// A heap that grew between two moments is evidence of a leak. No other difference is evidence of anything but itself.
	if p.Form == profile.Difference && part.Kind != capture.Heap {
		g.Differences = append(g.Differences, newDifference(snapshot{p, part}))
		return nil
	}
	if part.Kind == capture.OtherProfile {
		g.warn("%s is not a kind of profile that a check reads: look at it with lagwhy top", part.Name)
	}
	if part.Taken.IsZero() {
		part.Taken = p.Time
	}
	g.profiles[part.Kind] = append(g.profiles[part.Kind], snapshot{p, part})
	return nil
}

func (g *gathering) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(g.Warnings, warning) {
		g.Warnings = append(g.Warnings, warning)
	}
}

func (g *gathering) warnOf(part capture.Part, warnings []string) {
	for _, warning := range warnings {
		// Most readers' warnings read on from the file's name.
		if part.Kind != capture.Metrics && part.Kind != capture.Escape {
			g.warn("%s %s", part.Name, warning)
		} else {
			g.warn("%s: %s", part.Name, warning)
		}
	}
}

// join works out each kind of evidence, in the order in which they need one another.
func (g *gathering) join() {
	for _, kind := range slices.Sorted(maps.Keys(g.profiles)) {
		if kind != capture.CPU && kind != capture.Kernel {
			g.profiles[kind] = g.inOrder(g.profiles[kind])
		}
	}
	g.joinProgram()
	g.joinLoad()
	g.joinScheduler()
	g.joinWindow()
	g.joinRequests()
	g.joinKernel()
	g.joinCPU()
	g.joinHeap()
	g.joinHolders()
	g.joinGC()
	g.joinGoroutines()
	g.joinWaits()
	g.Block, g.Mutex = g.contention(capture.Block), g.contention(capture.Mutex)
	g.joinThreads()
	g.joinBenchmarks()
}

// inOrder sorts snapshots by when they were taken. Where none says, they stay in
// the order given. One that does not say cannot be placed among those that do.
func (g *gathering) inOrder(snapshots []snapshot) []snapshot {
	var timed, untimed []snapshot
	for _, s := range snapshots {
		if s.part.Taken.IsZero() {
			untimed = append(untimed, s)
		} else {
			timed = append(timed, s)
		}
	}
	if len(timed) == 0 {
		return untimed
	}
	for _, s := range untimed {
		g.warn("%s does not say when it was taken, so it cannot be placed beside %s and was left out", s.part.Name, timed[0].part.Name)
	}
	slices.SortStableFunc(timed, func(a, b snapshot) int { return a.part.Taken.Compare(b.part.Taken) })
	return timed
}

func (g *gathering) joinLoad() {
	if len(g.loads) == 0 {
		return
	}
	g.Load = loadresult.Merge(g.loads...)
	for _, warning := range g.Load.Warnings {
		g.warn("%s", warning)
	}
}

func (g *gathering) joinWindow() {
	switch m := g.Manifest; {
	case g.Trace != nil:
		g.Window = g.Trace.Duration
	case !m.Start.IsZero() && m.End.After(m.Start):
		g.Window = m.End.Sub(m.Start)
	case g.Load != nil:
		g.Window = g.Load.Duration
	}
	g.Procs = cmp.Or(g.Procs, g.Manifest.Process.GOMAXPROCS, g.Manifest.Pod.GOMAXPROCS)
}

// between returns the time from one snapshot to a later one, or 0 if that is
// unknown. Time after the load stopped does not count, so that rates hold.
func (g *gathering) between(first, last snapshot) time.Duration {
	from, to := first.part.Taken, last.part.Taken
	if last.part.Phase == capture.After && g.Manifest.End.After(from) {
		to = g.Manifest.End
	}
	if from.IsZero() || !to.After(from) {
		return 0
	}
	return to.Sub(from)
}
