//go:build live

package bench

import (
	"context"
	"io/fs"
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
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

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
