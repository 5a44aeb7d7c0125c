package bench

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/version"
	"github.com/lagwhy/lagwhy/internal/code/executable/builds"
	"github.com/lagwhy/lagwhy/internal/collect/escapes"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

// A revision is one version of the code, and what has been measured of it.
type revision struct {
	ref        string // "" for the working tree
	dir        string
	scratch    string
	flags      goTestFlags
	buildFlags []string

	binaries   []*binary
	results    benchmark.Set
	start, end time.Time
	cpu, heap  []*pprof.Profile
	shortfalls []capture.Shortfall
	warnings   []string
}

// at names the revision at the end of a phrase.
func (r *revision) at() string {
	if r.ref == "" {
		return ""
	}
	return " at " + r.ref
}

func (r *revision) buildAll(ctx context.Context, packages []goPackage, progress *terminal.Progress) error {
	r.binaries = nil
	for _, p := range packages {
		progress.Status("Building %s%s", p.ImportPath, r.at())
		b, err := r.build(ctx, p)
		if err != nil {
			return err
		}
		if b != nil {
			r.binaries = append(r.binaries, b)
		}
	}
	return nil
}

// time runs one package's benchmarks once, if this revision has them.
func (r *revision) time(ctx context.Context, p goPackage) error {
	i := slices.IndexFunc(r.binaries, func(b *binary) bool { return b.ImportPath == p.ImportPath })
	if i < 0 {
		return nil
	}
	r.start = cmp.Or(r.start, time.Now())
	results, err := r.binaries[i].time(ctx)
	if err != nil {
		if r.ref != "" {
			err = fmt.Errorf("at %s, %w", r.ref, err)
		}
		return err
	}
	r.results.Merge(results)
	r.end = time.Now()
	return nil
}

func (r *revision) subjects() []subject {
	var subjects []subject
	for _, b := range r.binaries {
		for _, result := range r.results.Benchmarks {
			if result.Package == b.ImportPath {
				subjects = append(subjects, subject{result, b})
			}
		}
	}
	return subjects
}

// profileLength returns how long to profile each benchmark. It is the same
// for all, so that each weighs alike, and at least one op of a slow one.
func profileLength(subjects []subject) time.Duration {
	const usual, shortest, longest, total = time.Second, 200 * time.Millisecond, 3 * time.Second, 30 * time.Second
	n := time.Duration(max(len(subjects), 1))
	length := max(min(max(2*usual/n, usual), total/n), shortest)
	for _, s := range subjects {
		length = max(length, min(time.Duration(s.least("ns/op")), longest))
	}
	return length
}

// profile takes each benchmark's profiles. One that cannot be profiled becomes a warning.
func (r *revision) profile(ctx context.Context, length time.Duration, progress *terminal.Progress) {
	subjects := r.subjects()
	length = cmp.Or(length, profileLength(subjects))
	for i, s := range subjects {
		progress.Status("Profiling %s%s (%d of %d)", s.Name, r.at(), i+1, len(subjects))
		ops := s.opsIn(length)
		cpu, untimed, err := s.cpuProfile(ctx, ops)
		var heap *pprof.Profile
		if err == nil {
			heap, err = s.heapProfile(ctx, ops)
		}
		switch {
		case ctx.Err() != nil:
			r.fallShort(capture.EvidenceMissing, "stopped early: %d of %d benchmarks were profiled", i, len(subjects))
			return
		case err != nil:
			r.fallShort(capture.EvidenceMissing, "%s is not in the profiles: %v", s.Name, err)
			continue
		case untimed:
			r.warnings = append(r.warnings, s.Name+" does much of its work with the timer stopped, and the profiles include that work")
		}
		r.cpu = append(r.cpu, cpu)
		if heap != nil {
			r.heap = append(r.heap, heap)
		}
	}
}

// fallShort warns of something that keeps a gate from passing.
func (r *revision) fallShort(kind capture.ShortfallKind, format string, args ...any) {
	why := fmt.Sprintf(format, args...)
	r.warnings, r.shortfalls = append(r.warnings, why), append(r.shortfalls, capture.Shortfall{Kind: kind, Why: why})
}

// keep saves the binaries for disasm.
func (r *revision) keep() error {
	for _, b := range r.binaries {
		if err := builds.Keep(b.path); err != nil {
			return err
		}
	}
	return nil
}

// capture returns all that was measured.
func (r *revision) capture(name string) (*capture.Capture, error) {
	c := capture.New(capture.Manifest{
		Tool: version.String(), Command: "bench", Name: name, Start: r.start, End: r.end,
		Process: r.binaries[0].process(), Warnings: r.warnings, Shortfalls: r.shortfalls,
	})
	c.Add(capture.Part{Name: "bench.txt", Kind: capture.Benchmark}, r.results.Encode())
	if len(r.cpu) == 0 {
		c.Missing = append(c.Missing, capture.Missing{What: "CPU and allocation profiles", How: "let bench run to its end, and see its warnings"})
		return c, nil
	}
	cpu, err := pprof.Merge(r.cpu)
	if err != nil {
		return nil, err
	}
	heap, err := pprof.Merge(append(slices.Clone(r.heap), noAllocations()))
	if err != nil {
		return nil, err
	}
	heap.TimeNanos, heap.DurationNanos = cpu.TimeNanos, cpu.DurationNanos
	for i, p := range []*pprof.Profile{cpu, heap} {
		data, err := encode(p)
		if err != nil {
			return nil, err
		}
		kind := []capture.Kind{capture.CPU, capture.Heap}[i]
		c.Add(capture.Part{Name: string(kind) + ".pprof", Kind: kind}, data)
	}
	return c, nil
}

// explain adds the escape analysis of the packages that allocate most.
func (r *revision) explain(ctx context.Context, c *capture.Capture) {
	bytesBy := map[string]int64{}
	for _, p := range r.heap {
		for _, sample := range p.Sample {
			if culprit := frames(sample).Culprit(); !culprit.Standard() {
				pkg := strings.TrimSuffix(culprit.Package(), "_test")
				bytesBy[pkg] += sample.Value[1]
			}
		}
	}
	var tested, others []string
	for _, pkg := range slices.SortedFunc(maps.Keys(bytesBy), func(a, b string) int { return cmp.Compare(bytesBy[b], bytesBy[a]) }) {
		if slices.ContainsFunc(r.binaries, func(b *binary) bool { return b.ImportPath == pkg }) {
			tested = append(tested, pkg)
		} else {
			others = append(others, pkg)
		}
	}
	var output []byte
	add := func(compile func(context.Context, string, []string, []string) ([]byte, error), packages []string) {
		if len(packages) == 0 {
			return
		}
		text, err := compile(ctx, r.dir, packages, r.buildFlags)
		if output = append(output, text...); err != nil && ctx.Err() == nil {
			c.Warn("%v", err)
		}
	}
	add(escapes.CompileTests, tested)
	add(escapes.Compile, others)
	if len(output) > 0 {
		c.Add(capture.Part{Name: "escapes.txt", Kind: capture.Escape}, output)
	}
}
