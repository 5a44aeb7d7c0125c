package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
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
	var served *loadresult.Result
	all.Go(func() (err error) {
		served, err = s.load(rate, length)
		return err
	})
	causes := map[string]string{}
	all.Go(func() error { return openPage(stderr, causes) })

	var rows [][]string
	stalls, began := 0, time.Now()
	for stretch := 1; stretch <= stretches; stretch++ {
		var resident []float64
		for end := began.Add(length * time.Duration(stretch) / stretches); time.Until(end) > time.Second; time.Sleep(time.Second) {
			// A stall at the very end would be saved after the page has had its last update.
			if now := time.Since(began); now > time.Duration(stalls)*stallEvery+stallEvery/2 && now < length-stallEvery/3 {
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
	fmt.Println()
	measure.Table([]string{"first finding", "captures"}, tally(causes)...)
	return err
}

func tally(causes map[string]string) (rows [][]string) {
	counts := map[string]int{}
	for _, cause := range causes {
		counts[cause]++
	}
	for _, cause := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, []string{cause, strconv.Itoa(counts[cause])})
	}
	return rows
}

// openPage finds the page's URL in the watch's messages, and takes its updates as
// a browser would. It notes each capture's first finding in causes.
func openPage(messages io.Reader, causes map[string]string) error {
	var page errgroup.Group
	for lines := bufio.NewScanner(messages); lines.Scan(); {
		if url := lines.Text(); strings.HasPrefix(url, "http://") {
			page.Go(func() error { return followPage(url, causes) })
		}
	}
	return page.Wait()
}

func followPage(url string, causes map[string]string) error {
	for ; ; time.Sleep(time.Second) {
		var state struct {
			Incidents []struct {
				Capture  string
				Findings []struct{ Severity, Check, Function string }
			}
		}
		response, err := http.Get(url + "state?seconds=0")
		if err == nil {
			err = json.NewDecoder(response.Body).Decode(&state)
			response.Body.Close()
		}
		if err != nil {
			return nil //nolint:nilerr // the watch has ended
		}
		for _, incident := range state.Incidents {
			if causes[incident.Capture] = "none"; len(incident.Findings) > 0 {
				f := incident.Findings[0]
				causes[incident.Capture] = strings.TrimSpace(f.Severity + " " + f.Check + " " + f.Function)
			}
		}
	}
}
