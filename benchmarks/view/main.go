// View times how soon lagwhy view has a page to show of a large trace, beside
// go tool trace, and how fast it answers zooms.
//
//	go run -C benchmarks ./view
//	go run -C benchmarks ./view -sleepers 100000
//	go run -C benchmarks ./view -gotool -file /tmp/big.trace
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/benchmarks/internal/saturated"
	"github.com/lagwhy/lagwhy/internal/base/units"
)

var (
	megabytes = flag.Int64("mb", 200, "megabytes of trace to record")
	sleepers  = flag.Int("sleepers", 0, "goroutines that the recorded server keeps, each waking about once a second")
	file      = flag.String("file", "", "use this trace if it exists, or else keep the recording there")
	goTool    = flag.Bool("gotool", false, "also run go tool trace -http, which needs Linux here, and may take all of -max-gb")
	maxGB     = flag.Float64("max-gb", 14, "stop go tool trace at this much memory")
	maxTime   = flag.Duration("max-time", 4*time.Minute, "stop go tool trace after this long")
)

func main() {
	flag.Parse()
	measure.Main(compare)
}

func compare(dir string) error {
	path, size, err := saturated.Trace(dir, *file, *megabytes, *sleepers)
	if err != nil {
		return err
	}
	lagwhy, err := measure.Lagwhy(dir)
	if err != nil {
		return err
	}
	fmt.Printf("%.0f MB of trace; %s\n\n", float64(size)/1e6, measure.Machine())
	ours, err := runLagwhy(lagwhy, path)
	if err != nil {
		return err
	}
	slices.Sort(ours.zooms)
	rank := func(share float64) string { return units.Duration(ours.zooms[int(share*float64(len(ours.zooms)-1))]) }
	fmt.Printf("%d zooms over HTTP, at every scale: median %s, 95%% within %s, slowest %s\n\n", len(ours.zooms), rank(0.5), rank(0.95), rank(1))

	rows := [][]string{
		{"lagwhy view: findings, requests", measure.Seconds(ours.page), "1.00x", measure.MiB(ours.peak)},
		{"lagwhy view: timeline", measure.Seconds(ours.timeline), measure.Ratio(ours.timeline, ours.page), ""},
	}
	if *goTool {
		usage, stopped, err := runGoTool(path)
		if err != nil {
			return err
		}
		name, bound := "go tool trace", ""
		if stopped {
			name, bound = "go tool trace, stopped with no page", "> "
		}
		rows = append(rows, []string{name, bound + measure.Seconds(usage.Wall), bound + measure.Ratio(usage.Wall, ours.page), bound + measure.MiB(usage.PeakRSS)})
		defer fmt.Printf("\ngo tool trace had used %s of CPU: %s the %s of lagwhy's page.\n",
			measure.Seconds(usage.CPU), measure.Ratio(usage.CPU, ours.pageCPU), measure.Seconds(ours.pageCPU))
	}
	measure.Table([]string{"", "ready after", "to lagwhy's page", "peak memory"}, rows...)
	return nil
}

type result struct {
	page, timeline time.Duration
	pageCPU        time.Duration // 0 except on Linux
	zooms          []time.Duration
	peak           int64
}

func runLagwhy(lagwhy, trace string) (r result, err error) {
	cmd := exec.Command(lagwhy, "view", "--no-open", trace)
	out, err := cmd.StdoutPipe()
	start := time.Now()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return r, err
	}
	defer func() {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		r.peak = measure.Of(cmd.ProcessState).PeakRSS
	}()
	url, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		return r, fmt.Errorf("lagwhy view printed no URL: %w", err)
	}
	url = strings.TrimSpace(url)
	if _, err := get(url); err != nil {
		return r, err
	}
	var summary struct{ Report struct{ Requests any } }
	if err = ask(url+"api/summary", &summary); err == nil && summary.Report.Requests != nil {
		err = ask(url+"api/requests", nil)
	}
	if err != nil {
		return r, err
	}
	r.page = time.Since(start)
	if now, err := status(cmd); err == nil {
		r.pageCPU = time.Duration(now.CPUTime() * float64(time.Second))
	}

	var info struct{ Duration int64 }
	if err := errors.Join(ask(url+"api/trace", &info), ask(url+"api/zoom?width=1200", nil)); err != nil {
		return r, err
	}
	r.timeline = time.Since(start)

	random := rand.New(rand.NewPCG(1, 2))
	for length := info.Duration; length > 100_000; length /= 3 {
		for range 9 {
			from, start := random.Int64N(info.Duration-length+1), time.Now()
			// This is what the page asks in a window 1,440 pixels wide.
			body, err := get(fmt.Sprintf("%sapi/zoom?from=%d&to=%d&width=1140&all=1&limit=30", url, from, from+length))
			r.zooms = append(r.zooms, time.Since(start))
			if err := errors.Join(err, decode(body, nil)); err != nil {
				return r, err
			}
		}
	}
	// The peak of memory is to include the views that read the trace again.
	return r, errors.Join(ask(url+"api/profile?profile=sched", nil), ask(url+"api/mmu?costs=pauses", nil))
}

func status(cmd *exec.Cmd) (procfs.ProcStat, error) {
	process, err := procfs.NewProc(cmd.Process.Pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return process.Stat()
}

func get(url string) ([]byte, error) {
	response, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}

func ask(url string, answer any) error {
	body, err := get(url)
	if err != nil {
		return err
	}
	return decode(body, answer)
}

// decode returns the error that a reply holds, and puts its answer in answer unless that is nil.
func decode(body []byte, answer any) error {
	var reply struct {
		Answer json.RawMessage
		Error  string
	}
	switch err := json.Unmarshal(body, &reply); {
	case reply.Error != "":
		return errors.New(reply.Error)
	case err != nil || answer == nil:
		return err
	}
	return json.Unmarshal(reply.Answer, answer)
}

// runGoTool runs go tool trace until it serves its first page, or passes a limit and is stopped.
func runGoTool(trace string) (usage measure.Usage, stopped bool, err error) {
	tool, err := measure.GoTool("trace")
	if err != nil {
		return usage, false, err
	}
	cmd := exec.Command(tool, "-http=127.0.0.1:0", trace)
	cmd.Env = append(os.Environ(), "BROWSER=true")
	log, err := cmd.StderrPipe()
	start := time.Now()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return usage, false, err
	}
	defer func() {
		wall := time.Since(start)
		_, _ = cmd.Process.Kill(), cmd.Wait()
		usage = measure.Of(cmd.ProcessState)
		usage.Wall = wall
	}()
	served := make(chan error, 1)
	go func() {
		for lines := bufio.NewScanner(log); lines.Scan(); {
			if _, url, ok := strings.Cut(lines.Text(), "is listening on "); ok {
				_, err := get(url)
				served <- err
				return
			}
		}
		served <- errors.New("go tool trace ended without serving")
	}()
	for time.Since(start) < *maxTime {
		select {
		case err := <-served:
			return usage, false, err
		case <-time.After(100 * time.Millisecond):
		}
		now, err := status(cmd)
		if err != nil {
			return usage, false, fmt.Errorf("cannot watch the memory of go tool trace: %w", err)
		}
		if float64(now.ResidentMemory()) > *maxGB*1e9 {
			break
		}
	}
	return usage, true, nil
}
