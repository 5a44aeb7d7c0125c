// Profile compares lagwhy top with go tool pprof -top, on one profile of
// 200,000 deep samples and on 200 profiles added up.
//
//	go run -C benchmarks ./profile
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
)

var (
	runs     = flag.Int("runs", 1, "runs of each command; the one with least CPU counts")
	generate = flag.String("generate", "", "only write the profiles to this `directory`; the benchmark runs itself so")
)

func main() {
	flag.Parse()
	if *generate == "" {
		measure.Main(compare)
	} else if err := writeProfiles(*generate); err != nil {
		log.Fatal(err)
	}
}

func compare(dir string) error {
	lagwhy, err := measure.Lagwhy(dir)
	if err != nil {
		return err
	}
	pprof, err := measure.GoTool("pprof")
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// A child's peak memory is never reported below its parent's, so a child makes the profiles.
	if _, err := measure.Run(exec.Command(self, "-generate", dir)); err != nil {
		return err
	}
	deep := []string{filepath.Join(dir, "deep.pprof")}
	fleet, err := filepath.Glob(filepath.Join(dir, "fleet-*.pprof"))
	if err != nil {
		return err
	}
	top, pprofTop := []string{"top", "-n", "0"}, []string{"-top", "-symbolize=none"}
	var rows [][]string
	for _, job := range []struct {
		name                string
		ours, theirs, files []string
	}{
		{"top, 200,000 deep samples", top, pprofTop, deep},
		{"top, 200 profiles", top, pprofTop, fleet},
		{"merge 200 profiles to a file", []string{"export"}, []string{"-proto", "-symbolize=none"}, fleet},
	} {
		ours, err := measure.Best(*runs, func() *exec.Cmd { return exec.Command(lagwhy, append(job.ours, job.files...)...) })
		if err != nil {
			return err
		}
		theirs, err := measure.Best(*runs, func() *exec.Cmd { return exec.Command(pprof, append(job.theirs, job.files...)...) })
		if err != nil {
			return err
		}
		rows = append(rows, []string{job.name, measure.Seconds(ours.CPU), measure.Seconds(theirs.CPU), measure.Ratio(ours.CPU, theirs.CPU),
			measure.MiB(ours.PeakRSS), measure.MiB(theirs.PeakRSS)})
	}
	fmt.Println(measure.Machine())
	measure.Table([]string{"job", "lagwhy CPU", "pprof CPU", "ratio", "lagwhy peak", "pprof peak"}, rows...)
	return nil
}
