// Inspect measures the pause, CPU and peak memory of lagwhy inspect on heaps of
// small objects, with the pause of gcore beside it. It needs Linux, gcore, and the right to trace.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/base/units"
)

var (
	mebibytes = flag.Int64("mib", 1024, "the size of the larger heaps")
	runs      = flag.Int("runs", 3, "how many times to measure each")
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
	heap, err := measure.Build(filepath.Join(dir, "heap"), ".", "./inspect/heap")
	if err != nil {
		return err
	}
	var rows [][]string
	for _, shape := range []string{"orders", "trees", "goroutines"} {
		for _, size := range []int64{*mebibytes << 20 / 10, *mebibytes << 20} {
			row, err := compare(dir, lagwhy, exec.Command(heap, shape, strconv.FormatInt(size, 10)))
			if err != nil {
				return err
			}
			rows = append(rows, append([]string{shape}, row...))
		}
	}
	fmt.Printf("The least of %d pauses, as the process saw them, and of CPU; the most memory. %s\n", *runs, measure.Machine())
	measure.Table([]string{"heap", "size", "pause", "gcore's", "of gcore's", "CPU", "CPU a GiB", "peak", "of size"}, rows...)
	return nil
}

func compare(dir, lagwhy string, target *exec.Cmd) ([]string, error) {
	in, _ := target.StdinPipe()
	pipe, _ := target.StdoutPipe()
	if err := target.Start(); err != nil {
		return nil, err
	}
	defer target.Wait() //nolint:errcheck // a target that died has failed a read
	defer in.Close()
	out, pid := bufio.NewReader(pipe), strconv.Itoa(target.Process.Pid)
	var size int64
	if _, err := fmt.Fscanln(out, &size); err != nil {
		return nil, err
	}
	stoodStill := func() (d time.Duration, err error) {
		fmt.Fprintln(in)
		_, err = fmt.Fscanln(out, &d)
		return d, err
	}
	best := func(name string, args ...string) (pause time.Duration, best measure.Usage, err error) {
		pause, best.CPU = time.Hour, time.Hour
		for range *runs {
			if _, err := stoodStill(); err != nil {
				return 0, best, err
			}
			usage, err := measure.Run(exec.Command(name, args...))
			if err != nil {
				return 0, best, err
			}
			d, err := stoodStill()
			if err != nil {
				return 0, best, err
			}
			pause, best.CPU, best.PeakRSS = min(pause, d), min(best.CPU, usage.CPU), max(best.PeakRSS, usage.PeakRSS)
			os.Remove(filepath.Join(dir, "core."+pid))
		}
		return pause, best, nil
	}

	pause, usage, err := best(lagwhy, "inspect", pid, "-o", filepath.Join(dir, "heap.lagwhy"))
	if err != nil {
		return nil, err
	}
	peer, _, err := best("gcore", "-o", filepath.Join(dir, "core"), pid)
	return []string{
		measure.MiB(size), units.Duration(pause), units.Duration(peer), measure.Ratio(pause, peer), measure.Seconds(usage.CPU),
		measure.Seconds(time.Duration(float64(usage.CPU) * (1 << 30) / float64(size))), measure.MiB(usage.PeakRSS), measure.Ratio(usage.PeakRSS, size),
	}, err
}
