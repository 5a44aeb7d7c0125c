// Agent measures what the agent costs a service, idle and during a capture,
// beside the same capture through net/http/pprof.
//
// The variants serve the same requests at the same time, so that the machine's
// noise falls on all alike, and the figure is each process's own CPU time.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/load"
)

const window = 10 * time.Second

type variant struct {
	name, collector string
	captured        bool
}

var variants = []variant{
	{"no agent", "none", false},
	{"agent, idle", "agent", false},
	{"agent, capturing", "agent", true},
	{"net/http/pprof, capturing", "pprof", true},
}

type workload struct {
	name, path string
	rate       float64
}

var workloads = []workload{
	{"no traffic", "", 0},
	{"JSON API, 250 req/s", "/json", 250},
	{"empty handler, 3,000 req/s", "/empty", 3000},
}

func main() {
	rounds := flag.Int("rounds", 5, "how many times to measure under traffic; the median is shown")
	flag.Parse()
	measure.Main(func(dir string) error {
		service, err := measure.Build(filepath.Join(dir, "service"), ".", "./agent/service")
		if err != nil {
			return err
		}
		var rows [][]string
		for _, w := range workloads {
			used := make([][]time.Duration, len(variants))
			for round := 0; round == 0 || (round < *rounds && w.rate > 0); round++ {
				var all errgroup.Group
				for i, v := range variants {
					all.Go(func() error {
						cpu, err := serve(service, v, w)
						used[i] = append(used[i], cpu)
						return err
					})
				}
				if err := all.Wait(); err != nil {
					return err
				}
			}
			for i, v := range variants {
				rows = append(rows, row(w, v, used[i], used[0]))
			}
		}
		fmt.Printf("CPU used in %v. %s\n\n", window, measure.Machine())
		measure.Table([]string{"workload", "variant", "CPU", "extra, of one core", "extra, of the service's CPU (range)"}, rows...)
		return nil
	})
}

func row(w workload, v variant, used, base []time.Duration) []string {
	var ofCore, ofService []float64
	for round := range used {
		extra := 100 * (used[round] - base[round]).Seconds()
		ofCore, ofService = append(ofCore, extra/window.Seconds()), append(ofService, extra/base[round].Seconds())
	}
	cells := []string{w.name, v.name, fmt.Sprintf("%.3f s", median(used).Seconds()), "", ""}
	if v != variants[0] {
		cells[3] = fmt.Sprintf("%+.2f%%", median(ofCore))
	}
	if v != variants[0] && w.rate > 0 {
		cells[4] = fmt.Sprintf("%+.1f%% (%+.1f to %+.1f)", median(ofService), slices.Min(ofService), slices.Max(ofService))
	}
	return cells
}

func median[T float64 | time.Duration](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// serve runs the service through one window, and returns all the CPU that it used.
func serve(service string, v variant, w workload) (time.Duration, error) {
	cmd := exec.Command(service, v.collector)
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return 0, err
	}
	var work, profiles string
	var both errgroup.Group
	_, err := fmt.Fscanln(stdout, &work, &profiles)
	if err == nil {
		both.Go(func() error { return putLoad(work, w) })
	}
	if err == nil && v.captured {
		both.Go(func() error { return capture(profiles) })
	}
	err = errors.Join(err, both.Wait(), stdin.Close(), cmd.Wait())
	return measure.Of(cmd.ProcessState).CPU, err
}

func putLoad(address string, w workload) error {
	if w.rate == 0 {
		time.Sleep(window)
		return nil
	}
	plan, err := load.Get("http://" + address + w.path)
	if err != nil {
		return err
	}
	plan.Rate, plan.Duration, plan.Connections = w.rate, window, 16
	result, err := load.Run(context.Background(), plan, load.Hooks{})
	if err == nil && result.Errors > 0 {
		err = fmt.Errorf("%d requests failed, so the variants did not do the same work", result.Errors)
	}
	return err
}

// capture does what diagnose does on live traffic.
func capture(address string) error {
	target, err := collect.NewTarget(address, collect.Access{})
	if err != nil {
		return err
	}
	c, err := collect.Window(context.Background(), collect.Options{Subject: collect.Subject{Target: target}, Duration: window})
	if err != nil {
		return err
	}
	if len(c.Missing) > 0 {
		err = fmt.Errorf("the capture is not whole: %v", c.Missing)
	}
	return errors.Join(err, c.Close())
}
