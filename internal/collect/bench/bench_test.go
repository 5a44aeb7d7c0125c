package bench

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lagwhy/lagwhy/internal/code/executable/builds"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/escape"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

const (
	goMod = "module a.example/lib\n\ngo 1.22\n"
	code  = `package lib

var Kept []byte

func Fill(n int) { Kept = make([]byte, n*SCALE) }
`
	benchmarks = `package lib

import ("fmt"; "testing")

var table [][]byte

func BenchmarkFill(b *testing.B) {
	for range 100 {
		table = append(table, make([]byte, 4096))
	}
	for _, n := range []int{64, 1024} {
		b.Run(fmt.Sprintf("a+b/size-%d", n), func(b *testing.B) {
			for range b.N {
				Fill(n)
			}
		})
	}
}
`
)

func scaled(by string) string { return strings.ReplaceAll(code, "SCALE", by) }

func write(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func quick(dir string, flags ...string) Options {
	return Options{Dir: dir, Packages: []string{"."}, Flags: append(flags, "-benchtime=50x"), Repeat: 2, ProfileLength: 10 * time.Millisecond}
}

// run also checks that no temporary file is left.
func run(ctx context.Context, t *testing.T, opts Options) (*Result, error) {
	t.Helper()
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv(builds.Variable, "off")
	result, err := Run(ctx, opts)
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	return result, err
}

func results(t *testing.T, c *capture.Capture) *benchmark.Set {
	t.Helper()
	set, err := benchmark.Read(c.Of(capture.Benchmark)[0].Open())
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// bytesPerOp returns what the heap profile says that each benchmark allocates, in each function.
func bytesPerOp(t *testing.T, c *capture.Capture) map[string]float64 {
	t.Helper()
	p, err := profile.Read(c.Of(capture.Heap)[0].Open())
	if err != nil {
		t.Fatal(err)
	}
	bytes := map[string]float64{}
	for _, s := range p.Samples {
		label := func(key string) profile.Label {
			return s.Labels[slices.IndexFunc(s.Labels, func(l profile.Label) bool { return l.Key == key })]
		}
		bytes[label(benchmark.NameLabel).Text+" "+p.Stack(s).Culprit().Base()] += float64(s.Values[p.Column("alloc_space")]) / float64(label(benchmark.OpsLabel).Number)
	}
	return bytes
}

func TestAllocationsAreExactAndFreeOfSetup(t *testing.T) {
	dir := write(t, t.TempDir(), map[string]string{"go.mod": goMod, "lib.go": scaled("1"), "lib_test.go": benchmarks})
	result, err := run(t.Context(), t, quick(dir, "-cpu", "1,2"))
	if err != nil {
		t.Fatal(err)
	}
	c := result.Current
	want := map[string]float64{
		"BenchmarkFill/a+b/size-64 Fill": 64, "BenchmarkFill/a+b/size-64-2 Fill": 64,
		"BenchmarkFill/a+b/size-1024 Fill": 1024, "BenchmarkFill/a+b/size-1024-2 Fill": 1024,
	}
	got := bytesPerOp(t, c)
	// The set-up would be at least 40 bytes an op.
	maps.DeleteFunc(got, func(_ string, bytes float64) bool { return bytes < 20 })
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s\nwarnings: %q", diff, c.Warnings)
	}
	if set := results(t, c); len(set.Benchmarks) != 4 || len(set.Benchmarks[0].Runs) != 2 || set.Benchmarks[0].Runs[0].Iterations != 50 {
		t.Errorf("timed results:\n%s", set.Encode())
	}
	if c.Command != "bench" || c.Process.GoVersion == "" || len(c.Of(capture.CPU)) != 1 {
		t.Errorf("manifest: %+v", c.Manifest)
	}
	escapes, err := escape.Read(c.Of(capture.Escape)[0].Open())
	if err != nil {
		t.Fatal(err)
	}
	if why := escapes.Why(stack.Frame{Function: "a.example/lib.Fill", File: "/x/lib.go", Line: 5}); len(why) != 1 || !strings.Contains(why[0], "stored in Kept") {
		t.Errorf("why: %q", why)
	}
}

func TestFlagsGoWhereGoTestSendsThem(t *testing.T) {
	got, err := parseFlags(strings.Fields("-tags fixed --race -test.bench=X -benchtime 2s -count=3 -run ^$ -benchmem -short -timeout 1m -size 5 -args -v"))
	want := goTestFlags{
		build: []string{"-tags=fixed", "-race"}, binary: []string{"-test.short", "-test.timeout=1m", "-size", "5", "-v"},
		pattern: "X", benchtime: "2s", count: 3,
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(goTestFlags{})); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for _, bad := range []string{"./other", "-bench", "-count=many", "-o x"} {
		if _, err := parseFlags(strings.Fields(bad)); err == nil {
			t.Errorf("%s was accepted", bad)
		}
	}
}
