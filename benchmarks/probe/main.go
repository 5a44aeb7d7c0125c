// Probe measures what lagwhy probe costs each call, and how near its times are to the program's own. It needs root.
package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/collect/probe"
)

var cases = []struct {
	title, function, argument, name string
	calls                           int
}{
	{"a few instructions", "store.lookup", "", "lookup", 100_000},
	{"the same, with --arg", "store.lookup", "key", "lookup", 100_000},
	{"computes for 0.2 ms", "main.spins", "", "spins", 3000},
	{"sleeps for 2 ms", "main.sleeps", "", "sleeps", 500},
}

func main() {
	flag.Parse() // so that -h starts no run
	measure.Main(run)
}

func run(dir string) error {
	binary, err := measure.Build(filepath.Join(dir, "target"), "..", "./internal/collect/probe/testdata/target")
	if err != nil {
		return err
	}
	cmd := exec.Command(binary)
	in, _ := cmd.StdinPipe()
	pipe, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		return err
	}
	defer cmd.Wait() //nolint:errcheck // a target that died has failed a read
	defer in.Close()
	out := bufio.NewReader(pipe)
	if _, err := out.ReadString('\n'); err != nil {
		return err
	}
	target, err := probe.Open(cmd.Process.Pid)
	if err != nil {
		return err
	}
	defer target.Close()

	var rows [][]string
	for _, c := range cases {
		var failure error
		median := func() (d time.Duration) {
			fmt.Fprintln(in, c.name, c.calls)
			if _, err := fmt.Fscanln(out, &d); err != nil {
				failure = err
			}
			return d
		}
		plan, err := target.Plan(c.function, c.argument)
		if err != nil {
			return err
		}
		alone, probed := median(), time.Duration(0)
		ctx, stop := context.WithCancel(context.Background())
		result, err := plan.Run(ctx, probe.Options{Duration: time.Minute, Attached: func() { probed = median(); stop() }})
		stop()
		if err != nil {
			return err
		} else if failure != nil {
			return failure
		}
		micros := func(d time.Duration) string { return fmt.Sprintf("%.2f", 1000*units.Milliseconds(d)) }
		rows = append(rows, []string{
			c.title, fmt.Sprintf("%d of %d", result.Calls, c.calls), micros(alone), micros(probed), micros(probed - alone),
			fmt.Sprintf("%.2f", 1000*result.P50), measure.Ratio(result.P50, units.Milliseconds(probed)),
		})
	}
	fmt.Println("Medians in µs.", measure.Machine())
	measure.Table([]string{"function", "counted", "own timer, alone", "own timer, probed", "cost", "probe's p50", "of own timer"}, rows...)
	return nil
}
