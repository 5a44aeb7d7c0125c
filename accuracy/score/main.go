// Score marks lagwhy's answers on the services in cases.json.
//
// It exits 0 when all are right, 1 when one is wrong, and 2 when it cannot run.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/backends"
	"github.com/lagwhy/lagwhy/accuracy/internal/gobuild"
)

const usage = `usage: go run -C accuracy ./score [flags] [CASE...]

  go run -C accuracy ./score billing store-cart      two cases and their controls
  go run -C accuracy ./score -round 3 -runs 10       a round, ten times
  go run -C accuracy ./score -keep /tmp/captures     all, saving the captures
  go run -C accuracy ./score -replay /tmp/captures   mark those again, with no load

Relative paths start from accuracy/.
`

type scorer struct {
	lagwhy, keep, replay string
	round, runs          int
	underRun, measure    bool
	duration             time.Duration

	scratch  string
	backends *backends.Set // nil unless an app is to run
	built    string        // the folder and mod file of the binary in scratch
}

func main() {
	var s scorer
	flag.StringVar(&s.lagwhy, "lagwhy", "", "the `binary` to mark (default: build this checkout's)")
	flag.StringVar(&s.keep, "keep", "", "save the captures in this `folder`")
	flag.StringVar(&s.replay, "replay", "", "analyze the captures that -keep saved in this `folder`")
	flag.IntVar(&s.round, "round", 0, "mark only round `N` (default: every round)")
	flag.IntVar(&s.runs, "runs", 1, "go through the cases `N` times")
	flag.BoolVar(&s.underRun, "run", false, "mark lagwhy run, in place of lagwhy diagnose")
	flag.BoolVar(&s.measure, "measure", false, "mark nothing: print what lagwhy load measures of each service")
	flag.DurationVar(&s.duration, "duration", 6*time.Second, "each measured window, unless the case has its own")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage, "\n")
		flag.PrintDefaults()
	}
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	wrong, err := s.run(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "score:", err)
		os.Exit(2)
	}
	if len(wrong) > 0 {
		fmt.Println("wrong:", strings.Join(wrong, ", "))
		os.Exit(1)
	}
}

func (s *scorer) checkFlags() error {
	switch {
	case s.runs < 1:
		return errors.New("-runs must be at least 1")
	case s.replay != "" && (s.keep != "" || s.underRun || s.measure):
		return errors.New("-replay starts no service: drop it, or drop -keep, -run and -measure")
	case s.measure && (s.keep != "" || s.underRun):
		return errors.New("-measure only puts load on: drop it, or drop -keep and -run")
	}
	return nil
}

// run prints a line per trial and the totals, and returns the trials missed.
func (s *scorer) run(ctx context.Context, names []string) (wrong []string, err error) {
	if err := s.checkFlags(); err != nil {
		return nil, err
	}
	trials, err := readTrials("cases.json", s.round, names)
	if err != nil {
		return nil, err
	}
	if s.scratch, err = os.MkdirTemp("", "lagwhy-score"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(s.scratch)
	if s.lagwhy, err = gobuild.Lagwhy(ctx, s.lagwhy, s.scratch); err != nil {
		return nil, err
	}
	if s.keep != "" {
		if err := os.MkdirAll(s.keep, 0o755); err != nil {
			return nil, err
		}
	}
	if s.replay == "" && slices.ContainsFunc(trials, func(t trial) bool { return t.isApp() }) {
		if s.backends, err = backends.Start(ctx); err != nil {
			return nil, err
		}
		defer s.backends.Stop()
	}
	return s.mark(ctx, trials)
}

func (s *scorer) mark(ctx context.Context, trials []trial) (wrong []string, _ error) {
	marks := newTally(os.Stdout)
	for run := 1; run <= s.runs; run++ {
		for _, t := range trials {
			label := t.label
			if run > 1 {
				label = fmt.Sprint(label, ".", run)
			}
			r, err := s.examine(ctx, t, label+".lagwhy")
			switch {
			case err != nil:
				return nil, fmt.Errorf("%s: %w", label, err)
			case s.measure:
				fmt.Printf("%-26s p50 %6.1f ms  p99 %6.1f ms  %5.0f req/s  %d errors\n", label, r.Load.P50, r.Load.P99, r.Load.Rate, r.Load.Errors)
			default:
				marks.add(t, label, r)
			}
		}
	}
	if !s.measure {
		marks.printTotals()
	}
	return marks.wrong, nil
}

func (s *scorer) examine(ctx context.Context, t trial, file string) (*report, error) {
	if s.replay != "" {
		return s.ask(ctx, nil, "analyze", filepath.Join(s.replay, file))
	}
	if s.keep != "" {
		return s.putLoadOn(ctx, t, filepath.Join(s.keep, file))
	}
	capture := filepath.Join(s.scratch, file)
	defer os.Remove(capture)
	return s.putLoadOn(ctx, t, capture)
}
