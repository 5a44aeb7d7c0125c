package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/benchmarks/internal/measure"
	"github.com/lagwhy/lagwhy/internal/analysis/timeline"
	"github.com/lagwhy/lagwhy/internal/base/units"
)

// zoom opens the timeline and times views of every scale, at seeded places,
// each 1,600 pixels wide with lanes for 20 goroutines.
func zoom(file *io.SectionReader) error {
	start := time.Now()
	t, err := timeline.Open(context.Background(), file)
	if err != nil {
		return err
	}
	info := t.Info()
	fmt.Printf("The timeline of %s is ready after %s\n\n", units.Plural(info.Events, "event"), measure.Seconds(time.Since(start)))

	random := rand.New(rand.NewPCG(1, 2))
	var rows [][]string
	for length := info.Duration; length > 100_000; length /= 3 {
		var times []time.Duration
		var view *timeline.View
		for range 9 {
			from := random.Int64N(info.Duration - length + 1)
			start := time.Now()
			if view, err = t.Zoom(timeline.Query{From: from, To: from + length, Width: 1600, All: true, Limit: 20}); err != nil {
				return err
			}
			times = append(times, time.Since(start))
		}
		start := time.Now()
		data, err := json.Marshal(view)
		if err != nil {
			return err
		}
		slices.Sort(times)
		source := map[bool]string{true: "summaries", false: "the file"}[view.Coarse]
		rows = append(rows, []string{units.Duration(time.Duration(length)), source, units.Duration(times[len(times)/2]),
			units.Duration(times[len(times)-1]), units.Bytes(float64(len(data))) + " in " + units.Duration(time.Since(start))})
	}
	measure.Table([]string{"view", "from", "median", "slowest", "as JSON"}, rows...)
	fmt.Println()
	return nil
}
