package comparison

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/source"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/judge/compare"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A Side is the runs of one version.
type Side struct {
	Name string
	Runs []Run // in the order in which they ran, as far as that is known
}

// A Run is what one capture shows. It holds no file open.
type Run struct {
	Report     *report.Report
	Start      time.Time // zero if unknown
	End        time.Time
	Process    capture.Process
	Benchmarks *benchmark.Set

	costs      compare.Costs
	identity   string // the same in copies of one run; "" if unknown
	shortfalls []capture.Shortfall
}

// Open diagnoses a file, or each run in a folder or archive of repeats.
func Open(ctx context.Context, path string, opts diagnosis.Options, progress *terminal.Progress) (Side, error) {
	captures, err := capture.OpenEach(path)
	if err != nil {
		return Side{}, err
	}
	defer func() {
		for _, c := range captures {
			c.Close()
		}
	}()
	return Read(ctx, path, captures, opts, progress)
}

// Read is Open for the captures of a path that are open already.
func Read(ctx context.Context, path string, captures []*capture.Capture, opts diagnosis.Options, progress *terminal.Progress) (Side, error) {
	defer progress.While("Reading " + units.Plural(len(captures), "run") + " in " + path)()
	opts.Disk = cmp.Or(opts.Disk, new(source.Disk))
	side := Side{Name: path, Runs: make([]Run, len(captures))}
	defer runtime.KeepAlive(make([]byte, ballast))
	group, going := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), mostAtOnce))
	for i, c := range captures {
		group.Go(func() error {
			result, err := diagnosis.Run(going, c, opts)
			if err == nil {
				side.Runs[i] = NewRun(c, result)
			}
			return err
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); errors.Is(err, context.Canceled) {
		return Side{}, errors.New("stopped before the comparison was done")
	} else if err != nil {
		return Side{}, fmt.Errorf("%s: %w", path, err)
	}
	if !slices.ContainsFunc(side.Runs, func(r Run) bool { return r.Start.IsZero() }) {
		slices.SortStableFunc(side.Runs, func(a, b Run) int { return a.Start.Compare(b.Start) })
	}
	return side, nil
}

// ballast is never touched, and gives the collector that much more room. Little of a diagnosis
// stays live, so without it there is a cycle for every few megabytes, and those take a quarter of the CPU.
const ballast = 24 << 20

// mostAtOnce bounds the memory of the diagnoses under way, on a machine of many cores.
const mostAtOnce = 16

// NewRun joins a capture's diagnosis with what a comparison needs of its parts.
func NewRun(c *capture.Capture, diagnosed *diagnosis.Result) Run {
	r := diagnosed.Report
	run := Run{Report: r, Start: c.Start, End: c.End, Process: c.Process, Benchmarks: diagnosed.Evidence.Benchmarks}
	if c.Command == "bench" {
		run.costs = compare.BenchmarkCosts(diagnosed.Evidence.EachBenchmark)
	} else {
		run.costs = compare.ProgramCosts(c, diagnosed.Evidence, r.Goroutines.Samples(), figures(r))
	}
	if run.Start.IsZero() && r.Load != nil {
		run.Start = r.Load.Start
	}
	run.identity, run.shortfalls = identify(c), c.AllShortfalls()
	return run
}

// identify goes by when a capture was made, which survives saving it again, and for a loose file by its bytes.
func identify(c *capture.Capture) string {
	if !c.Start.IsZero() {
		return fmt.Sprint(c.Target, " ", c.Start.UnixNano())
	}
	sum := sha256.New()
	for _, part := range c.Parts {
		if _, err := io.Copy(sum, part.Open()); err != nil {
			return ""
		}
	}
	return string(sum.Sum(nil))
}

// withoutCopies counts each run once, since a copy is no repeat. It warns if there were any.
func (s Side) withoutCopies() (Side, []string) {
	seen, all := map[string]bool{}, len(s.Runs)
	s.Runs = slices.DeleteFunc(slices.Clone(s.Runs), func(r Run) bool {
		copied := seen[r.identity]
		seen[r.identity] = r.identity != ""
		return copied
	})
	if copies := all - len(s.Runs); copies == 1 {
		return s, []string{s.Name + " holds a copy of another of its runs, which is left out."}
	} else if copies > 1 {
		return s, []string{fmt.Sprintf("%s holds %d copies of its other runs, which are left out.", s.Name, copies)}
	}
	return s, nil
}
