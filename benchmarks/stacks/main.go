// Stacks measures the report of a trace with very many distinct stacks, as text
// and as HTML, beside another build of lagwhy such as the last release.
//
//	go run -C benchmarks ./stacks -peer /path/to/lagwhy
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/exectrace"
)

var (
	stacks = flag.Int("stacks", 100_000, "about how many distinct stacks to record")
	file   = flag.String("file", "", "use this trace if it exists, or else keep the recording there")
	peer   = flag.String("peer", "", "the lagwhy `binary` to measure beside this checkout's")
	runs   = flag.Int("runs", 3, "runs of each; the one with least CPU counts")
)

func main() {
	flag.Parse()
	measure.Main(compare)
}

func compare(dir string) error {
	if *peer == "" {
		return errors.New("name another build of lagwhy with -peer")
	}
	path := cmp.Or(*file, filepath.Join(dir, "stacks.trace"))
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		if err := record(dir, path); err != nil {
			return err
		}
	}
	lagwhy, err := measure.Lagwhy(dir)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, format := range []string{"text", "html"} {
		var usages [2]measure.Usage
		for i, binary := range []string{*peer, lagwhy} {
			if usages[i], err = measure.Best(*runs, func() *exec.Cmd { return exec.Command(binary, "analyze", "--format", format, path) }); err != nil {
				return err
			}
			u, base := usages[i], usages[0]
			rows = append(rows, []string{format + [...]string{", the peer", ", this checkout"}[i], measure.Seconds(u.Wall), measure.Ratio(u.Wall, base.Wall),
				measure.Seconds(u.CPU), measure.Ratio(u.CPU, base.CPU), measure.MiB(u.PeakRSS), fmt.Sprintf("%.2fx", float64(u.PeakRSS)/float64(max(base.PeakRSS, 1)))})
		}
	}
	// Last, since a child's peak of memory is never below its parent's.
	count, err := countStacks(path)
	if err != nil {
		return err
	}
	fmt.Printf("%s; %s\n\n", units.Plural(count, "distinct stack"), measure.Machine())
	measure.Table([]string{"", "wall", "to the peer", "CPU", "to the peer", "peak memory", "to the peer"}, rows...)
	return nil
}

func record(dir, path string) error {
	server, err := measure.Build(filepath.Join(dir, "server"), ".", "github.com/lagwhy/lagwhy/benchmarks/stacks/server")
	if err == nil {
		_, err = measure.Run(exec.Command(server, path, strconv.Itoa(*stacks)))
	}
	return err
}

func countStacks(path string) (int, error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	r, err := exectrace.NewReader(io.NewSectionReader(f, 0, info.Size()))
	for err == nil {
		_, err = r.Next()
	}
	if !errors.Is(err, io.EOF) {
		return 0, err
	}
	return r.Stacks(), nil
}
