// Fleet measures lagwhy diagnose on growing numbers of loopback instances,
// each under its own load and one of them bad, and lagwhy view on what it saved.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/app/fleet/fleettest"
	"github.com/lagwhy/lagwhy/internal/report"
)

const memoryTarget = 500 << 20

var (
	most     = flag.Int("instances", 100, "the size of the largest fleet")
	duration = flag.String("duration", "2s", "each instance's window")
	rate     = flag.String("rate", "100", "requests a second for each instance")
)

func main() {
	flag.Parse()
	measure.Main(run)
}

func run(dir string) error {
	lagwhy, err := measure.Lagwhy(dir)
	if err != nil {
		return err
	}
	binary, err := measure.Build(filepath.Join(dir, "instance"), fleettest.Dir(), ".")
	if err != nil {
		return err
	}
	var targets []string
	for i := range *most {
		in, err := fleettest.Start(binary, fmt.Sprintf("-bad=%t", i == 0))
		if err != nil {
			return err
		}
		defer in.Stop()
		targets = append(targets, fmt.Sprintf("instance-%d=%s/admin", i, in.Address))
	}

	var rows [][]string
	var first, peak, viewPeak int64
	for i, n := range []int{min(5, *most), min(25, *most), *most} {
		folder := filepath.Join(dir, strconv.Itoa(i))
		args := []string{"diagnose", "--load", "http://{host}:{port}/work", "--rate", *rate, "--duration", *duration, "--warmup", "200ms",
			"--format", "json", "-o", folder}
		cmd := exec.Command(lagwhy, append(args, targets[:n]...)...)
		var stdout bytes.Buffer
		cmd.Stdout = &stdout
		usage, err := measure.Run(cmd)
		if err != nil {
			return err
		}
		var r report.Report
		if err := json.Unmarshal(stdout.Bytes(), &r); err != nil {
			return err
		}
		if len(r.Fleet.Instances) != n {
			return fmt.Errorf("of %d instances, these were not diagnosed: %v", n, r.Fleet.Unanswered)
		}
		var outliers []string
		for _, o := range r.Fleet.Outliers {
			outliers = append(outliers, o.Name+":"+o.Differences[0].What)
		}
		if peak = usage.PeakRSS; i == 0 {
			first = peak
		}
		if viewPeak, err = viewEach(lagwhy, folder, n); err != nil {
			return err
		}
		rows = append(rows, []string{strconv.Itoa(n), measure.Seconds(usage.Wall), measure.Seconds(usage.CPU),
			measure.MiB(peak), measure.Ratio(peak, first), strings.Join(outliers, " "), measure.MiB(viewPeak)})
	}
	fmt.Printf("%s; %s at %s req/s for each instance; instance-0 is the bad one\n\n", measure.Machine(), *duration, *rate)
	measure.Table([]string{"instances", "wall", "CPU", "peak memory", "of the first", "outliers", "peak of view"}, rows...)
	if max(peak, viewPeak) > memoryTarget {
		return fmt.Errorf("the peak is over the target of %s", measure.MiB(memoryTarget))
	}
	return nil
}
