package capture

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t *testing.T, paths ...string) *Capture {
	t.Helper()
	c, err := Open(paths, nil)
	check(t, err)
	t.Cleanup(func() { check(t, c.Close()) })
	return c
}

func bytesOf(part Part) []byte { return must(io.ReadAll(part.Open())) }

func TestSavedCaptureOpensTheSame(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c")
	at := time.Date(2026, 3, 4, 9, 15, 0, 0, time.UTC)
	names := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"manifest.json", "heap", "HEAP", "../../x", "a/", ""}))
	rapid.Check(t, func(rt *rapid.T) {
		c := New(Manifest{Name: "shop", Start: at, Warnings: []string{"w"}, Process: Process{GOGC: -1}})
		for range rapid.IntRange(1, 5).Draw(rt, "parts") {
			kind := rapid.SampledFrom([]Kind{Source, "a-later-kind"}).Draw(rt, "kind")
			c.Add(Part{Name: names.Draw(rt, "name"), Kind: kind, Phase: End, Taken: at}, rapid.SliceOf(rapid.Byte()).Draw(rt, "data"))
		}
		check(t, c.Save(path))
		got := must(Open([]string{path}, nil))
		defer got.Close()
		if diff := cmp.Diff(c.Manifest, got.Manifest, cmpopts.IgnoreUnexported(Part{})); diff != "" {
			rt.Fatal(diff)
		}
		for i, part := range got.Parts {
			if !bytes.Equal(bytesOf(part), bytesOf(c.Parts[i])) {
				rt.Fatalf("part %d changed", i)
			}
		}
	})
}

func TestTraceIsReadInPlace(t *testing.T) {
	c := New(Manifest{})
	defer c.Close()
	c.Add(Part{Name: "trace.out", Kind: Trace}, bytesOf(mustOpen(t, "testdata/format1.lagwhy").Of(Trace)[0]))
	path := filepath.Join(t.TempDir(), "c")
	check(t, c.Save(path))
	file, _, _ := mustOpen(t, path).Parts[0].content.at.(*io.SectionReader).Outer()
	if file.(*os.File).Name() != path {
		t.Errorf("the trace is read from %s", file.(*os.File).Name())
	}
}

func TestSpoolKeepsWhatArrived(t *testing.T) {
	c := New(Manifest{})
	defer c.Close()
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			n, err := c.Spool(Part{Kind: Trace}, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrClosedPipe)))
			if n != 4 || !errors.Is(err, io.ErrClosedPipe) {
				t.Errorf("Spool = %d, %v", n, err)
			}
			_, _ = c.Spool(Part{Kind: Trace}, iotest.ErrReader(io.ErrClosedPipe))
			c.Add(Part{Kind: Heap}, nil)
		})
	}
	all.Wait()
	if traces := c.Of(Trace); len(traces) != 8 || len(c.Parts) != 16 || string(bytesOf(traces[0])) != "half" {
		t.Errorf("%d traces among %d parts", len(traces), len(c.Parts))
	}
}

func TestFailedSaveLosesNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "kept")
	check(t, New(Manifest{Name: "precious"}).Save(path))
	check(t, CheckWritable(path))
	c := New(Manifest{})
	must(c.Spool(Part{Name: "trace", Kind: Trace}, strings.NewReader("data")))
	check(t, c.Close()) // the part can no longer be read
	if err := c.Save(path); err == nil {
		t.Fatal("Save succeeded")
	}
	if got := mustOpen(t, path).Name; got != "precious" {
		t.Errorf("the file now holds %q", got)
	}
	if entries := must(os.ReadDir(dir)); len(entries) != 1 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestAPartThatCannotBeReadIsNotSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c")
	c := New(Manifest{})
	c.Add(Part{Name: "heap", Kind: Heap}, []byte("password=hunter2"))
	c.Add(Part{Name: "trace", Kind: Trace}, []byte("go 1.99 trace\x00\x00\x00password=hunter2"))
	wantText(t, c.Save(path), "none of its parts can be read")
	c.Add(Part{Name: "log", Kind: RuntimeLog}, []byte(gcLine))
	check(t, c.Save(path))
	saved := mustOpen(t, path)
	if wantText(t, saved.Warnings, "heap: not a profile", "format 1.99"); describe(saved) != "log:runtime-log" {
		t.Errorf("got %s", describe(saved))
	}
}

func TestCheckWritableNamesTheCause(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "locked"), nil, 0o400))
	for path, want := range map[string]string{dir: "is a folder", dir + "/no/c": "does not exist", dir + "/locked": "read-only", "": "empty"} {
		if err := CheckWritable(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("CheckWritable(%q) = %v, want %q", path, err, want)
		}
	}
}

func TestDefaultStem(t *testing.T) {
	at := time.Date(2026, 3, 4, 9, 15, 0, 0, time.UTC)
	for program, want := range map[string]string{
		"shop": "shop", "./cmd/shop/": "shop", `C:\bin\shop.exe`: "shop", "[::1]:6060": "1-6060", "": "capture", "..": "capture",
		"-rf $(x)\n": "rf-x", "con.d": "con-d", strings.Repeat("é", 300): strings.Repeat("é", 48),
	} {
		if got := DefaultStem(program, at); got != want+"-20260304-091500" {
			t.Errorf("DefaultStem(%q) = %q", program, got)
		}
	}
}

func TestSavesAtOneMomentGetNamesOfTheirOwn(t *testing.T) {
	dir, at, paths := t.TempDir(), time.Date(2026, 3, 4, 9, 15, 0, 0, time.UTC), make([]string, 8)
	var all sync.WaitGroup
	for i := range paths {
		all.Go(func() { paths[i] = must(New(Manifest{Name: "shop", Command: strconv.Itoa(i)}).SaveNew(dir, at)) })
	}
	all.Wait()
	for i, path := range paths {
		if got := mustOpen(t, path).Command; got != strconv.Itoa(i) {
			t.Errorf("%s holds capture %s, want %d", path, got, i)
		}
	}
	if !slices.Contains(paths, filepath.Join(dir, "shop-20260304-091500-2.lagwhy")) || len(must(os.ReadDir(dir))) != len(paths) {
		t.Errorf("the names are %v", paths)
	}
}

func TestSaveReplacesOnlyACapture(t *testing.T) {
	path := filepath.Join(t.TempDir(), "c")
	var bundle bytes.Buffer
	archive := zip.NewWriter(&bundle)
	must(must(archive.Create(manifestName)).Write([]byte(`{"name": "an extension"}`)))
	check(t, archive.Close())
	for _, precious := range []string{"package main\n", `"` + signature + `"`, bundle.String()} {
		check(t, os.WriteFile(path, []byte(precious), 0o644))
		for _, err := range []error{CheckWritable(path), New(Manifest{}).Save(path)} {
			if err == nil || !strings.Contains(err.Error(), "is not a capture") || string(must(os.ReadFile(path))) != precious {
				t.Errorf("over %q: %v", precious, err)
			}
		}
	}
	for _, earlier := range [][]byte{nil, must(os.ReadFile("testdata/format1.lagwhy"))} {
		check(t, os.WriteFile(path, earlier, 0o644))
		check(t, os.Chmod(path, 0o644))
		check(t, New(Manifest{Name: "new"}).Save(path))
		if mode := must(os.Stat(path)).Mode(); mustOpen(t, path).Name != "new" || mode != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("the capture was not replaced, or its mode is %v", mode)
		}
	}
}
