package diagnosis

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/report"
)

// analyze diagnoses files of the shared corpus.
func analyze(t *testing.T, folder string, names ...string) *report.Report {
	t.Helper()
	var paths []string
	for _, name := range names {
		paths = append(paths, testenv.Shared(t, "corpus", folder, name))
	}
	c, err := capture.Open(paths, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	result, err := Run(t.Context(), c, Options{SourceDirs: []string{testenv.Shared(t, "corpus", "specimen")}})
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range result.Report.Findings {
		if f.Culprit != nil && f.Culprit.Function == "main.sweepSessions" {
			t.Errorf("%v: blamed the idle sweeper: %s", names, f.Summary)
		}
	}
	return result.Report
}

func find(t *testing.T, r *report.Report, check, function string) report.Finding {
	t.Helper()
	for _, f := range r.Findings {
		if f.Check == check && f.Culprit != nil && f.Culprit.Function == function {
			return f
		}
	}
	t.Fatalf("%v: no %s at %s among %+v", r.Inputs, check, function, r.Findings)
	return report.Finding{}
}

func shows(f report.Finding, line int) bool {
	return slices.ContainsFunc(f.Places(), func(p report.Related) bool { return path.Base(p.File) == "main.go" && p.Line == line })
}

const post = "main.(*Ledger[...]).Post"

func TestEveryRelease(t *testing.T) {
	for release, cycles := range map[string]int{"go1.19": 78, "go1.21": 95, "go1.22": 55, "go1.23": 60, "go1.25": 58, "go1.26": 57, "go1.27": 57} {
		t.Run(release, func(t *testing.T) {
			traced := analyze(t, release, "trace.out")
			lock := find(t, traced, "lock-contention", post)
			if traced.Requests.Count != 400 || traced.Findings[0].ID != lock.ID || lock.Severity != report.Problem || !shows(lock, 24) || !strings.Contains(lock.Summary, "sleep") {
				t.Errorf("%d requests, and %+v", traced.Requests.Count, traced.Findings)
			}
			if handler := traced.Requests.Handlers[0]; handler.Count != 200 || handler.Typical["lock"] < 15 {
				t.Errorf("the busiest handler is %+v", handler)
			}
			find(t, traced, "goroutine-leak", "main.watchUpdates")

			for _, name := range []string{"block.pprof", "mutex.pprof", "mutex-debug1.txt"} {
				if f := find(t, analyze(t, release, name), "lock-contention", post); f.ID != lock.ID {
					t.Errorf("%s gives the ID %s, and the trace %s", name, f.ID, lock.ID)
				}
			}
			for _, name := range []string{"heap.pprof", "heap-debug1.txt"} {
				garbage := find(t, analyze(t, release, name), "allocation", "main.renderPage")
				if garbage.Culprit.Line != 36 || garbage.Cost.Share < 0.95 || !strings.Contains(garbage.Fix, "strings.Builder") {
					t.Errorf("%s: %+v", name, garbage)
				}
			}
			leak := find(t, analyze(t, release, "goroutine.pprof", "goroutine-before.pprof"), "goroutine-leak", "main.watchUpdates")
			if leak.Severity != report.Problem || leak.Culprit.Line != 43 || !strings.Contains(leak.Culprit.Source, "<-updates") {
				t.Errorf("the leak is %+v", leak)
			}
			if r := analyze(t, release, "goroutine-before.pprof"); len(r.Findings) > 0 {
				t.Errorf("before the leak: %+v", r.Findings)
			}
			for _, name := range []string{"goroutine.pprof", "goroutine-debug1.txt", "goroutine-debug2.txt", "sigquit.txt"} {
				r := analyze(t, release, name)
				if top := r.Goroutines.Groups[0]; top.Function != "main.watchUpdates" || top.Count != 100 || (name == "goroutine-debug2.txt" && r.Goroutines.Count != 104) {
					t.Errorf("%s: %+v", name, r.Goroutines)
				}
				if f := find(t, r, "goroutine-leak", "main.watchUpdates"); f.Severity != report.Note {
					t.Errorf("%s alone cannot prove a leak", name)
				}
			}
			if r := analyze(t, release, "stderr.log", "trace.out"); r.GC.Cycles != cycles {
				t.Errorf("%d cycles, want %d", r.GC.Cycles, cycles)
			}
			for _, name := range []string{"cpu.pprof", "threadcreate.pprof", "stderr.log"} {
				if r := analyze(t, release, name); len(r.Problems()) > 0 || len(r.NotMeasured) == 0 || r.Requests != nil {
					t.Errorf("%s alone: %+v", name, r)
				}
			}
			whole := analyze(t, release, ".")
			if whole.Findings[0].ID != lock.ID || len(whole.Problems()) != 2 {
				t.Errorf("the whole folder: %+v", whole.Problems())
			}
			find(t, whole, "allocation", "main.renderPage")
		})
	}
}

func TestUntidyFilesGiveTheCleanResult(t *testing.T) {
	clean := analyze(t, "go1.26", "stderr.log").GC
	for _, name := range []string{"gc-crlf.log", "gc-kubectl-timestamps.log", "gc-journald.log", "gc-docker.json", "gc-cri.log"} {
		if got := analyze(t, "untidy", name).GC; got.Cycles != 57 || got.PauseTotal != clean.PauseTotal || got.CPUShare != clean.CPUShare {
			t.Errorf("%s: %+v, want %+v", name, got, clean)
		}
	}
	if r := analyze(t, "untidy", "gc-one-line-torn.log"); r.GC.Cycles != 57 && (r.GC.Cycles != 56 || len(r.Warnings) == 0) {
		t.Errorf("torn: %+v", r)
	}
	if gc := analyze(t, "untidy", "gc-restarted.log").GC; gc.Cycles != 2*57 || gc.Runs != 2 || gc.Interval != clean.Interval {
		t.Errorf("restarted: %+v", gc)
	}
	if r := analyze(t, "untidy", "gc-go1.12.log"); r.GC.Cycles != 8 || len(r.Findings) == 0 || !strings.Contains(r.Findings[0].Summary, "45 MB to 140 MB") {
		t.Errorf("Go 1.12: %+v", r.Findings)
	}
	for _, name := range []string{"dump-journald.txt", "dump-in-json-log.txt"} {
		if g := analyze(t, "untidy", name).Goroutines; g.Count != 104 || g.Groups[0].Count != 100 {
			t.Errorf("%s: %+v", name, g)
		}
	}
	if r := analyze(t, "untidy", "trace.out.gz"); r.Requests.Count != 400 {
		t.Errorf("the compressed trace has %d requests", r.Requests.Count)
	}
	find(t, analyze(t, "untidy", "heap-uncompressed.pb"), "allocation", "main.renderPage")
	if r := analyze(t, "untidy", "trace-cut-short.out"); !strings.Contains(strings.Join(r.Warnings, " "), "trace-cut-short.out") {
		t.Errorf("cut short: %q", r.Warnings)
	}
	if r := analyze(t, "untidy", "support-bundle.zip"); len(r.Inputs) != 3 || !strings.Contains(strings.Join(r.Warnings, " "), "config.yaml") {
		t.Errorf("the bundle: %+v, %q", r.Inputs, r.Warnings)
	}
	if r := analyze(t, "untidy", "gc-crlf.log", "login-page.pprof"); !strings.Contains(strings.Join(r.Warnings, " "), "web page") {
		t.Errorf("beside a usable file: %q", r.Warnings)
	}
}

func TestOtherProjectsTraces(t *testing.T) {
	for _, name := range []string{"json-tests-go1.19.trace", "json-tests-go1.25.trace"} {
		if r := analyze(t, "public", name); r.Requests.Count != 1 || len(r.Workers) == 0 || r.GC.Cycles == 0 {
			t.Errorf("%s: %+v", name, r)
		}
	}
	if r := analyze(t, "public", "tasks-go1.21.trace"); len(r.Problems()) > 0 || r.Scheduler == nil {
		t.Errorf("tasks: %+v", r)
	}
}
