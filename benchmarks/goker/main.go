// Goker scores lagwhy on GoKer, the blocking bugs from real projects that Go 1.26 ships as test data.
//
// Which goroutines are stuck comes from the runtime's leak profile, taken after lagwhy has had its
// evidence. Which lines hold their locks comes from a second build, whose locks keep track.
// Only the first finding counts. It needs Linux, and the right to trace.
package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/dump"
	"github.com/lagwhy/lagwhy/internal/report"
)

var (
	part   = flag.String("part", "all", "the bugs to run: all, held-out for every third by name, or rest")
	binary = flag.String("lagwhy", "", "score this build, and not the checkout")
	keep   = flag.String("keep", "", "leave the programs, dumps and captures in this new `DIR`")
)

func main() {
	flag.Parse()
	measure.Main(run)
}

func run(dir string) (err error) {
	dir, lagwhy := cmp.Or(*keep, dir), *binary
	bugs, err := readBugs(*part)
	if err != nil || len(bugs) == 0 {
		return cmp.Or(err, errors.New("this Go does not ship GoKer: use Go 1.26"))
	}
	plain, err := build(filepath.Join(dir, "plain"), bugs, `"sync"`)
	if err != nil {
		return err
	}
	tracking, err := build(filepath.Join(dir, "tracking"), bugs, `sync "goker/tracked"`)
	if err != nil {
		return err
	}
	if lagwhy == "" {
		if lagwhy, err = measure.Lagwhy(dir); err != nil {
			return err
		}
	}
	var rows [][]string
	var dumpStuck, dumpProblem, dumpHolder, inspectStuck, inspectProblem tally
	for _, b := range bugs {
		// Many of the bugs are races. The first run that hangs is the one that counts.
		const tries = 5
		var o observation
		for try := 0; try < tries && len(o.stuck) == 0; try++ {
			if o, err = observe(lagwhy, plain, b); err != nil {
				return fmt.Errorf("%s: %w", b.name, err)
			}
		}
		if len(o.stuck) == 0 {
			rows = append(rows, []string{b.name, "did not hang"})
			continue
		}
		row := []string{b.name, "", "", "", inspectStuck.add(o.inspected.names(o.stuck)), inspectProblem.add(o.inspected.problem && o.inspected.names(o.stuck))}
		if o.locks {
			row[1], row[2] = dumpStuck.add(o.dumped.names(o.stuck)), dumpProblem.add(o.dumped.problem && o.dumped.names(o.stuck))
			row[3] = dumpHolder.add(o.dumped.names(holders(tracking, b)))
		}
		rows = append(rows, append(row, o.dumped.summary))
	}
	rows = append(rows, []string{"in all", dumpStuck.String(), dumpProblem.String(), dumpHolder.String(), inspectStuck.String(), inspectProblem.String()})
	measure.Table([]string{"bug", "dump: stuck line", "as a problem", "lock's line", "inspect: stuck line", "as a problem", "from the dump"}, rows...)
	return nil
}

type tally struct{ right, of int }

func (t *tally) add(right bool) string {
	if t.of++; right {
		t.right++
		return "yes"
	}
	return "NO"
}

func (t tally) String() string { return fmt.Sprintf("%d of %d", t.right, t.of) }

// An answer is lagwhy's first finding.
type answer struct {
	lines   []string
	problem bool
	summary string
}

func (a answer) names(lines []string) bool {
	return slices.ContainsFunc(a.lines, func(line string) bool { return slices.Contains(lines, line) })
}

// ask runs lagwhy in the program's folder. One that refuses has no answer.
func ask(lagwhy, dir string, args ...string) (a answer) {
	cmd := exec.Command(lagwhy, append(args, "--format", "json")...)
	cmd.Dir = dir
	text, _ := cmd.Output()
	var r report.Report
	if json.Unmarshal(text, &r) != nil || len(r.Findings) == 0 {
		return a
	}
	first := r.Findings[0]
	a.problem, a.summary = first.Severity == report.Problem, first.Summary
	if first.Culprit != nil {
		a.lines = append(a.lines, first.Culprit.Position())
	}
	for _, related := range first.Related {
		a.lines = append(a.lines, related.Position())
	}
	return a
}

// An observation is one run of a bug.
type observation struct {
	stuck             []string // lines
	locks             bool     // some goroutine is stuck in a lock
	dumped, inspected answer
}

func observe(lagwhy, program string, b bug) (o observation, err error) {
	dir := filepath.Dir(program)
	p, err := start(program, b)
	if err != nil {
		return o, err
	}
	defer p.stop()
	o.inspected = ask(lagwhy, dir, "inspect", strconv.Itoa(p.cmd.Process.Pid), "-o", b.name+".lagwhy")
	dumped, proved := filepath.Join(dir, b.name+".txt"), filepath.Join(dir, b.name+"-leaked.txt")
	for _, path := range []string{dumped, proved} {
		if fmt.Fprintln(p.input, path); !p.output.Scan() {
			return o, nil // it died, or never returned
		}
	}
	o.dumped = ask(lagwhy, dir, "analyze", dumped)
	file, err := os.Open(proved)
	if err != nil {
		return o, err
	}
	defer file.Close()
	truth, err := dump.Read(file)
	if err != nil || len(truth.Dumps) == 0 {
		return o, err
	}
	for _, g := range truth.Dumps[0].Groups {
		if i := slices.IndexFunc(g.Stack, func(f stack.Frame) bool { return filepath.Base(f.File) == b.file }); g.Leaked && i >= 0 {
			o.stuck, o.locks = append(o.stuck, g.Stack[i].Position()), o.locks || strings.Contains(g.State, "Mutex")
		}
	}
	return o, nil
}

// holders returns the lines that hold the locks on which a bug hangs. Some hang only in some runs.
func holders(program string, b bug) (lines []string) {
	const runs = 3
	for range runs {
		if p, err := start(program, b); err == nil {
			lines = append(lines, strings.Fields(p.output.Text())...)
			p.stop()
		}
	}
	return lines
}

// A process has run its bug, and given its first line.
type process struct {
	cmd    *exec.Cmd
	input  *os.File
	output *bufio.Scanner
	limit  *time.Timer
}

func start(program string, b bug) (*process, error) {
	p := &process{cmd: exec.Command(program, b.name)}
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	output, _ := p.cmd.StdoutPipe()
	p.cmd.Stdin, p.input, p.output = stdin, input, bufio.NewScanner(output)
	if err := p.cmd.Start(); err != nil {
		return nil, errors.Join(err, input.Close())
	}
	p.limit = time.AfterFunc(2*time.Minute, func() { _ = p.cmd.Process.Kill() })
	p.output.Scan()
	return p, nil
}

func (p *process) stop() {
	p.limit.Stop()
	p.input.Close()
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait() // it was killed
}
