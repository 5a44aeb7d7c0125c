package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lagwhy/lagwhy/replays/internal/process"
	"github.com/lagwhy/lagwhy/replays/internal/servers"
)

// A runner holds the settings of one run of the command.
type runner struct {
	builder
	lagwhy   string // an absolute path
	duration string // of each window
	runs     int    // for each side
}

// captureFile is the place of a side's nth capture, from 1, in a replay's folder.
func captureFile(dir string, s side, n int) string {
	return filepath.Join(dir, string(s), fmt.Sprint(n, ".lagwhy"))
}

// score diagnoses the two sides in turns, saves the captures in dir, and marks the first run of each.
func (run runner) score(ctx context.Context, r *replay, dir string) (marks, error) {
	if _, err := os.Stat(dir); err == nil {
		return marks{}, fmt.Errorf("%s exists: remove it, or keep the captures elsewhere", dir)
	}
	st, err := newStage(ctx, run.builder, r)
	if err != nil {
		return marks{}, err
	}
	defer st.close()
	first := map[side][]byte{}
	for n := 1; n <= run.runs; n++ {
		for _, s := range sides {
			out, err := run.diagnose(ctx, st, s, captureFile(dir, s, n))
			if err != nil {
				return marks{}, fmt.Errorf("run %d of %s: %w", n, r.version(s), err)
			}
			if n == 1 {
				first[s] = out
				if err := os.WriteFile(filepath.Join(dir, string(s)+".json"), out, 0o644); err != nil {
					return marks{}, err
				}
			}
		}
	}
	return run.mark(ctx, r, dir, first)
}

// rescore marks the captures that score left in dir. It starts no service and changes no file.
func (run runner) rescore(ctx context.Context, r *replay, dir string) (_ marks, err error) {
	first := map[side][]byte{}
	for _, s := range sides {
		if first[s], err = process.Output(process.Command(ctx, run.lagwhy, "analyze", captureFile(dir, s, 1), "--format", "json")); err != nil {
			return marks{}, err
		}
	}
	return run.mark(ctx, r, dir, first)
}

// diagnose returns lagwhy's report on one run. lagwhy is told the target and the load, and nothing else.
func (run runner) diagnose(ctx context.Context, st *stage, s side, capture string) (out []byte, err error) {
	if err := os.MkdirAll(filepath.Dir(capture), 0o755); err != nil {
		return nil, err
	}
	flags := slices.Concat([]string{"-o", capture, "--load"}, st.load(run.duration))
	lagwhy := func(args ...string) error {
		cmd := process.Command(ctx, run.lagwhy, args...)
		cmd.Dir, cmd.Env = st.programs[s].source, buildEnv() // a user works in their checkout
		out, err = process.Output(cmd)
		return err
	}
	err = st.fresh(ctx, s, func() error {
		if target := st.target(); target != "" {
			return st.serving(ctx, s, func(*process.Server) error {
				return lagwhy(append([]string{"diagnose", target}, flags...)...)
			})
		}
		server := servers.All[st.Server]
		args, err := server.Args(st.site())
		if err != nil {
			return err
		}
		return lagwhy(slices.Concat([]string{"run", server.Package}, flags, []string{"--"}, args)...)
	})
	return out, err
}

// mark marks the first report of each side, and the comparison of all the captures in dir.
func (run runner) mark(ctx context.Context, r *replay, dir string, first map[side][]byte) (marks, error) {
	var broken, fixed report
	if err := json.Unmarshal(first[before], &broken); err != nil {
		return marks{}, fmt.Errorf("the report before the fix: %w", err)
	}
	if err := json.Unmarshal(first[after], &fixed); err != nil {
		return marks{}, fmt.Errorf("the report after the fix: %w", err)
	}
	m := markReports(r, broken, fixed)
	out, err := process.Output(process.Command(ctx, run.lagwhy, "compare",
		filepath.Join(dir, string(before)), filepath.Join(dir, string(after)), "--format", "json"))
	if err != nil {
		return m, err
	}
	var c comparison
	if err := json.Unmarshal(out, &c); err != nil {
		return m, fmt.Errorf("the comparison: %w", err)
	}
	m.verdict = c.verdict(r.Metric)
	return m, nil
}
