// Replays marks lagwhy on performance fixes that were merged in public projects.
// It builds the releases on either side of each fix, diagnoses both under a workload,
// and counts how often the first finding names a function that the maintainers changed.
//
//	go run -C replays . [-set N] [-lagwhy BIN] [-keep DIR] [-replay DIR] [-measure] [NAME...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
)

var (
	set      = flag.Int("set", 0, "run only this `set`")
	lagwhy   = flag.String("lagwhy", "", "the `binary` to mark (default: built from this checkout)")
	keep     = flag.String("keep", "", "save the captures and first reports in this `folder`")
	saved    = flag.String("replay", "", "mark the captures that -keep saved in this `folder`, and run nothing")
	measure  = flag.Bool("measure", false, "only measure both sides with lagwhy load, and diagnose nothing")
	runs     = flag.Int("runs", 6, "runs of each side; with fewer than 6, compare cannot judge every metric")
	duration = flag.String("duration", "5s", "the window of each run")
)

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := runAll(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "replays:", err)
		os.Exit(2)
	}
}

// runAll returns an error if a replay could not be run. That replay still counts, as a miss.
func runAll(ctx context.Context) error {
	if *keep != "" && *saved != "" || *measure && *keep+*saved != "" {
		return errors.New("give only one of -keep, -replay and -measure")
	}
	if *runs < 1 {
		return errors.New("-runs must be at least 1")
	}
	chosen, err := choose(*set, flag.Args())
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "lagwhy-replays")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	run, err := newRunner(ctx, scratch)
	if err != nil {
		return err
	}
	captures, score := scratch, run.score
	if *keep+*saved != "" {
		if captures, err = filepath.Abs(*keep + *saved); err != nil {
			return err
		}
	}
	if *saved != "" {
		score = run.rescore
	}

	if !*measure {
		printHeading(os.Stdout)
	}
	bySet := map[int][]marks{}
	var failed []string
	for _, r := range chosen {
		var m marks
		if *measure {
			err = run.measure(ctx, os.Stdout, r)
		} else {
			m, err = score(ctx, r, filepath.Join(captures, r.Name))
		}
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", r.Name, err)
			failed = append(failed, r.Name)
		}
		if !*measure {
			printMarks(os.Stdout, r, m)
			bySet[r.Set] = append(bySet[r.Set], m)
		}
	}
	for _, n := range slices.Sorted(maps.Keys(bySet)) {
		printTotals(os.Stdout, n, bySet[n])
	}
	if len(failed) > 0 {
		return fmt.Errorf("these did not run to their end: %v", failed)
	}
	return nil
}

func newRunner(ctx context.Context, scratch string) (runner, error) {
	run := runner{duration: *duration, runs: *runs}
	cache, err := os.UserCacheDir()
	if err != nil {
		return run, err
	}
	run.builder = builder{cache: filepath.Join(cache, "lagwhy-replays"), workloads: "workloads"}
	if err := os.MkdirAll(run.cache, 0o755); err != nil {
		return run, err
	}
	if *lagwhy == "" {
		run.lagwhy = filepath.Join(scratch, "lagwhy")
		_, err := goTool(ctx, "..", "build", "-o", run.lagwhy, "./cmd/lagwhy")
		return run, err
	}
	path, err := exec.LookPath(*lagwhy)
	if err != nil {
		return run, err
	}
	run.lagwhy, err = filepath.Abs(path)
	return run, err
}
