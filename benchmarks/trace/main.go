// Trace compares what it costs to get an answer from the trace of a saturated
// server: lagwhy's whole analysis, x/exp/trace only reading, and go tool trace.
//
//	go run -C benchmarks ./trace -gotool
//	go run -C benchmarks ./trace -mb 1000 -file /tmp/big.trace -runs 1
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"

	"golang.org/x/exp/trace"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/benchmarks/internal/saturated"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

// goToolLimit keeps go tool trace, which takes some 60 times a trace's size in
// memory, from bringing the machine down.
const goToolLimit = 250e6

var (
	megabytes = flag.Int64("mb", 100, "megabytes of trace to record")
	peer      = flag.String("peer", "", "also measure this `binary` of lagwhy, such as the last release")
	file      = flag.String("file", "", "use this trace if it exists, or else keep the recording there")
	runs      = flag.Int("runs", 3, "runs of each reader; the one with least CPU counts")
	goTool    = flag.Bool("gotool", false, "also run go tool trace -pprof=sched, once, on a trace of up to 250 MB")
	zooms     = flag.Bool("timeline", false, "also open the timeline, once, and zoom into it")
	onlyMake  = flag.Bool("record", false, "record to -file and measure nothing")
	child     = flag.String("read", "", "only read -file, with the `reader` library, decoder or timeline; the benchmark runs itself so")
)

func main() {
	flag.Parse()
	if *child == "" {
		measure.Main(compare)
	} else if err := read(*child, *file); !errors.Is(err, io.EOF) {
		log.Fatal(err)
	}
}

func compare(dir string) error {
	path, size, err := saturated.Trace(dir, *file, *megabytes, 0)
	if err != nil || *onlyMake {
		return err
	}
	lagwhy, err := measure.Lagwhy(dir)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	type contender struct {
		name    string
		runs    int
		command []string
	}
	contenders := []contender{
		{"x/exp/trace, reading only", *runs, []string{self, "-read", "library", "-file", path}},
		{"lagwhy's decoder, reading only", *runs, []string{self, "-read", "decoder", "-file", path}},
		{"lagwhy analyze", *runs, []string{lagwhy, "analyze", path}},
	}
	if *peer != "" {
		contenders = append(contenders, contender{"the other lagwhy's analyze", *runs, []string{*peer, "analyze", path}})
	}
	if *zooms {
		contenders = append(contenders, contender{"lagwhy's timeline, with all the zooms", 1, []string{self, "-read", "timeline", "-file", path}})
	}
	if *goTool && size > goToolLimit {
		fmt.Fprintln(os.Stderr, "leaving out go tool trace: the trace is too large for it")
	} else if *goTool {
		tool, err := measure.GoTool("trace")
		if err != nil {
			return err
		}
		contenders = append(contenders, contender{"go tool trace -pprof=sched", 1, []string{tool, "-pprof=sched", path}})
	}

	var rows [][]string
	var library measure.Usage
	for i, c := range contenders {
		usage, err := measure.Best(c.runs, func() *exec.Cmd {
			cmd := exec.Command(c.command[0], c.command[1:]...)
			if cmd.Path == self {
				cmd.Stdout = os.Stdout
			}
			return cmd
		})
		if err != nil {
			return err
		}
		if i == 0 {
			library = usage
		}
		rows = append(rows, []string{c.name, measure.Seconds(usage.CPU), measure.Ratio(usage.CPU, library.CPU),
			measure.Seconds(usage.Wall), measure.Ratio(usage.Wall, library.Wall), measure.MiB(usage.PeakRSS)})
	}
	fmt.Printf("%.0f MB of trace; %s\n\n", float64(size)/1e6, measure.Machine())
	measure.Table([]string{"", "CPU", "to x/exp/trace", "wall", "to x/exp/trace", "peak memory"}, rows...)
	return nil
}

// read returns io.EOF if it gets through the whole trace.
func read(reader, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if reader == "library" {
		r, err := trace.NewReader(f)
		for err == nil {
			_, err = r.ReadEvent()
		}
		return err
	}
	info, err := f.Stat()
	if err != nil {
		return err
	}
	whole := io.NewSectionReader(f, 0, info.Size())
	if reader == "timeline" {
		return cmp.Or(zoom(whole), io.EOF)
	}
	r, err := exectrace.NewReader(whole)
	for err == nil {
		_, err = r.Next()
	}
	if r != nil && len(r.Warnings()) > 0 {
		return fmt.Errorf("%s %s", path, r.Warnings()[0])
	}
	return err
}
