// Release sets this checkout beside an earlier lagwhy, in jobs that every added
// feature could slow down: starting, reading a small profile, and comparing 50 captures.
//
//	go run -C benchmarks ./release -against /path/to/lagwhy
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

var (
	against = flag.String("against", "", "the earlier release's `binary`")
	ours    = flag.String("lagwhy", "", "the `binary` to measure (default: build the checkout)")
	sample  = flag.String("capture", "", "the capture's `file` (default: the one of format 1 in the tests)")
)

func main() {
	flag.Parse()
	measure.Main(run)
}

func run(dir string) (err error) {
	if *against == "" {
		return errors.New("name an earlier lagwhy with -against")
	}
	if *ours == "" {
		if *ours, err = measure.Lagwhy(dir); err != nil {
			return err
		}
	}
	if *sample == "" {
		*sample = filepath.Join(testenv.Root(), "internal", "format", "capture", "testdata", "format1.lagwhy")
	}
	before, after, profile := filepath.Join(dir, "before"), filepath.Join(dir, "after"), filepath.Join(dir, "cpu.pprof")
	if err := errors.Join(writeRepeats(before), writeRepeats(after), exec.Command(*ours, "export", *sample, "-o", profile).Run()); err != nil {
		return err
	}
	var rows [][]string
	for _, job := range []struct {
		name string
		runs int
		args []string
	}{{"version", 40, []string{"version"}}, {"top, a small profile", 40, []string{"top", profile}}, {"compare, 50 captures", 3, []string{"compare", before, after}}} {
		var best [2]measure.Usage
		for n := range 2 * job.runs { // in turn, so that a busy machine treats both alike
			cmd := exec.Command([]string{*ours, *against}[n%2], job.args...)
			cmd.Dir = testenv.Root() // in a checkout, as a user is, so that source is searched for
			usage, err := measure.Run(cmd)
			if err != nil {
				return err
			}
			if n < 2 {
				best[n] = usage
			}
			b := &best[n%2]
			b.CPU, b.Wall, b.PeakRSS = min(b.CPU, usage.CPU), min(b.Wall, usage.Wall), max(b.PeakRSS, usage.PeakRSS)
		}
		ms := func(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }
		rows = append(rows, []string{job.name, ms(best[0].CPU), ms(best[1].CPU), measure.Ratio(best[0].CPU, best[1].CPU),
			ms(best[0].Wall), ms(best[1].Wall), measure.Ratio(best[0].Wall, best[1].Wall), measure.MiB(best[0].PeakRSS), measure.MiB(best[1].PeakRSS)})
	}
	fmt.Println(measure.Machine())
	measure.Table([]string{"job", "CPU", "earlier", "ratio", "wall", "earlier", "ratio", "peak", "earlier"}, rows...)
	return nil
}

// writeRepeats saves the sample 25 times, each as a run of its own.
func writeRepeats(folder string) error {
	c, err := capture.Open([]string{*sample}, nil)
	if err != nil {
		return err
	}
	defer c.Close()
	err = os.Mkdir(folder, 0o755)
	for i := 0; i < 25 && err == nil; i++ {
		c.Start = c.Start.Add(time.Nanosecond)
		err = c.Save(filepath.Join(folder, fmt.Sprint(i, capture.Extension)))
	}
	return err
}
