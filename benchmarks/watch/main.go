// Watch measures what lagwhy watch costs its target in each mode, or with -soak
// its own memory over a long run. It reads /proc, so it needs Linux.
//
// The modes serve the same requests at the same time, so that the machine's
// noise falls on all alike, and the figure is each process's own CPU time.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/collect/load"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

const (
	window = 20 * time.Second
	rate   = 500
)

type mode struct {
	name, source string
	flags        []string // nil for no watch
}

// No trigger here can fire.
var modes = []mode{
	{"not watched", "pprof", nil},
	{"charts, agent", "agent", []string{}},
	{"charts, Prometheus endpoint", "prometheus", []string{}},
	{"charts, pprof alone", "pprof", []string{}},
	{"flight recorder, agent", "agent", []string{"--trigger", "heap>100GB"}},
	{"streamed trace, agent", "agent", []string{"--trigger", "latency>1h"}},
	{"streamed trace, pprof alone", "pprof", []string{"--trigger", "latency>1h"}},
}

// programs are the paths of what is run, and the folder to run it in.
type programs struct{ dir, lagwhy, service string }

func main() {
	rounds := flag.Int("rounds", 3, "how many times to measure under traffic; the median is shown")
	length := flag.Duration("soak", 0, "in place of the cost to the target, follow the watch's own memory for this long")
	flag.Parse()
	measure.Main(func(dir string) (err error) {
		p := programs{dir: dir}
		if p.lagwhy, err = measure.Lagwhy(dir); err != nil {
			return err
		}
		if p.service, err = measure.Build(filepath.Join(dir, "service"), testenv.Root(), "./internal/app/watch/testdata/service"); err != nil {
			return err
		}
		if *length > 0 {
			return p.soak(*length)
		}
		return p.overhead(*rounds)
	})
}

type cost struct{ target, watch float64 } // shares of one core

func (p programs) overhead(rounds int) error {
	idle, err := p.round(0)
	if err != nil {
		return err
	}
	var busy [][]cost
	for range max(rounds, 1) {
		costs, err := p.round(rate)
		if err != nil {
			return err
		}
		busy = append(busy, costs)
	}
	var rows [][]string
	for i, m := range modes {
		var whole, extra, own []float64
		for _, costs := range busy {
			whole, own = append(whole, 100*costs[i].target), append(own, 100*costs[i].watch)
			extra = append(extra, 100*(costs[i].target-costs[0].target))
		}
		row := []string{m.name, "", fmt.Sprintf("%.1f%%", median(whole)), "", ""}
		if i > 0 {
			row[1] = fmt.Sprintf("%+.2f%%", 100*(idle[i].target-idle[0].target))
			row[3] = fmt.Sprintf("%+.2f%% (%+.2f to %+.2f)", median(extra), slices.Min(extra), slices.Max(extra))
			row[4] = fmt.Sprintf("%.1f%%", median(own))
		}
		rows = append(rows, row)
	}
	fmt.Printf("CPU over %v, as a share of one core. %s\n\n", window, measure.Machine())
	measure.Table([]string{"mode", "extra, no traffic", fmt.Sprintf("target at %d req/s", rate), "extra (range)", "watch itself"}, rows...)
	return nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// round measures every mode over one window.
func (p programs) round(rate float64) ([]cost, error) {
	var services []*service
	for _, m := range modes {
		s, err := p.start(m.source)
		if err != nil {
			return nil, err
		}
		defer s.stop()
		if err := s.get("/fill"); err != nil {
			return nil, err
		}
		services = append(services, s)
	}
	costs := make([]cost, len(modes))
	var all errgroup.Group
	for i, m := range modes {
		s := services[i]
		all.Go(func() error {
			before, err := stat(s.Process.Pid)
			var both errgroup.Group
			both.Go(func() error {
				result, err := s.load(rate, window)
				if err == nil && result.Errors > 0 {
					err = fmt.Errorf("%d requests failed, so the modes did not do the same work", result.Errors)
				}
				return err
			})
			if m.flags != nil {
				both.Go(func() error {
					usage, err := measure.Run(p.watch(s, window, m.flags...))
					costs[i].watch = usage.CPU.Seconds() / window.Seconds()
					return err
				})
			}
			err = errors.Join(err, both.Wait())
			after, statErr := stat(s.Process.Pid)
			costs[i].target = (after.CPUTime() - before.CPUTime()) / window.Seconds()
			return errors.Join(err, statErr)
		})
	}
	return costs, all.Wait()
}

func (p programs) watch(s *service, length time.Duration, flags ...string) *exec.Cmd {
	cmd := exec.Command(p.lagwhy, append([]string{"watch", s.profiles, "--no-open", "--duration", length.String()}, flags...)...)
	cmd.Dir = p.dir
	return cmd
}

func stat(pid int) (procfs.ProcStat, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return process.Stat()
}

type service struct {
	*exec.Cmd
	work, profiles string
}

func (p programs) start(source string) (*service, error) {
	s := &service{Cmd: exec.Command(p.service, "-source", source)}
	s.Stderr = os.Stderr
	stdout, err := s.StdoutPipe()
	if err = errors.Join(err, s.Start()); err != nil {
		return nil, err
	}
	if _, err := fmt.Fscanln(stdout, &s.work, &s.profiles); err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *service) stop() {
	_ = s.Process.Kill()
	_ = s.Wait()
}

func (s *service) get(path string) error {
	response, err := http.Get("http://" + s.work + path)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func (s *service) load(rate float64, length time.Duration) (*loadresult.Result, error) {
	if rate == 0 {
		time.Sleep(length)
		return &loadresult.Result{}, nil
	}
	plan, err := load.Get("http://" + s.work + "/quote")
	if err != nil {
		return nil, err
	}
	plan.Rate, plan.Duration, plan.Connections = rate, length, 32
	return load.Run(context.Background(), plan, load.Hooks{})
}
