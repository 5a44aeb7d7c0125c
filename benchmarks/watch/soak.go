package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/load"
)

const (
	stallEvery = 30 * time.Second
	stretches  = 6
)

// soak runs a watch with all that can pile up sped up: ten times the polls,
// sixty times the snapshots, an incident every half minute, and the page open.
func (p programs) soak(length time.Duration) error {
	if length < stretches*stallEvery {
		return fmt.Errorf("a soak takes %v or more", stretches*stallEvery)
	}
	s, err := p.start("agent")
	if err != nil {
		return err
	}
	defer s.stop()
	cmd := p.watch(s, length, "--trigger", "latency>1s", "--interval", "100ms", "--snapshot-every", "1s", "--cooldown", "5s", "--keep", "5", "--format", "json")
	var stdout strings.Builder
	cmd.Stdout = &stdout
	stderr, err := cmd.StderrPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		return err
	}
	var all errgroup.Group
	var served *load.Result
	all.Go(func() (err error) {
		served, err = s.load(rate, length)
		return err
	})
	all.Go(func() error { return openPage(stderr) })

	var rows [][]string
	stalls, began := 0, time.Now()
	for stretch := 1; stretch <= stretches; stretch++ {
		var resident []float64
		for end := began.Add(length * time.Duration(stretch) / stretches); time.Until(end) > time.Second; time.Sleep(time.Second) {
			if time.Since(began) > time.Duration(stalls)*stallEvery+stallEvery/2 {
				stalls++
				err = errors.Join(err, s.get("/stall?for=1500ms"))
			}
			now, statErr := stat(cmd.Process.Pid)
			resident, err = append(resident, float64(now.ResidentMemory())), errors.Join(err, statErr)
		}
		rows = append(rows, []string{
			time.Since(began).Round(10 * time.Second).String(), measure.MiB(int64(median(resident))), measure.MiB(int64(slices.Max(resident))),
		})
	}
	var state struct{ Captures int }
	if err := errors.Join(err, all.Wait(), cmd.Wait(), json.Unmarshal([]byte(stdout.String()), &state)); err != nil {
		return err
	}
	kept, err := filepath.Glob(filepath.Join(p.dir, "*", "*.lagwhy"))
	fmt.Printf("The watch's resident memory over %d requests (%d failed): %d stalls, %d captures, %d kept. %s\n\n",
		served.Requests, served.Errors, stalls, state.Captures, len(kept), measure.Machine())
	measure.Table([]string{"until", "median", "highest"}, rows...)
	return err
}

// openPage finds the page's URL in the watch's messages, and takes its updates as a browser would.
func openPage(messages io.Reader) error {
	var page errgroup.Group
	for lines := bufio.NewScanner(messages); lines.Scan(); {
		if url := lines.Text(); strings.HasPrefix(url, "http://") {
			page.Go(func() error {
				response, err := http.Get(url + "events?seconds=0")
				if err != nil {
					return err
				}
				_, _ = io.Copy(io.Discard, response.Body) // cut off when the watch ends
				return response.Body.Close()
			})
		}
	}
	return page.Wait()
}
