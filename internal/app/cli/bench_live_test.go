//go:build live

package cli_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/judge/compare"
	"github.com/lagwhy/lagwhy/internal/report"
)

func TestBenchFindsTheLineAndGatesItsReturn(t *testing.T) {
	t.Parallel()
	w := workspace{t, t.TempDir()}
	w.write("go.mod", "module a.example/ids\n\ngo 1.22\n")
	w.write("ids.go", "package ids\n\nimport \"strconv\"\n\nfunc Append(to []byte, id int) []byte {\n\treturn strconv.AppendInt(to, int64(id), 10)\n}\n")
	w.write("ids_test.go", `package ids

import "testing"

func BenchmarkAppend(b *testing.B) {
	buffer := make([]byte, 0, 32)
	for i := range b.N {
		Append(buffer, 1000+i)
	}
}
`)
	for _, args := range []string{"init -q", "add .", "-c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false commit -qm x"} {
		w.run(0, testenv.Program(t, "git"), args)
	}
	w.write("ids.go", "package ids\n\nimport \"fmt\"\n\nfunc Append(to []byte, id int) []byte {\n\treturn fmt.Appendf(to, \"%d\", id)\n}\n")

	var c report.Comparison
	w.decode(1, "bench . --against HEAD --fail-on regression --format json -o now.lagwhy -- -benchtime 10ms -cpu 1", &c)
	if !c.Interleaved || !slices.ContainsFunc(c.Gate.Regressions, func(line string) bool { return strings.HasPrefix(line, "BenchmarkAppend allocs/op") }) {
		t.Errorf("interleaved %v, gate %+v", c.Interleaved, c.Gate)
	}
	if !slices.ContainsFunc(c.Moved, func(m compare.Moves) bool {
		return m.Cost == "allocated" && m.Per == "op" && m.Functions[0].Function == "a.example/ids.Append" && m.Functions[0].After > 7 && m.Functions[0].After < 9
	}) {
		t.Errorf("moved: %+v", c.Moved)
	}
	if stdout, _ := w.lagwhy(0, "compare now-before.lagwhy now.lagwhy"); !strings.Contains(stdout, "8 runs a side, interleaved") {
		t.Errorf("from the saved captures:\n%s", stdout)
	}

	var r report.Report
	w.decode(0, "analyze now.lagwhy --format json", &r)
	if r.Benchmarks == nil || r.Benchmarks.Results[0].Runs != 8 || !slices.ContainsFunc(r.Findings, func(f report.Finding) bool {
		return f.Check == "allocation" && f.Culprit.Line == 6 && strings.Contains(strings.Join(f.Evidence, " "), "id is passed as ...any to fmt.Appendf")
	}) {
		t.Errorf("benchmarks %+v, findings %+v", r.Benchmarks, r.Findings)
	}
}

func TestEachBenchmarkIsJudgedByItself(t *testing.T) {
	t.Parallel()
	w := workspace{t, t.TempDir()}
	if err := os.CopyFS(w.dir, os.DirFS(filepath.Join(testenv.Root(), "examples", "matcher", "logline"))); err != nil {
		t.Fatal(err)
	}
	w.write("go.mod", "module a.example/logline\n\ngo 1.24\n")
	var r report.Report
	w.decode(0, "bench . --repeat 1 --format json -- -benchtime 50ms -bench WriteHit|IsError -cpu 1", &r)
	for function, want := range map[string][]string{
		"a.example/logline.WriteHit": {"B an op, 100% of all", "passed as ...any to fmt.Fprintf", "from BenchmarkWriteHit"},
		"a.example/logline.IsError":  {"128 B an op, 100% of all", "string(line)", "from BenchmarkIsError"},
	} {
		i := slices.IndexFunc(r.Findings, func(f report.Finding) bool { return f.Check == "allocation" && f.Culprit.Function == function })
		if i < 0 || slices.ContainsFunc(want, func(words string) bool { return !strings.Contains(strings.Join(r.Findings[i].Evidence, " "), words) }) {
			t.Errorf("want %q of %s in %+v", want, function, r.Findings)
		}
	}
}
