package capture

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

const (
	gcLine   = "gc 1 @0.5s 0%: 0.6+0.1+0.007 ms clock, 1.2+0.4/0.05/0+0.01 ms cpu, 4->5->3 MB, 4 MB goal, 2 P\n"
	dumpText = "goroutine 1 [running]:\nmain.main()\n\t/src/main.go:9 +0x1\n"
)

// A file is a name and what it holds.
type file [2]string

func gzipped(data string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(io.WriteString(w, data))
	must(0, w.Close())
	return out.String()
}

func zipped(files ...file) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, f := range files {
		must(io.WriteString(must(w.Create(f[0])), f[1]))
	}
	must(0, w.Close())
	return out.String()
}

func tarred(files ...file) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, f := range files {
		must(0, w.WriteHeader(&tar.Header{Name: f[0], Size: int64(len(f[1]))}))
		must(io.WriteString(w, f[1]))
	}
	must(0, w.Close())
	return out.String()
}

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// profileOf returns a gzipped profile from the process that program, buildID and vdso describe.
func profileOf(sampleType, program, buildID string, vdso uint64, at time.Time) string {
	p := pprof.Profile{
		SampleType: []*pprof.ValueType{{Type: sampleType, Unit: "count"}},
		TimeNanos:  at.UnixNano(),
		Mapping:    []*pprof.Mapping{{ID: 1, File: program, BuildID: buildID}, {ID: 2, File: "[vdso]", Start: vdso, Limit: vdso + 1}},
	}
	var out strings.Builder
	must(0, p.Write(&out))
	return out.String()
}

var heapProfile = profileOf("inuse_space", "/bin/shop", "a", 1, noon)

// captureOf writes the file itself, since Save would leave out parts that are not what they claim to be.
func captureOf(kinds ...Kind) string {
	manifest := stored{Signature: signature, Manifest: Manifest{Format: Format, Name: "shop", Start: noon}}
	for _, kind := range kinds {
		manifest.Parts = append(manifest.Parts, storedPart{Part{Name: string(kind), Kind: kind}, string(kind)})
	}
	var out strings.Builder
	w := zip.NewWriter(&out)
	must(must(w.CreateHeader(&zip.FileHeader{Name: manifestName})).Write(must(json.Marshal(manifest))))
	for _, kind := range kinds {
		must(io.WriteString(must(w.CreateHeader(&zip.FileHeader{Name: string(kind)})), "the bytes of a "+string(kind)))
	}
	must(0, w.Close())
	return out.String()
}

// layOut writes files in a new working directory.
func layOut(t *testing.T, files ...file) (names []string) {
	t.Chdir(t.TempDir())
	for _, f := range files {
		check(t, os.MkdirAll(filepath.Dir(f[0]), 0o777))
		check(t, os.WriteFile(f[0], []byte(f[1]), 0o666))
		names = append(names, f[0])
	}
	return names
}

func describe(c *Capture) string {
	var parts []string
	for _, part := range c.Parts {
		parts = append(parts, filepath.ToSlash(part.Name)+":"+string(part.Kind))
	}
	return strings.Join(parts, " ")
}

func wantText(t *testing.T, got any, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("got %q, want it to say %q", fmt.Sprint(got), want)
		}
	}
}

func TestContentDecides(t *testing.T) {
	chatter := strings.Repeat("served a request\n", linesBeforeWords+headSize/10)
	for name, test := range map[string]struct{ data, want string }{
		"profile":          {heapProfile, "x.zip:heap"},
		"log and dump":     {chatter + gcLine + chatter + dumpText, "x.zip:runtime-log x.zip:dump"},
		"profile in a log": {chatter + "web | goroutine profile: total 1\nweb | 1 @ 0x1\nweb | #\t0x1\tmain.f+0x1\tf.go:1\n", "x.zip:goroutine"},
		"folded":           {"main;parse;read 12\nmain;write 3\n", "x.zip:profile"},
		"one deep stack":   {strings.Repeat("main.descend;", 13_000) + "leaf 1\nmain 2\n", "x.zip:profile"},
		"pasted in part":   {"4 @ 0x1 0x2\n", "x.zip:goroutine"},
		"benchmark":        {chatter + "BenchmarkA-8 100 5 ns/op\n", "x.zip:benchmark"},
		"escape":           {"# shop\n./main.go:3:2: moved to heap: x\n", "x.zip:escape"},
		"control bytes":    {"\x08\x01\x02\n" + gcLine, "x.zip:runtime-log"},
		"padded gzip":      {gzipped(gcLine) + strings.Repeat("\x00", 50), "x.zip:runtime-log"},
		"capture in tar":   {gzipped(tarred(file{"c", captureOf(Trace, "later-kind")})), "trace:trace later-kind:later-kind"},
		"foreign manifest": {zipped(file{"manifest.json", `{"format":9}`}, file{"h", heapProfile}), "x.zip/h:heap"},
		"nested": {
			gzipped(tarred(file{"./d/10", dumpText}, file{"./d/9", zipped(file{"a", gzipped(gcLine)}, file{"__MACOSX/._a", dumpText})})),
			"x.zip/d/9/a:runtime-log x.zip/d/10:dump",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := describe(mustOpen(t, layOut(t, file{"x.zip", test.data})...)); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestUnusableFileNamesTheCause(t *testing.T) {
	whole := captureOf(Trace)
	manifest := func(text string) string { return zipped(file{manifestName, `{"type": "lagwhy capture", ` + text}) }
	for want, data := range map[string]string{
		"is empty":                  "",
		"perf script":               "PERFILE2\x68\x00",
		"white space":               "\r\n",
		"--binary":                  "\x7fELF\x02\x01",
		"give the address to":       "<html><title>/debug/pprof/</title>",
		`"404 page not found"`:      "404 page not found\n",
		"saved as text":             strings.ToValidUTF8(heapProfile, "\ufffd"),
		"gzip file that was cut":    heapProfile[:len(heapProfile)/2],
		"damaged gzip":              heapProfile[:len(heapProfile)-8] + "12345678",
		"capture that was cut off":  whole[:len(whole)-30],
		"parts are all damaged":     strings.Replace(whole, "the bytes", "THE BYTES", 1),
		"format 2, written by":      manifest(`"format": 2, "tool": "v9", "parts": "changed"}`),
		"manifest is damaged":       manifest(`"format": 1, "parts": [`),
		"from benchstat":            "      │ old.txt │\n      │ sec/op  │\nSort-4   100n ± 1%\n",
		"from wrk":                  "> Running 10s test @ http://a/\n> Transfer/sec: 2MB\n",
		"from hey":                  "Summary:\n  Slowest:\t0.01 secs\n",
		"vegeta attack wrote":       "Requests [total] 5\nLatencies     [min, mean] 1ms, 2ms\n",
		"runtime.MemStats":          `{"memstats": {"Alloc":1,"HeapAlloc":1}}`,
		"before Go 1.5":             "gc1(1): 4+0+1097+3 us, 0 -> 0 MB, 21 (21-0) objects\n",
		"Bring the profile itself":  "ROUTINE ======================== main.f in /src/main.go\n",
		"no files":                  zipped(),
		"lagwhy reads captures":     "password=hunter2\n",
		"none of the 7 files":       zipped(slices.Repeat([]file{{"a", "text"}}, 7)...),
		"tar file that was cut off": tarred(file{"a", "text"})[:300],
	} {
		_, err := Open([]string{"-"}, strings.NewReader(data))
		wantText(t, err, "standard input", want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("a secret is shown: %v", err)
		}
	}
}

func TestDamageCostsOnlyItself(t *testing.T) {
	log := gzipped(gcLine + strings.Repeat("0123456789\n", 1<<16))
	names := layOut(t, file{"c", strings.Replace(captureOf(Heap, Trace), "the bytes of a trace", "THE BYTES OF A TRACE", 1)}, file{"log", log[:len(log)/2]}, file{"empty", ""})
	c := mustOpen(t, names...)
	wantText(t, describe(c), "c/heap:heap log:runtime-log")
	wantText(t, c.Warnings, "its trace was left out", "log was cut off", "empty was skipped: it is empty")

	_, err := Open([]string{"log", "mistyped"}, nil)
	wantText(t, err, "mistyped does not exist")
}

func TestLaterFieldsAreIgnored(t *testing.T) {
	manifest := `{"type": "lagwhy capture", "format": 1, "later": [1], "parts": [{"name": "n", "kind": "later", "file": "f", "later": {}}]}`
	c := mustOpen(t, layOut(t, file{"c", zipped(file{manifestName, manifest}, file{"f", "data"}, file{"later", ""})})...)
	if describe(c) != "n:later" || string(bytesOf(c.Parts[0])) != "data" || len(c.Warnings) > 0 {
		t.Errorf("got %s %q", describe(c), c.Warnings)
	}
}

func TestPipeAndRedirection(t *testing.T) {
	big := gcLine + strings.Repeat("a line of no interest to any reader\n", scratchMemory/30)
	r, w, err := os.Pipe()
	check(t, err)
	defer r.Close()
	go func() {
		defer w.Close()
		must(w.WriteString(big))
	}()
	redirected := must(os.Open(layOut(t, file{"log", big})[0]))
	defer redirected.Close()
	for _, stdin := range []*os.File{r, redirected} {
		c := must(Open([]string{"-", "-"}, stdin))
		if describe(c) != "standard input:runtime-log" || string(bytesOf(c.Parts[0])) != big {
			t.Errorf("got %s", describe(c))
		}
		check(t, c.Close())
	}
}

func TestArchiveWritesNothingOutside(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "escaped")
	members := []file{{outside, gcLine}, {"../../escaped", gcLine}}
	c := mustOpen(t, layOut(t, file{"a/b/z", zipped(members...)}, file{"a/b/t", tarred(members...)})...)
	if len(c.Parts) != 4 {
		t.Errorf("got %s", describe(c))
	}
	for _, path := range []string{outside, "escaped", "../../escaped"} {
		if _, err := os.Lstat(path); err == nil {
			t.Errorf("%s was written", path)
		}
	}
}

func TestPathIntoArchive(t *testing.T) {
	layOut(t, file{"b", zipped(file{"n1/heap", heapProfile}, file{"n10/heap", heapProfile}, file{"c", captureOf(Heap, CPU)})}, file{"log", gcLine})
	for path, want := range map[string]string{"b/n1": "b/n1/heap:heap", "./b/n10/heap": "b/n10/heap:heap", "b/c/cpu": "cpu:cpu"} {
		if c := mustOpen(t, path); describe(c) != want || len(c.Warnings) > 0 {
			t.Errorf("%s: got %s %q", path, describe(c), c.Warnings)
		}
	}
	for _, path := range []string{"b/n2", "b/c/trace", "log/x"} {
		_, err := Open([]string{path}, nil)
		wantText(t, err, path+" is not in")
	}
}

func TestLimits(t *testing.T) {
	nested := gcLine
	for range maxNesting + 1 {
		nested = gzipped(nested)
	}
	var liar bytes.Buffer
	w := zip.NewWriter(&liar)
	must(w.CreateRaw(&zip.FileHeader{Name: "a", Method: zip.Deflate, UncompressedSize64: 1 << 60}))
	check(t, w.Close())
	for want, data := range map[string]string{
		"8 levels":           nested,
		"500 times its size": strings.Repeat(gzipped(strings.Repeat("\x00", 1<<20)), 2*freeExpansion>>20),
		"64 GiB":             liar.String(),
		"20000 files":        tarred(slices.Repeat([]file{{"a", ""}}, maxFiles+1)...),
	} {
		// A limit ends the whole Open, whatever else is usable.
		_, err := Open(layOut(t, file{"good", gcLine}, file{"bad", data}), nil)
		wantText(t, err, "bad", want)
	}
}

func TestNothingIsBlendedSilently(t *testing.T) {
	later := noon.Add(3 * time.Hour)
	for name, test := range map[string]struct {
		files []file
		want  string
	}{
		"one process":     {[]file{{"a", heapProfile}, {"b", profileOf("cpu", "/bin/shop", "a", 1, noon.Add(time.Minute))}}, ""},
		"slow growth":     {[]file{{"a", heapProfile}, {"b", profileOf("inuse_space", "/bin/shop", "a", 1, later)}}, ""},
		"programs":        {[]file{{"a", heapProfile}, {"b", profileOf("cpu", "/bin/cart", "b", 2, noon)}}, "different programs (shop and cart)"},
		"builds":          {[]file{{"a", heapProfile}, {"b", profileOf("cpu", "/bin/shop", "b", 2, noon)}}, "different builds of shop"},
		"instances":       {[]file{{"a", heapProfile}, {"b", profileOf("cpu", "/bin/shop", "a", 2, noon)}}, "different processes"},
		"times":           {[]file{{"a", heapProfile}, {"b", profileOf("cpu", "/bin/shop", "a", 1, later)}}, "b was taken 3"},
		"nodes":           {[]file{{"z", zipped(file{"n1/d", dumpText}, file{"n2/d", dumpText})}}, "the folders z/n1 and z/n2"},
		"capture and log": {[]file{{"a", captureOf(Trace)}, {"b", gcLine}}, "the capture a is read together with b"},
		"loads":           {[]file{{"a", captureOf(Load)}, {"b", captureOf(Load)}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			c := mustOpen(t, layOut(t, test.files...)...)
			if wantText(t, c.Warnings, test.want); len(c.Parts) != 2 || len(c.Warnings) != min(len(test.want), 1) {
				t.Errorf("got %s %q", describe(c), c.Warnings)
			}
		})
	}
	_, err := Open(layOut(t, file{"a", captureOf(Trace)}, file{"b", captureOf(Trace, Load)}), nil)
	wantText(t, err, "a and b are captures of separate runs", "compare")
}

func TestOpenEach(t *testing.T) {
	layOut(t, file{"r/c10", captureOf(Trace)}, file{"r/c9", captureOf(CPU)}, file{"r/notes", "text"},
		file{"r/heap1", heapProfile}, file{"r/heap2", heapProfile}, file{"r/log1", gcLine}, file{"r/log2", gcLine}, file{"r/x/log", gcLine})
	captures := must(OpenEach("r"))
	var got []string
	for _, c := range captures {
		got = append(got, describe(c))
		bytesOf(c.Parts[0]) // still readable, though the earlier ones are closed
		check(t, c.Close())
	}
	want := []string{"cpu:cpu", "trace:trace", "r/heap1:heap r/log1:runtime-log", "r/heap2:heap r/log2:runtime-log", "r/x/log:runtime-log"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	wantText(t, captures[0].Warnings, "notes was skipped")
}

func TestEveryRelease(t *testing.T) {
	want := []Kind{Block, CPU, Goroutine, Goroutine, Dump, Goroutine, Heap, Heap, Mutex, Mutex, Dump, RuntimeLog, ThreadCreate, Trace}
	for _, release := range []string{"1.19", "1.21", "1.22", "1.23", "1.25", "1.26", "1.27"} {
		c := mustOpen(t, testenv.Shared(t, "corpus", "go"+release))
		// A schedtrace line landed in one release's SIGQUIT dump.
		c.Parts = slices.DeleteFunc(c.Parts, func(p Part) bool { return p.Kind == RuntimeLog && strings.HasSuffix(p.Name, "sigquit.txt") })
		if !slices.EqualFunc(c.Parts, want, func(p Part, kind Kind) bool { return p.Kind == kind }) || len(c.Warnings) > 0 {
			t.Errorf("Go %s: %s %q", release, describe(c), c.Warnings)
		}
	}
	c := mustOpen(t, testenv.Shared(t, "corpus", "go1.25", "heap.pprof"), testenv.Shared(t, "corpus", "go1.26", "cpu.pprof"))
	wantText(t, c.Warnings, "come from different")
}

func TestUntidyCorpus(t *testing.T) {
	untidy := func(name string) string { return testenv.Shared(t, "corpus", "untidy", name) }
	for pattern, kind := range map[string]Kind{"gc-*": RuntimeLog, "dump-*": Dump, "trace-cut-short.out": Trace} {
		paths := must(filepath.Glob(filepath.Join(untidy("."), pattern)))
		if c := mustOpen(t, paths...); len(c.Parts) != len(paths) || len(c.Of(kind)) != len(paths) {
			t.Errorf("%s: %s", pattern, describe(c))
		}
	}
	for name, original := range map[string]string{"trace.out.gz": "trace.out", "heap-uncompressed.pb": "heap.pprof"} {
		got, want := mustOpen(t, untidy(name)).Parts[0], mustOpen(t, testenv.Shared(t, "corpus", "go1.26", original)).Parts[0]
		if got.Kind != want.Kind || got.Taken.IsZero() || !got.Taken.Equal(want.Taken) || !bytes.Equal(bytesOf(got), bytesOf(want)) {
			t.Errorf("%s differs from %s", name, original)
		}
	}
	bundle := mustOpen(t, untidy("support-bundle.zip"))
	if wantText(t, bundle.Warnings, "config.yaml was skipped"); len(bundle.Of(Heap, Block, Dump)) != 3 || len(bundle.Warnings) != 1 {
		t.Errorf("the bundle gave %s %q", describe(bundle), bundle.Warnings)
	}
	for name, wants := range map[string][]string{
		"trace-future-format.out": {"1.99", "1.26"},
		"login-page.pprof":        {"web page"},
		"server-error.pprof":      {"cpu profiling already in use"},
		"empty.pprof":             {"is empty"},
	} {
		_, err := Open([]string{untidy(name)}, nil)
		wantText(t, err, wants...)
		wantText(t, mustOpen(t, untidy(name), untidy("gc-crlf.log")).Warnings, wants...)
	}
}

func FuzzOpen(f *testing.F) {
	for _, seed := range []string{
		captureOf(Trace, Heap), heapProfile, gcLine + dumpText, "go 1.26 trace\x00\x00\x00", "<html><title>a</title>",
		zipped(file{"a", gcLine}, file{"b/c", heapProfile}), tarred(file{"a", gzipped(dumpText)}),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := Open([]string{"-"}, bytes.NewReader(data))
		if err != nil {
			wantText(t, err, "standard input")
			return
		}
		defer c.Close()
		for _, part := range c.Parts {
			if n, err := io.Copy(io.Discard, part.Open()); err != nil || n != part.Open().Size() {
				t.Fatalf("%s gave %d of %d bytes: %v", part.Name, n, part.Open().Size(), err)
			}
		}
	})
}
