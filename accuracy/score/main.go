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
	"strings"
	"time"
)

const usage = `usage: go run -C accuracy ./score [flags] [CASE...]

  go run -C accuracy ./score billing geo             two cases and their controls
  go run -C accuracy ./score -keep /tmp/captures     all, saving the captures
  go run -C accuracy ./score -replay /tmp/captures   mark those again, with no load

Relative paths start from accuracy/.
`

type scorer struct {
	lagwhy, keep, replay, scratch string
	duration                      time.Duration
}

func main() {
	var s scorer
	flag.StringVar(&s.lagwhy, "lagwhy", "", "the `binary` to mark (default: build this checkout's)")
	flag.StringVar(&s.keep, "keep", "", "save the captures in this `folder`")
	flag.StringVar(&s.replay, "replay", "", "analyze the captures that -keep saved in this `folder`")
	flag.DurationVar(&s.duration, "duration", 6*time.Second, "each measured window")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage, "\n")
		flag.PrintDefaults()
	}
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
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

// run prints a line per trial and the totals, and returns the trials missed.
func (s *scorer) run(ctx context.Context, names []string) (wrong []string, err error) {
	if s.keep != "" && s.replay != "" {
		return nil, errors.New("-replay makes no captures to keep: drop one of the two flags")
	}
	trials, err := readTrials("cases.json", names)
	if err != nil {
		return nil, err
	}
	if s.scratch, err = os.MkdirTemp("", "lagwhy-score"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(s.scratch)
	if err := s.prepare(ctx); err != nil {
		return nil, err
	}

	ran, right := map[kind]int{}, map[kind]int{}
	for _, t := range trials {
		problems, err := s.examine(ctx, t)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.label, err)
		}
		ran[t.kind]++
		verdict := "right"
		if t.passes(problems) {
			right[t.kind]++
		} else {
			verdict, wrong = "WRONG", append(wrong, t.label)
		}
		fmt.Printf("%s  %-16s %s\n", verdict, t.label, describe(problems))
	}
	for _, k := range []kind{faulty, control, healthy} {
		fmt.Printf("%-8s %d of %d right\n", k, right[k], ran[k])
	}
	return wrong, nil
}

// prepare fills in what the flags left open.
func (s *scorer) prepare(ctx context.Context) error {
	if s.keep == "" {
		s.keep = s.scratch
	}
	if err := os.MkdirAll(s.keep, 0o755); err != nil || s.lagwhy != "" {
		return err
	}
	s.lagwhy = filepath.Join(s.scratch, "lagwhy.exe")
	return goBuild(ctx, "..", "./cmd/lagwhy", s.lagwhy)
}

func (s *scorer) examine(ctx context.Context, t trial) ([]finding, error) {
	file := t.label + ".lagwhy"
	if s.replay != "" {
		return s.problems(ctx, "analyze", filepath.Join(s.replay, file))
	}
	return s.diagnose(ctx, t, filepath.Join(s.keep, file))
}
