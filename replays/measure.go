package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"github.com/lagwhy/lagwhy/replays/internal/process"
)

// figures are what one run under plain load gave, by the metric's name in lagwhy compare.
type figures map[string]float64

var measured = []string{"p50_ms", "p99_ms", "error_share", "cpu_per_request_ms", "in_use_bytes", "goroutines"}

// measure loads the two sides in turns, without diagnosing either, and prints the median and range of each figure.
func (run runner) measure(ctx context.Context, w io.Writer, r *replay) error {
	st, err := newStage(ctx, run.builder, r)
	if err != nil {
		return err
	}
	defer st.close()
	runs := map[side][]figures{}
	for range run.runs {
		for _, s := range sides {
			err := st.fresh(ctx, s, func() error {
				return st.serving(ctx, s, func(service *process.Server) error {
					f, err := run.loadOnce(ctx, st, service)
					runs[s] = append(runs[s], f)
					return err
				})
			})
			if err != nil {
				return fmt.Errorf("%s: %w", r.version(s), err)
			}
		}
	}
	fmt.Fprintf(w, "%s, judged by %s\n", r.Name, r.Metric)
	for _, name := range measured {
		if _, ok := runs[before][0][name]; ok {
			fmt.Fprintf(w, "  %-19s %s → %s\n", name, spread(runs[before], name), spread(runs[after], name))
		}
	}
	return nil
}

func spread(runs []figures, name string) string {
	var v []float64
	for _, f := range runs {
		v = append(v, f[name])
	}
	slices.Sort(v)
	n := len(v)
	return fmt.Sprintf("%.4g (%.4g to %.4g)", (v[(n-1)/2]+v[n/2])/2, v[0], v[n-1])
}

func (run runner) loadOnce(ctx context.Context, st *stage, service *process.Server) (figures, error) {
	start, err := service.CPU()
	if err != nil {
		return nil, err
	}
	out, err := process.Output(process.Command(ctx, run.lagwhy, append([]string{"load"}, st.load(run.duration)...)...))
	if err != nil {
		return nil, err
	}
	end, err := service.CPU()
	if err != nil {
		return nil, err
	}
	var result struct {
		Load struct {
			Requests, Unmeasured, Errors float64
			P50                          float64 `json:"p50_ms"`
			P99                          float64 `json:"p99_ms"`
		}
	}
	if err := json.Unmarshal(out, &result); err != nil {
		return nil, err
	}
	load := result.Load
	f := figures{
		"p50_ms": load.P50, "p99_ms": load.P99, "error_share": load.Errors / load.Requests,
		"cpu_per_request_ms": (end - start).Seconds() * 1000 / (load.Requests + load.Unmeasured),
	}
	if target := st.target(); target != "" {
		if f["in_use_bytes"], err = readPprof(target, "heap?gc=1&debug=1", `# HeapAlloc = (\d+)`); err != nil {
			return nil, err
		}
		f["goroutines"], err = readPprof(target, "goroutine?debug=1", `total (\d+)`)
	}
	return f, err
}

// readPprof returns the number that a pattern finds in one of the target's text profiles.
func readPprof(target, profile, pattern string) (float64, error) {
	reply, err := http.Get("http://" + target + "/debug/pprof/" + profile)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil {
		return 0, err
	}
	found := regexp.MustCompile(pattern).FindSubmatch(text)
	if found == nil {
		return 0, fmt.Errorf("%s gave no %s: %s", target, profile, reply.Status)
	}
	return strconv.ParseFloat(string(found[1]), 64)
}
