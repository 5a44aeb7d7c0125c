package diagnosis

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/report"
)

// These captures were saved by the first release, so they also show that format 1 opens.
func TestRealServers(t *testing.T) {
	var answers map[string]struct {
		Truth, Check string
		Names        []string
	}
	data, err := os.ReadFile(testenv.Shared(t, "corpus", "servers", "answers.json"))
	if err == nil {
		err = json.Unmarshal(data, &answers)
	}
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range answers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := diagnose(t, testenv.Shared(t, "corpus", "servers", name+".lagwhy"))
			text, problems := screen(t, r), r.Problems()
			if strings.Contains(name, "healthy") && len(problems) > 0 {
				t.Errorf("%s, but:\n%s", want.Truth, text)
			}
			if want.Check == "" && want.Names == nil {
				return
			}
			named := func(p report.Related) bool {
				return slices.ContainsFunc(want.Names, func(name string) bool { return strings.Contains(p.Function, name) })
			}
			if len(problems) == 0 || (want.Check != "" && problems[0].Check != want.Check) || (want.Names != nil && !slices.ContainsFunc(problems[0].Places(), named)) {
				t.Errorf("%s, but:\n%s", want.Truth, text)
			}
		})
	}
}

func TestFiguresOfFilesThatPeopleBring(t *testing.T) {
	if gc := analyze(t, "brought", "gc-every-10s.log").GC; math.Round(gc.Interval/1000) != 10 {
		t.Errorf("a cycle every %g ms, want 10 s", gc.Interval)
	}
	if f := analyze(t, "brought", "gc-at-limit.log").Findings[0]; !strings.Contains(f.Fix, "GC at 4%") {
		t.Errorf("at the limit: %s", f.Fix)
	}
	if cpu := analyze(t, "public", "json-tests-go1.25.trace").CPU; cpu.Seconds < 0.35 || cpu.Seconds > 0.5 {
		t.Errorf("%g s of CPU time, want about 0.4", cpu.Seconds)
	}
	if r := analyze(t, "servers", "nats-slowlog.lagwhy"); !near(r.CPU.Seconds, r.CPU.Busy*float64(r.Service.Procs)*r.Service.Seconds) {
		t.Errorf("the CPU's figures disagree: %+v", r.CPU)
	}
}
