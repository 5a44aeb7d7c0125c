package cli_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"io"
	"os"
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
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// profileTool runs lagwhy, which must succeed, and returns its standard output.
func profileTool(t *testing.T, args ...string) string {
	t.Helper()
	return stdoutOf(t, exec.Command(testenv.Lagwhy(t), args...))
}

func stdoutOf(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, &stderr)
	}
	return string(out)
}

// profileToolRefuses runs lagwhy, which must exit 2 with a message that holds want.
func profileToolRefuses(t *testing.T, want string, args ...string) {
	t.Helper()
	cmd := exec.Command(testenv.Lagwhy(t), args...)
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(out), want) {
		t.Errorf("%v: exit %d with %q, want 2 with %q", args, cmd.ProcessState.ExitCode(), out, want)
	}
}

// topFigures is a table without its order.
type topFigures struct {
	Total int64
	Rows  map[string]profileview.Cost
}

func lagwhyTop(t *testing.T, args ...string) topFigures {
	t.Helper()
	var table profileview.Table
	if err := json.Unmarshal([]byte(profileTool(t, append([]string{"top", "--format", "json"}, args...)...)), &table); err != nil {
		t.Fatal(err)
	}
	figures := topFigures{table.Total, map[string]profileview.Cost{}}
	for _, row := range table.Rows {
		if row.Line > 0 {
			row.Function += " " + row.File + ":" + strconv.Itoa(row.Line)
		}
		figures.Rows[row.Function] = row.Cost
	}
	return figures
}

func readProfileFile(t *testing.T, name string) *profile.Profile {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	p, err := profile.Read(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func encodeProfile(t *testing.T, p *profile.Profile) []byte {
	t.Helper()
	var data bytes.Buffer
	if err := p.Write(&data); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func writeProfileFile(t *testing.T, p *profile.Profile) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "made.pprof")
	if err := os.WriteFile(name, encodeProfile(t, p), 0o644); err != nil {
		t.Fatal(err)
	}
	return name
}

func TestExportedFoldedStacksReadBack(t *testing.T) {
	cpu, folded := testenv.Shared(t, "corpus", "go1.26", "cpu.pprof"), filepath.Join(t.TempDir(), "cpu.folded")
	profileTool(t, "export", cpu, "-o", folded)
	if diff := cmp.Diff(lagwhyTop(t, cpu), lagwhyTop(t, folded)); diff != "" {
		t.Error(diff)
	}
	profileToolRefuses(t, "would be lost", "export", folded, "-o", folded)
}

// oneStack returns a profile with the sample types named, of one function that costs value in each.
func oneStack(function string, value int64, types ...string) *profile.Profile {
	p := &profile.Profile{Default: len(types) - 1, Frames: []profile.Frame{{Frame: stack.Frame{Function: function, File: function, Line: 1}}}}
	for _, name := range types {
		p.Types = append(p.Types, profile.SampleType{Name: name, Unit: "count"})
	}
	p.Samples = []profile.Sample{{Stack: []int32{0}, Values: slices.Repeat([]int64{value}, len(types)), Labels: []profile.Label{{Key: function, Text: function}}}}
	return p
}

func TestNamesInAProfileStayText(t *testing.T) {
	const name = "x\x1b[2J\n\"];n9 [URL=\\</text><script>&lt;\uffff"
	file := writeProfileFile(t, oneStack(name, 1, name))
	for _, args := range [][]string{{"top", "--lines"}, {"top", "--labels"}, {"list", "x"}, {"export", "--format", "folded"}, {"export", "--format", "dot"}} {
		if out := profileTool(t, append(args, file)...); !strings.Contains(out, "n9 [URL") || strings.Contains(out, "\x1b") || strings.Contains(out, "[2J\n") {
			t.Errorf("%v printed %q", args, out)
		}
	}
	dot := profileTool(t, "export", "--format", "dot", file)
	if outside := regexp.MustCompile(`"(?:[^"\\]|\\.)*"`).ReplaceAllString(dot, ""); strings.Contains(outside, "URL") {
		t.Errorf("a name left its quotes:\n%s", dot)
	}
	for svg := xml.NewDecoder(strings.NewReader(profileTool(t, "export", "--format", "svg", file))); ; {
		token, err := svg.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		if element, _ := token.(xml.StartElement); err != nil || element.Name.Local == "script" {
			t.Fatalf("the SVG holds %v: %v", token, err)
		}
	}
}

func TestProfilesOfACaptureCoverItsWindow(t *testing.T) {
	c := capture.New(capture.Manifest{Command: "diagnose"})
	c.Add(capture.Part{Name: "cpu.pprof", Kind: capture.CPU}, encodeProfile(t, oneStack("work", 7, "cpu")))
	for i, phase := range []capture.Phase{capture.Start, capture.End, capture.After} {
		value := []int64{100, 130, 190}[i]
		c.Add(capture.Part{Name: "heap-" + string(phase), Kind: capture.Heap, Phase: phase}, encodeProfile(t, oneStack("grow", value, "alloc_space", "inuse_space")))
		c.Add(capture.Part{Name: "mutex-" + string(phase), Kind: capture.Mutex, Phase: phase}, encodeProfile(t, oneStack("Unlock", 2*value, "contentions", "delay")))
	}
	file := filepath.Join(t.TempDir(), "shop.lagwhy")
	if err := errors.Join(c.Save(file), c.Close()); err != nil {
		t.Fatal(err)
	}
	for flags, want := range map[string]int64{"": 7, file: 14, "--profile=heap": 130, "--profile=allocs": 30, "--sample=alloc_space": 30, "--profile=mutex": 60} {
		if got := lagwhyTop(t, slices.DeleteFunc([]string{flags, file}, func(s string) bool { return s == "" })...).Total; got != want {
			t.Errorf("top %s: total %d, want %d", flags, got, want)
		}
	}
	profileToolRefuses(t, "holds no block profile: choose from cpu, heap, allocs, mutex", "top", "--profile", "block", file)
	profileToolRefuses(t, "no sample type", "top", "--sample", "space", file)
	profileToolRefuses(t, "no function that matches absent", "list", "absent", file)
	profileToolRefuses(t, "cannot be combined", "top", file, writeProfileFile(t, oneStack("wait", 1, "goroutine")))
}

func TestProfileToolsOnATrace(t *testing.T) {
	corpus := testenv.Shared(t, "corpus", "go1.26")
	trace := filepath.Join(corpus, "trace.out")
	if waited := lagwhyTop(t, "--profile", "sync", trace).Rows["main.(*Ledger[...]).Post"].Cum; waited < 4e9 {
		t.Errorf("requests waited %d ns for the ledger, want over 4 s", waited)
	}
	if got, want := lagwhyTop(t, trace).Total, lagwhyTop(t, "--sample", "samples", filepath.Join(corpus, "cpu.pprof")).Total; got < want/2 || got > want {
		t.Errorf("the trace has %d CPU samples, and the profile beside it %d", got, want)
	}
	profileToolRefuses(t, "applies to profiles", "export", "--format", "perfetto", "--focus", "main", trace)
	profileToolRefuses(t, "go build -pgo needs", "export", trace, "-o", filepath.Join(t.TempDir(), "default.pgo"))
}

func TestTopOfAGoroutineDump(t *testing.T) {
	dump := testenv.Shared(t, "corpus", "untidy", "dump-journald.txt")
	if all := lagwhyTop(t, dump); all.Total != 104 || all.Rows["main.watchUpdates"].Cum != 100 {
		t.Errorf("%+v", all)
	}
	if running := lagwhyTop(t, "--label", "state=running", dump); running.Rows["main.watchUpdates"].Cum != 0 || len(running.Rows) == 0 {
		t.Errorf("%+v", running)
	}
}
