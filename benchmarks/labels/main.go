// Labels measures what the labels of lagwhy run add to a call, and to a build that the cache has seen.
//
// One program is built with and without them, and the two take turns.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/collect/labels"
	"github.com/lagwhy/lagwhy/internal/collect/launch"
)

const rounds = 7

// A timing is one line of what the program prints.
type timing struct {
	Name        string
	Nanoseconds float64
}

func main() {
	labels.ServeGoCommand()
	flag.Parse() // so that -h starts no run
	measure.Main(func(string) error {
		var names []string
		var calls [2]map[string][]float64 // without labels, and with
		var builds [2][]float64
		for i := range 2 * rounds {
			side := i % 2
			took, timings, err := buildAndRun(side == 0)
			if err != nil {
				return err
			}
			if builds[side] = append(builds[side], took.Seconds()); calls[side] == nil {
				calls[side] = map[string][]float64{}
			}
			for _, t := range timings {
				if calls[side][t.Name] = append(calls[side][t.Name], t.Nanoseconds); i == 0 {
					names = append(names, t.Name)
				}
			}
		}

		var rows [][]string
		for _, name := range names {
			plain, labelled := median(calls[0][name]), median(calls[1][name])
			rows = append(rows, []string{name, fmt.Sprintf("%.0f ns", plain), fmt.Sprintf("%.0f ns", labelled), fmt.Sprintf("%+.0f ns", labelled-plain)})
		}
		plain, labelled := median(builds[0]), median(builds[1])
		rows = append(rows, []string{"build, cached", fmt.Sprintf("%.2f s", plain), fmt.Sprintf("%.2f s", labelled), measure.Ratio(labelled, plain)})
		fmt.Println(measure.Machine())
		measure.Table([]string{"", "without labels", "with labels", "added"}, rows...)
		return nil
	})
}

func buildAndRun(plain bool) (took time.Duration, timings []timing, err error) {
	start := time.Now()
	program, err := launch.Prepare(context.Background(), []string{"./labels/calls"}, launch.BuildOptions{NoLabels: plain})
	if err != nil {
		return 0, nil, err
	}
	took = time.Since(start)
	defer func() { err = errors.Join(err, program.Close()) }()
	// The program fails if its trace has labels where it should not, or lacks them.
	printed, err := exec.Command(program.Binary, fmt.Sprint("-labelled=", !plain)).CombinedOutput()
	if err != nil {
		return 0, nil, fmt.Errorf("%w: %s", err, printed)
	}
	err = json.Unmarshal(printed, &timings)
	return took, timings, err
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
