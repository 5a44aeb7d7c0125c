// Package bench runs a package's benchmarks: timed repeats first, and then,
// so that no profiler touches the times, a CPU and an allocation profile of each.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

const (
	// DefaultRepeat is enough runs to judge some 300 metrics together.
	DefaultRepeat = 8
	// MaxRepeat is far past the point where more runs help.
	MaxRepeat = 1000
	// Many short runs show the noise better than a few long ones.
	defaultBenchtime = "250ms"
)

// Options say what to run.
type Options struct {
	Dir      string   // where the go command runs; "" for the current directory
	Packages []string // patterns, as go test takes them
	Flags    []string // for go test
	Repeat   int      // timed runs; 0 for the -count in Flags, or else DefaultRepeat
	Against  string   // a git revision to run in turn with the working tree
	NoSource bool     // leave out the escape analysis, which quotes source text
	// ProfileLength is how long each benchmark is profiled; 0 chooses by their number.
	ProfileLength time.Duration
	Progress      *terminal.Progress
}

// A Result is the evidence of the working tree and, with Against, of that revision.
type Result struct {
	Current, Against *capture.Capture
}

// Run builds and measures. Once a round of timed runs is done, the end of ctx
// only cuts it short.
func Run(ctx context.Context, opts Options) (*Result, error) {
	defer opts.Progress.Clear()
	flags, err := parseFlags(opts.Flags)
	if err != nil {
		return nil, err
	}
	opts.Repeat = cmp.Or(opts.Repeat, flags.count, DefaultRepeat)
	if opts.Repeat < 1 || opts.Repeat > MaxRepeat {
		return nil, fmt.Errorf("the number of runs must be from 1 to %s, not %d", units.Count(MaxRepeat), opts.Repeat)
	}
	dir, err := filepath.Abs(opts.Dir)
	if err == nil {
		dir, opts.Packages, err = locate(dir, opts.Packages)
	}
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "lagwhy-bench-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)

	s := &session{Options: opts, current: &revision{dir: dir, scratch: scratch, flags: flags, buildFlags: flags.build}}
	if err = s.build(ctx); err == nil {
		err = s.time(ctx)
	}
	if err != nil && ctx.Err() != nil {
		return nil, errors.New("stopped before every benchmark had run once")
	} else if err != nil {
		return nil, err
	}
	return s.profile(ctx)
}

// A session is one use of bench.
type session struct {
	Options
	packages         []goPackage
	current, against *revision
	overlay          *overlay
}

func (s *session) revisions() []*revision {
	if s.against == nil {
		return []*revision{s.current}
	}
	return []*revision{s.against, s.current}
}

func (s *session) build(ctx context.Context) (err error) {
	r := s.current
	if s.packages, err = listPackages(ctx, r.dir, s.Packages, r.buildFlags); err != nil {
		return err
	}
	if s.Against != "" {
		if slices.ContainsFunc(r.buildFlags, func(flag string) bool { return strings.HasPrefix(flag, "-overlay=") }) {
			return errors.New("--against builds with an overlay of its own: leave out -overlay")
		}
		if s.overlay, err = newOverlay(ctx, s.packages[0].Dir, s.Against, r.scratch); err != nil {
			return err
		}
		r.warnings = s.overlay.warnings
		if len(s.overlay.replace) == 0 {
			r.warnings = append(r.warnings, "the working tree is the same as "+s.Against)
		}
	}
	if err := r.buildAll(ctx, s.packages, s.Progress); err != nil || s.Against == "" {
		return err
	}
	return s.buildAgainst(ctx)
}

func (s *session) buildAgainst(ctx context.Context) error {
	r := s.current
	overlayFlag, err := s.overlay.flag(r.scratch)
	if err != nil {
		return err
	}
	s.against = &revision{ref: s.Against, dir: r.dir, scratch: r.scratch, flags: r.flags,
		buildFlags: append(slices.Clone(r.buildFlags), overlayFlag)}
	packages := slices.DeleteFunc(slices.Clone(s.packages), s.overlay.lacks)
	if len(packages) == 0 {
		return fmt.Errorf("%s does not exist at %s: choose a later revision", s.packages[0].ImportPath, s.Against)
	}
	return s.against.buildAll(ctx, packages, s.Progress)
}

// time makes the timed runs.
func (s *session) time(ctx context.Context) error {
	began := time.Now()
	if err := s.round(ctx, 0, s.revisions()); err != nil {
		return err
	}
	count := len(s.current.results.Benchmarks)
	if count == 0 {
		return fmt.Errorf("no benchmark that matches %q ran in %s: list them with go test -list '^Benchmark'",
			s.current.flags.pattern, strings.Join(s.Packages, " "))
	}
	s.Progress.Step("Timing %s, %s each (about %s)", units.Plural(count, "benchmark"),
		units.Plural(s.Repeat, "run"), units.Duration(time.Since(began)*time.Duration(s.Repeat)))
	if s.against != nil && !s.shareBenchmarks() {
		if err := s.borrowBenchmarks(ctx); err != nil {
			return err
		}
	}
	for round := 1; round < s.Repeat; round++ {
		// Each side goes first as often as the other, which cancels a steady drift.
		order := s.revisions()
		if round%2 == 1 {
			slices.Reverse(order)
		}
		if err := s.round(ctx, round, order); ctx.Err() != nil {
			s.current.fallShort(capture.Interrupted, "stopped early, after %d of %d runs", round, s.Repeat)
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) round(ctx context.Context, round int, order []*revision) error {
	for _, p := range s.packages {
		for _, r := range order {
			s.Progress.Status("Run %d of %d: %s%s", round+1, s.Repeat, p.ImportPath, r.at())
			if err := r.time(ctx, p); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *session) shareBenchmarks() bool {
	return slices.ContainsFunc(s.current.results.Benchmarks, func(b *benchmark.Benchmark) bool {
		return s.against.results.Find(b.Package, b.Name) != nil
	})
}

// borrowBenchmarks runs the working tree's test files on the other revision's
// code, for the common case that a benchmark is written together with its fix.
func (s *session) borrowBenchmarks(ctx context.Context) error {
	s.overlay.keepTests()
	err := s.buildAgainst(ctx)
	if err == nil {
		err = s.round(ctx, 0, []*revision{s.against})
	}
	if err == nil && !s.shareBenchmarks() {
		err = errors.New("they ran under other names, or not at all")
	}
	if err != nil {
		return fmt.Errorf("%s has none of these benchmarks, and the working tree's do not run on its code: %w", s.Against, err)
	}
	s.current.warnings = append(s.current.warnings,
		s.Against+" has none of these benchmarks, so it ran with the working tree's test files")
	return nil
}

func (s *session) profile(ctx context.Context) (*Result, error) {
	name := path.Base(cmp.Or(s.packages[0].Module.Path, s.packages[0].ImportPath))
	if len(s.packages) == 1 {
		name = path.Base(s.packages[0].ImportPath)
	}
	if ctx.Err() == nil {
		s.Progress.Step("Profiling CPU and allocations")
	}
	captures := map[*revision]*capture.Capture{}
	for _, r := range s.revisions() {
		if ctx.Err() == nil {
			r.profile(ctx, s.ProfileLength, s.Progress)
		}
		if err := r.keep(); err != nil {
			s.Progress.Step("Warning: %v", err)
		}
		c, err := r.capture(name)
		if err != nil {
			return nil, err
		}
		if captures[r] = c; !s.NoSource && r == s.current {
			s.Progress.Status("Asking the compiler what escapes")
			r.explain(ctx, c)
		}
	}
	return &Result{Current: captures[s.current], Against: captures[s.against]}, nil
}
