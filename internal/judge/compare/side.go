package compare

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/diagnosis"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
	"github.com/lagwhy/lagwhy/internal/format/capture"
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

	costs      map[subject]*cost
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
	side := Side{Name: path}
	for i, c := range captures {
		done := progress.While(fmt.Sprintf("Reading %s (%d of %d)", path, i+1, len(captures)))
		result, err := diagnosis.Run(ctx, c, opts)
		done()
		if err = cmp.Or(ctx.Err(), err); errors.Is(err, context.Canceled) {
			return Side{}, errors.New("stopped before the comparison was done")
		} else if err != nil {
			return Side{}, fmt.Errorf("%s: %w", path, err)
		}
		side.Runs = append(side.Runs, NewRun(c, result))
	}
	if side.timed() {
		slices.SortStableFunc(side.Runs, func(a, b Run) int { return a.Start.Compare(b.Start) })
	}
	return side, nil
}

// NewRun joins a capture's diagnosis with what a comparison needs of its parts.
func NewRun(c *capture.Capture, diagnosed *diagnosis.Result) Run {
	r := diagnosed.Report
	run := Run{Report: r, Start: c.Start, End: c.End, Process: c.Process, Benchmarks: diagnosed.Evidence.Benchmarks}
	if c.Command == "bench" {
		run.costs = benchmarkCosts(diagnosed.Evidence.EachBenchmark)
	} else {
		run.costs = programCosts(c, diagnosed.Evidence, r)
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

func (s Side) timed() bool {
	return !slices.ContainsFunc(s.Runs, func(r Run) bool { return r.Start.IsZero() })
}

// interleaved reports whether the sides took turns: no stretch of one side's
// runs is longer than two, or each is one capture and they ran side by side.
func interleaved(before, after Side) bool {
	if !before.timed() || !after.timed() {
		return false
	}
	if len(before.Runs) == 1 && len(after.Runs) == 1 {
		a, b := before.Runs[0], after.Runs[0]
		return a.Benchmarks != nil && !a.Start.Equal(b.Start) && a.Start.Before(b.End) && b.Start.Before(a.End)
	}
	type turn struct {
		at   time.Time
		side int
	}
	var turns []turn
	for i, side := range []Side{before, after} {
		for _, run := range side.Runs {
			turns = append(turns, turn{run.Start, i})
		}
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return a.at.Compare(b.at) })
	for i := 2; i < len(turns); i++ {
		if turns[i].side == turns[i-1].side && turns[i].side == turns[i-2].side {
			return false
		}
	}
	return len(turns) > 4
}

// kinds lists the kinds of evidence that the side holds.
func (s Side) kinds() []string {
	var kinds []string
	for _, run := range s.Runs {
		for _, input := range run.Report.Inputs {
			if !slices.Contains(kinds, input.Kind) && input.Kind != string(capture.Source) {
				kinds = append(kinds, input.Kind)
			}
		}
	}
	return kinds
}
