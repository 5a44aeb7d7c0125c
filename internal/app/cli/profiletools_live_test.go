//go:build live

package cli_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lagwhy/lagwhy/internal/analysis/profileview"
	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

var (
	pprofTotal = regexp.MustCompile(`of (\d+)\D* total`)
	pprofRow   = regexp.MustCompile(`(?m)^ *(-?\d+)\S* +\S+% +\S+% +(-?\d+)\S* +\S+% +(.+?)(?: \((?:partial-)?inline\))?$`)
	// pprof pads an address, and adds what it knows of the function.
	pprofAddress = regexp.MustCompile(`^0+([0-9a-f]+) .*`)
)

func pprofTop(t *testing.T, tool string, args ...string) topFigures {
	t.Helper()
	// pprof ignores a unit that does not fit the sample type, and then prints bytes and counts whole.
	common := []string{"-top", "-symbolize=none", "-nodefraction=0", "-nodecount=0", "-unit=ns"}
	out := stdoutOf(t, exec.Command(tool, append(common, args...)...))
	figures := topFigures{Rows: map[string]profileview.Cost{}}
	figures.Total, _ = strconv.ParseInt(pprofTotal.FindStringSubmatch(out)[1], 10, 64)
	for _, m := range pprofRow.FindAllStringSubmatch(out, -1) {
		var cost profileview.Cost
		cost.Flat, _ = strconv.ParseInt(m[1], 10, 64)
		cost.Cum, _ = strconv.ParseInt(m[2], 10, 64)
		figures.Rows[pprofAddress.ReplaceAllString(m[3], "0x$1")] = cost
	}
	return figures
}

func TestTopAgreesWithPprof(t *testing.T) {
	t.Parallel()
	corpus := testenv.Shared(t, "corpus")
	tool := strings.TrimSpace(stdoutOf(t, exec.Command("go", "tool", "-n", "pprof")))
	in := func(name string) string { return filepath.Join(corpus, name) }
	agree := func(ours, theirs []string, files ...string) {
		t.Helper()
		want, got := pprofTop(t, tool, slices.Concat(theirs, files)...), lagwhyTop(t, slices.Concat(ours, files)...)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("top %v %v (-pprof +lagwhy):\n%s", ours, files, diff)
		}
	}
	profiles, _ := filepath.Glob(in("go1.*/*.pprof"))
	if len(profiles) < 49 {
		t.Fatalf("the corpus has only %d profiles", len(profiles))
	}
	for _, file := range append(profiles, in("untidy/heap-uncompressed.pb")) {
		agree(nil, nil, file)
		samples := map[string][]string{"heap.pprof": {"alloc_space", "alloc_objects", "inuse_objects"}, "block.pprof": {"contentions"}}
		for _, sample := range samples[filepath.Base(file)] {
			agree([]string{"--sample", sample}, []string{"-sample_index", sample}, file)
		}
	}
	// pprof gives all frames without a name one row, unless it is asked for addresses.
	agree(nil, []string{"-addresses"}, in("public/crc32-legacy.cpu"))
	agree(nil, []string{"-addresses"}, in("public/gobench-legacy.heap"))

	cpus, _ := filepath.Glob(in("go1.*/cpu.pprof"))
	agree(nil, nil, cpus...)
	agree([]string{"--lines"}, []string{"-lines"}, in("go1.26/block.pprof"))
	agree([]string{"--focus", "net/http", "--ignore", "malloc"}, []string{"-focus", "net/http", "-ignore", "malloc"}, cpus...)
	agree([]string{"--sample", "alloc_space", "--label", "bytes=4096"}, []string{"-alloc_space", "-tagfocus", "bytes=4096b"}, in("go1.26/heap.pprof"))
	for after, before := range map[string]string{"go1.26/goroutine.pprof": "go1.26/goroutine-before.pprof", "go1.26/cpu.pprof": "go1.25/cpu.pprof"} {
		agree([]string{"--base", in(before)}, []string{"-base", in(before)}, in(after))
	}
}

func TestProfileToolsOnARealProgram(t *testing.T) {
	t.Parallel()
	const work = "github.com/lagwhy/lagwhy/internal/app/cli/testdata/spin/work"
	binary, cpu := testenv.Build(t, ".", "./testdata/spin"), filepath.Join(t.TempDir(), "cpu.pprof")
	stdoutOf(t, exec.Command(binary, cpu))
	matches := func(t *testing.T, out string, patterns ...string) {
		t.Helper()
		for _, pattern := range patterns {
			if !regexp.MustCompile(pattern).MatchString(out) {
				t.Errorf("no match for %s in:\n%s", pattern, out)
			}
		}
	}

	t.Run("list", func(t *testing.T) {
		matches(t, profileTool(t, "list", `work.mix|main.main|pprof.Do`, cpu),
			`\d m?s +5 │ +return .* // inlined work`, `\d m?s +23 │ +work.Churn.* // the hot call`, `│ func Do\(`)
	})
	t.Run("labels", func(t *testing.T) {
		matches(t, profileTool(t, "top", "--labels", cpu), `\d+% +job=churn`)
		for flag, want := range map[string]bool{"--label": true, "--ignore-label": false} {
			if _, kept := lagwhyTop(t, flag, "job=churn", cpu).Rows[work+".Churn"]; kept != want {
				t.Errorf("%s: kept the labelled samples: %t", flag, kept)
			}
		}
	})
	t.Run("disasm", func(t *testing.T) {
		matches(t, profileTool(t, "disasm", "--binary", binary, "work.mix", cpu), `^\S+work.Churn\n`, `inlined work +\(inlined work.mix\)`, `MUL`, `\d m?s +[0-9a-f]{5,} +[A-Z]`, `RET`)
		profileToolRefuses(t, "is not the build that was profiled", "disasm", "--binary", testenv.Lagwhy(t), "work.mix", cpu)
	})
	t.Run("addresses only", func(t *testing.T) {
		p := readProfileFile(t, cpu)
		for i, s := range p.Samples {
			p.Samples[i].Stack = slices.DeleteFunc(s.Stack, func(frame int32) bool { return p.Frames[frame].Inlined })
		}
		for i := range p.Frames {
			p.Frames[i].Frame = stack.Frame{}
		}
		bare := writeProfileFile(t, p)
		profileToolRefuses(t, "--binary", "list", "Churn", bare)
		want, got := lagwhyTop(t, "--lines", cpu), lagwhyTop(t, "--lines", "--binary", binary, bare)
		for name, cost := range want.Rows {
			if strings.Contains(name, "/spin/") && got.Rows[name] != cost {
				t.Errorf("%s costs %v, want %v", name, got.Rows[name], cost)
			}
		}
	})
	t.Run("pgo", func(t *testing.T) {
		exported := filepath.Join(t.TempDir(), "default.pgo")
		profileTool(t, "export", cpu, cpu, "-o", exported)
		build := exec.Command("go", "build", "-pgo", exported, "-gcflags=-d=pgodebug=1", work)
		out, err := build.CombinedOutput()
		if err != nil || !strings.Contains(string(out), "hot-node enabled increased budget") {
			t.Errorf("go build -pgo: %v\n%s", err, out)
		}
	})
}
