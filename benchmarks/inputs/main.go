// Inputs shows that reading text takes time in proportion to its size, and
// little memory: a whole analyze of a 1 GB log and of a dump of a million
// goroutines, each beside a tenth of it, and beside a peer.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/base/units"
)

var runs = flag.Int("runs", 2, "how often to run each command; the least CPU counts")

// An input can be written at a fraction of its full size.
type input struct {
	name string
	// write returns the GC cycles or the goroutines that a reader must find.
	write func(w io.Writer, divisor int) int
	// pattern matches one line for each, for the peer that only counts them.
	pattern string
}

func logInput(name string, wrap wrapping) input {
	return input{name, func(w io.Writer, divisor int) int { return writeLog(w, 1e9/int64(divisor), wrap) }, `gc [0-9][0-9]* @`}
}

var inputs = []input{
	logInput("log, plain", plain),
	logInput("log, syslog prefix", syslog),
	logInput("log, Docker's JSON", docker),
	{"dump", func(w io.Writer, divisor int) int { writeDump(w, 1e6/divisor); return 1e6 / divisor }, `^goroutine [0-9]`},
}

func main() {
	flag.Parse()
	measure.Main(func(dir string) error {
		lagwhy, err := measure.Lagwhy(dir)
		if err != nil {
			return err
		}
		var rows [][]string
		for _, in := range inputs {
			var tenth measure.Usage
			for _, divisor := range []int{10, 1} {
				r, err := run(in, divisor, lagwhy, filepath.Join(dir, "input"))
				if err != nil {
					return fmt.Errorf("%s: %w", in.name, err)
				}
				growth := ""
				if divisor == 1 {
					growth = measure.Ratio(r.lagwhy.CPU, tenth.CPU)
				}
				tenth = r.lagwhy
				rows = append(rows, []string{
					in.name, fmt.Sprintf("%d MB", r.size/1e6), units.Count(r.found), measure.Seconds(r.lagwhy.CPU), growth,
					measure.MiB(r.lagwhy.PeakRSS), measure.Seconds(r.grep.CPU), measure.Ratio(r.lagwhy.CPU, r.grep.CPU),
				})
			}
		}
		fmt.Println(measure.Machine())
		measure.Table([]string{"input", "size", "cycles or goroutines", "analyze CPU", "against a tenth", "peak", "grep -c CPU", "against grep"}, rows...)
		return nil
	})
}

type result struct {
	size         int64
	found        int
	lagwhy, grep measure.Usage
}

func run(in input, divisor int, lagwhy, path string) (r result, err error) {
	var want int
	if err := writeFile(path, func(w io.Writer) { want = in.write(w, divisor) }); err != nil {
		return r, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return r, err
	}
	r.size = info.Size()

	var out bytes.Buffer
	command := func(name string, args ...string) func() *exec.Cmd {
		return func() *exec.Cmd {
			out.Reset()
			cmd := exec.Command(name, args...)
			cmd.Stdout = &out // grep stops at the first match if its output is discarded
			return cmd
		}
	}
	if r.grep, err = measure.Best(*runs, command("grep", "-c", in.pattern, path)); err != nil {
		return r, err
	}
	if r.lagwhy, err = measure.Best(*runs, command(lagwhy, "analyze", "--format", "json", path)); err != nil {
		return r, err
	}
	var report struct {
		GC         struct{ Cycles int }
		Goroutines struct{ Count int }
	}
	if err := json.Unmarshal(out.Bytes(), &report); err != nil {
		return r, err
	}
	if r.found = report.GC.Cycles + report.Goroutines.Count; r.found != want {
		return r, fmt.Errorf("lagwhy found %d of %d", r.found, want)
	}
	return r, nil
}
