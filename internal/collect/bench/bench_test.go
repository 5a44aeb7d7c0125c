package bench

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	pprof "github.com/google/pprof/profile"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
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

func TestSetupStaysOutOfTheCPUProfile(t *testing.T) {
	dir := write(t, t.TempDir(), map[string]string{"go.mod": goMod, "lib_test.go": `package lib

import "testing"

var sum uint64

//go:noinline
func spin(n int) { for i := range n { sum = sum*31 + uint64(i) } }
func prepare() { spin(1e8) }
func work() { spin(1e4) }

func BenchmarkWork(b *testing.B) {
	prepare()
	b.ResetTimer()
	for range b.N {
		work()
	}
}
`})
	r := &revision{dir: dir, scratch: t.TempDir()}
	b, err := r.build(t.Context(), goPackage{ImportPath: "a.example/lib", Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	b.flags.cpu = "1"
	// A fixed number of iterations takes the same CPU time however busy the machine is.
	p, _, err := subject{&benchmark.Benchmark{Package: b.ImportPath, Name: "BenchmarkWork"}, b}.cpuProfile(t.Context(), 30_000)
	if err != nil {
		t.Fatal(err)
	}
	under := func(function string) bool {
		return slices.ContainsFunc(p.Sample, func(s *pprof.Sample) bool { return frames(s).Has("a.example/lib." + function) })
	}
	if under("prepare") || !under("work") {
		t.Errorf("set-up in the profile: %v, work: %v", under("prepare"), under("work"))
	}
}

func commit(t *testing.T, dir string) {
	t.Helper()
	for _, args := range []string{"init -q", "add .", "-c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false -c maintenance.auto=false commit -qm x"} {
		cmd := exec.Command(testenv.Program(t, "git"), strings.Fields(args)...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, output)
		}
	}
}

// snapshot returns every file under dir, .git included, with its time.
func snapshot(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		text, err := os.ReadFile(path)
		files[path] = info.ModTime().String() + string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestAgainstRunsTheOtherRevisionAndTouchesNothing(t *testing.T) {
	for name, committed := range map[string]map[string]string{
		"its own benchmarks":         {"go.mod": goMod, "old.go": scaled("2"), "lib_test.go": benchmarks},
		"from before there were any": {"go.mod": goMod, "old.go": scaled("2")},
	} {
		t.Run(name, func(t *testing.T) {
			dir := write(t, t.TempDir(), committed)
			commit(t, dir)
			if err := os.Remove(filepath.Join(dir, "old.go")); err != nil {
				t.Fatal(err)
			}
			write(t, dir, map[string]string{"new.go": scaled("1"), "lib_test.go": benchmarks})
			before := snapshot(t, dir)
			opts := quick(dir, "-bench=Fill/a/size-64")
			opts.Against, opts.NoSource = "HEAD", true
			result, err := run(t.Context(), t, opts)
			if err != nil {
				t.Fatal(err)
			}
			for c, want := range map[*capture.Capture]float64{result.Against: 128, result.Current: 64} {
				if runs := results(t, c).Benchmarks[0].Values("B/op"); len(runs) != 2 || slices.Min(runs) < want || slices.Min(runs) > 1.9*want {
					t.Errorf("got %v B/op, want %v", runs, want)
				}
				if len(c.Of(capture.Escape)) > 0 {
					t.Error("the capture quotes source text")
				}
			}
			if borrowed := strings.Contains(strings.Join(result.Current.Warnings, ""), "working tree's test files"); borrowed != (len(committed) == 2) {
				t.Errorf("warnings: %q", result.Current.Warnings)
			}
			if diff := cmp.Diff(before, snapshot(t, dir)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	const head = "package lib\nimport \"testing\"\n"
	for _, c := range []struct{ test, flags, against, want string }{
		{test: head + "func TestA(*testing.T) {}", want: "has no benchmark"},
		{test: head + "func BenchmarkA(*testing.B) { missing() }", want: "undefined: missing"},
		{test: head + "func BenchmarkA(b *testing.B) { b.Fatal(\"no database\") }", want: "no database"},
		{test: head + "func BenchmarkA(b *testing.B) { panic(\"boom\") }", want: "panic: boom"},
		{test: head + "func BenchmarkA(b *testing.B) {}", flags: "-bench=B$", want: `matches "B$"`},
		{test: head + "func BenchmarkA(b *testing.B) {}", flags: "-nosuch", want: "not defined: -nosuch"},
		{test: head + "func BenchmarkA(b *testing.B) {}", flags: "-cpuprofile=x", want: "leave it out"},
		{test: head + "func BenchmarkA(b *testing.B) {}", against: "--output=x", want: "no revision"},
	} {
		dir := write(t, t.TempDir(), map[string]string{"go.mod": goMod, "lib_test.go": c.test})
		opts := quick(dir, strings.Fields(c.flags)...)
		if opts.Against = c.against; c.against != "" {
			commit(t, dir)
		}
		if _, err := run(t.Context(), t, opts); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestStoppingKeepsTheRunsSoFar(t *testing.T) {
	// The second run says that it has begun, and then hangs.
	dir := write(t, t.TempDir(), map[string]string{"go.mod": goMod, "lib_test.go": `package lib

import ("os"; "testing"; "time")

func TestMain(m *testing.M) {
	if os.Mkdir("first", 0o777) != nil {
		os.Mkdir("second", 0o777)
		time.Sleep(time.Hour)
	}
	m.Run()
}

func BenchmarkA(b *testing.B) {}
`})
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		for ctx.Err() == nil {
			if _, err := os.Stat(filepath.Join(dir, "second")); err == nil {
				stop()
			}
			time.Sleep(10 * time.Millisecond)
		}
	}()
	defer stop()
	result, err := run(ctx, t, quick(dir))
	if err != nil {
		t.Fatal(err)
	}
	if c := result.Current; len(results(t, c).Benchmarks[0].Runs) != 1 || len(c.Missing) != 1 || !capture.HasShortfall(c.Shortfalls, capture.Interrupted) || !strings.Contains(c.Warnings[0], "1 of 2 runs") {
		t.Errorf("manifest: %+v", c.Manifest)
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
