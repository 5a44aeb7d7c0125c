package cli_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/judge/compare"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A workspace is a directory in which a user edits and measures.
type workspace struct {
	*testing.T
	dir string
}

func (w workspace) write(name, text string) {
	w.Helper()
	path := filepath.Join(w.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		w.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		w.Fatal(err)
	}
}

// run fails the test unless the program exits with status.
func (w workspace) run(status int, program, args string) (stdout, stderr string) {
	w.Helper()
	var out, messages bytes.Buffer
	cmd := exec.Command(program, strings.Fields(args)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = w.dir, &out, &messages
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		w.Fatalf("%s: %v, want status %d\n%s%s", args, err, status, &out, &messages)
	}
	return out.String(), messages.String()
}

func (w workspace) lagwhy(status int, args string) (stdout, stderr string) {
	w.Helper()
	return w.run(status, testenv.Lagwhy(w), args)
}

func (w workspace) decode(status int, args string, into any) {
	w.Helper()
	stdout, _ := w.lagwhy(status, args)
	if err := json.Unmarshal([]byte(stdout), into); err != nil {
		w.Fatalf("%v\n%s", err, stdout)
	}
}

func TestBenchFindsTheLineAndGatesItsReturn(t *testing.T) {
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

	var c compare.Result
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

func TestCompareGatesFoldersOfBenchmarkOutput(t *testing.T) {
	w := workspace{t, t.TempDir()}
	for i := range 8 {
		w.write(fmt.Sprintf("old/%d.txt", i), fmt.Sprintf("BenchmarkParse-4 1000 %d ns/op\n", 1000+i*5%8))
		w.write(fmt.Sprintf("new/%d.txt", i), fmt.Sprintf("BenchmarkParse-4 1000 %d ns/op\n", 1200+i*3%8))
	}
	for _, c := range []struct {
		args   string
		status int
		want   string
	}{
		{"compare old new", 0, "+20%"},
		{"compare old new --fail-on regression", 1, "The gate failed"},
		{"compare old new --fail-on regression --format markdown", 1, "| **worse** |"},
		{"compare old new --fail-on regression --threshold 25%", 0, "The gate passed"},
		{"compare old new --fail-on regression --ignore BenchmarkParse", 2, "could not judge"},
		{"compare new old --fail-on regression", 0, "The gate passed"},
		{"compare old/1.txt new/1.txt --fail-on regression --format json", 2, "could not judge"},
		{"analyze old", 0, "Parse-4"},
		{"compare old", 2, "two sides"},
		{"compare old absent", 2, "absent"},
		{"compare old new --threshold 5", 2, "add --fail-on"},
		{"compare old new --fail-on regression --threshold 0.1", 2, "0.1% or 10%"},
		{"compare old new --fail-on problem", 2, "takes regression"},
		{"bench", 2, "needs a PACKAGE"},
		{"bench . --fail-on regression", 2, "add --against"},
	} {
		if stdout, stderr := w.lagwhy(c.status, c.args); !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("%s: want %q in\n%s%s", c.args, c.want, stdout, stderr)
		}
	}
}
