// Agent measures what the agent costs a service, idle and during a capture,
// beside the same capture through net/http/pprof.
//
// Four warm processes serve at the same time and swap variants after each round,
// until each has had all four. Neither a slow moment nor an unlucky process then
// favours a variant, and what is left of the noise gives an interval.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/collect/load"
)

const window = 10 * time.Second

type variant struct {
	name, collector string
	captured        bool
}

// size is the number of variants, of processes and of rounds.
const size = 4

var variants = [size]variant{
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
	{"JSON API, 250 req/s", "/json", 250},
	{"empty handler, 3,000 req/s", "/empty", 3000},
}

func main() {
	flag.Parse() // so that -h starts no run
	measure.Main(func(dir string) error {
		binary, err := measure.Build(filepath.Join(dir, "service"), ".", "./agent/service")
		if err != nil {
			return err
		}
		var services [size]*service
		for i := range services {
			if services[i], err = start(binary); err != nil {
				return err
			}
			defer services[i].stop()
		}
		idle, err := round(services, 0, workload{}, window)
		if err != nil {
			return err
		}
		var rows [][]string
		for i, v := range variants {
			rows = append(rows, []string{"no traffic", v.name, fmt.Sprintf("%.1f ms", 1e3*idle[i]), fmt.Sprintf("%+.2f%% of one core", 100*(idle[i]-idle[0])/window.Seconds())})
		}
		for _, w := range workloads {
			if _, err := round(services, 0, w, 2*time.Second); err != nil { // to warm up
				return err
			}
			var logs square
			for r := range logs {
				if logs[r], err = round(services, r, w, window); err != nil {
					return err
				}
				for i, cost := range logs[r] {
					logs[r][i] = math.Log(cost)
				}
			}
			rows = append(rows, logs.rows(w)...)
		}
		fmt.Printf("Windows of %v. %s\n\n", window, measure.Machine())
		measure.Table([]string{"workload", "variant", "CPU", "extra (95% interval)"}, rows...)
		return nil
	})
}

// A square holds the logarithm of a cost, by round and process.
type square [size][size]float64

func variantOf(round, process int) int { return (round + process) % size }

// rows compares each variant with the first, by the usual analysis of a Latin square.
func (s *square) rows(w workload) (rows [][]string) {
	var ofRound, ofProcess, ofVariant [size]float64
	var mean, residual float64
	for r := range s {
		for p, cost := range s[r] {
			ofRound[r] += cost / size
			ofProcess[p] += cost / size
			ofVariant[variantOf(r, p)] += cost / size
			mean += cost / (size * size)
		}
	}
	for r := range s {
		for p, cost := range s[r] {
			left := cost - ofRound[r] - ofProcess[p] - ofVariant[variantOf(r, p)] + 2*mean
			residual += left * left
		}
	}
	const freedom, studentT = (size - 1) * (size - 2), 2.447 // for 6 degrees of freedom
	margin := studentT * math.Sqrt(2*residual/freedom/size)
	for i, v := range variants {
		extra := ""
		if d := ofVariant[i] - ofVariant[0]; i > 0 {
			extra = fmt.Sprintf("%+.1f%% (%+.1f to %+.1f)", 100*math.Expm1(d), 100*math.Expm1(d-margin), 100*math.Expm1(d+margin))
		}
		rows = append(rows, []string{w.name, v.name, fmt.Sprintf("%.1f µs a request", 1e6*math.Exp(ofVariant[i])), extra})
	}
	return rows
}

// round returns each process's seconds of CPU: for a request, or in all without traffic.
func round(services [size]*service, number int, w workload, length time.Duration) (costs [size]float64, err error) {
	var all errgroup.Group
	for i, s := range services {
		// At one rate, the same process would always wake just after another.
		w := workload{w.name, w.path, w.rate * (1 + 0.003*float64(i))}
		all.Go(func() (err error) {
			costs[i], err = s.cost(variants[variantOf(number, i)], w, length)
			return err
		})
	}
	err = all.Wait()
	return costs, err
}

type service struct {
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     io.Reader
	address string
}

func start(binary string) (*service, error) {
	s := &service{cmd: exec.Command(binary)}
	s.cmd.Stderr = os.Stderr
	var inErr, outErr error
	s.in, inErr = s.cmd.StdinPipe()
	s.out, outErr = s.cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, s.cmd.Start()); err != nil {
		return nil, err
	}
	_, err := fmt.Fscanln(s.out, &s.address)
	return s, err
}

func (s *service) stop() { _, _ = s.in.Close(), s.cmd.Wait() }

// use changes the service's collector. It returns that one's address, and the CPU time so far.
func (s *service) use(collector string) (profiles string, cpu time.Duration, err error) {
	if _, err = fmt.Fprintln(s.in, collector); err == nil {
		_, err = fmt.Fscanln(s.out, &profiles, &cpu)
	}
	return profiles, cpu, err
}

func (s *service) cost(v variant, w workload, length time.Duration) (float64, error) {
	profiles, before, err := s.use(v.collector)
	if err != nil {
		return 0, err
	}
	var capturing errgroup.Group
	if v.captured {
		capturing.Go(func() error { return capture(profiles, length) })
	}
	requests, loadErr := putLoad(s.address, w, length)
	if err := errors.Join(loadErr, capturing.Wait()); err != nil {
		return 0, err
	}
	_, after, err := s.use("none")
	return (after - before).Seconds() / float64(max(requests, 1)), err
}

func putLoad(address string, w workload, length time.Duration) (requests int64, err error) {
	if w.rate == 0 {
		time.Sleep(length)
		return 0, nil
	}
	plan, err := load.Get("http://" + address + w.path)
	if err != nil {
		return 0, err
	}
	plan.Rate, plan.Duration, plan.Connections = w.rate, length, 16
	result, err := load.Run(context.Background(), plan, load.Hooks{})
	if err != nil {
		return 0, err
	}
	if result.Errors > 0 {
		err = fmt.Errorf("%d requests failed, so the variants did not do the same work: run it on an idle machine", result.Errors)
	}
	return result.Requests, err
}

// capture does what diagnose does on live traffic.
func capture(address string, length time.Duration) error {
	target, err := collect.NewTarget(address, collect.Access{})
	if err != nil {
		return err
	}
	c, err := collect.Window(context.Background(), collect.Options{Subject: collect.Subject{Target: target}, Duration: length})
	if err != nil {
		return err
	}
	if len(c.Missing) > 0 {
		err = fmt.Errorf("the capture is not whole: %v", c.Missing)
	}
	return errors.Join(err, c.Close())
}
