package profile_test

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	library "github.com/google/pprof/profile"
	"golang.org/x/text/encoding/unicode"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

func readString(t *testing.T, text string) *profile.Profile {
	t.Helper()
	p, err := profile.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// cum sums a column over the stacks that hold a function whose name contains part.
func cum(p *profile.Profile, column, part string) (total int64) {
	for _, s := range p.Samples {
		if strings.Contains(p.Stack(s).Key(), part) {
			total += s.Values[p.Column(column)]
		}
	}
	return total
}

func TestTextProfilesAgreeWithTheirBinaryTwins(t *testing.T) {
	for _, release := range releases {
		for _, test := range []struct{ kind, column, function string }{
			{"mutex", "delay", "main.(*Ledger[...]).Post"}, {"mutex", "contentions", "main.(*Ledger[...]).Post"},
			{"goroutine", "goroutine", "main.watchUpdates"},
		} {
			text, binary := readCorpus(t, release, test.kind+"-debug1.txt"), readCorpus(t, release, test.kind+".pprof")
			got, want := cum(text, test.column, test.function), cum(binary, test.column, test.function)
			if want == 0 || max(got-want, want-got) > want/1e6 || text.Kind != binary.Kind || len(text.Warnings) > 0 {
				t.Errorf("%s %s: %s in %s is %d, want %d; kind %s, warnings %q", release, test.kind, test.column, test.function, got, want, text.Kind, text.Warnings)
			}
		}
	}
}

// A collection ran between the corpus's two heap profiles, so the oracle is
// the pprof library, which unsamples the same text and drops its names.
func TestTextHeapProfiles(t *testing.T) {
	for _, release := range releases {
		data, err := os.ReadFile(testenv.Shared(t, "corpus", release, "heap-debug1.txt"))
		if err != nil {
			t.Fatal(err)
		}
		want, err := library.ParseData(data)
		if err != nil {
			t.Fatal(err)
		}
		got := readString(t, string(data))
		if !slices.EqualFunc(got.Samples, want.Sample, func(a profile.Sample, b *library.Sample) bool { return slices.Equal(a.Values, b.Value) }) {
			t.Errorf("%s: the values differ from the library's", release)
		}
		if share := float64(cum(got, "alloc_space", "main.renderPage")) / float64(cum(got, "alloc_space", "")); share < 0.9 || len(got.Warnings) > 0 {
			t.Errorf("%s: main.renderPage has %.2f of all; warnings %q", release, share, got.Warnings)
		}
	}
	stats := readCorpus(t, "go1.26", "heap-debug1.txt").MemStats
	if stats["NumGC"] != 57 || stats["MSpanInuse"] != 57920 || stats["MSpanSys"] != 97920 || stats["GCCPUFraction"] != 0.008188283515263614 {
		t.Errorf("MemStats %v", stats)
	}
}

func TestReadsThisRuntimesTextProfiles(t *testing.T) {
	runtime.SetBlockProfileRate(1)
	defer runtime.SetBlockProfileRate(0)
	for pprof.Lookup("block").Count() == 0 {
		done := make(chan bool)
		go close(done)
		<-done
	}
	custom := pprof.Lookup("example.com/open")
	if custom == nil {
		custom = pprof.NewProfile("example.com/open")
	}
	custom.Add(t, 0)
	for name, kind := range map[string]profile.Kind{"block": profile.Block, "threadcreate": profile.ThreadCreate, "allocs": profile.Heap, "example.com/open": profile.Other} {
		var text strings.Builder
		if err := pprof.Lookup(name).WriteTo(&text, 1); err != nil {
			t.Fatal(err)
		}
		p := readString(t, text.String())
		if p.Kind != kind || len(p.Warnings) > 0 || !profile.Recognise([]byte(text.String())) || kind != profile.Heap && len(p.Samples) == 0 {
			t.Errorf("%s: kind %s, %d samples, warnings %q", name, p.Kind, len(p.Samples), p.Warnings)
		}
	}
}

const goroutines = `goroutine profile: total 5
3 @ 0x487ace 0x66f045
# labels: {"route":"/a \"b\"", "tenant":"x"}
#	0x66f044	main.(*Pool[...]).wait+0x24	C:/My Code/pool.go:43
#	0x66f100	main.main+0x1		C:/My Code/main.go:9

2 @ 0x1001 0x2001
`

func TestTextAsUsersSaveIt(t *testing.T) {
	want := readString(t, goroutines)
	first := want.Frames[want.Samples[0].Stack[0]]
	if first.Function != "main.(*Pool[...]).wait" || first.File != "C:/My Code/pool.go" || first.Line != 43 ||
		want.Samples[0].Labels[0].Text != `/a "b"` || want.Frames[want.Samples[1].Stack[1]].Address != 0x2000 {
		t.Fatalf("%+v", want)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(goroutines)
	const prefix = "Dec 25 09:15:00 web-1 shop[812]: "
	for name, text := range map[string]string{
		"CRLF":        strings.ReplaceAll(goroutines, "\n", "\r\n"),
		"UTF-16":      utf16,
		"spaces":      strings.ReplaceAll(goroutines, "\t", "    "),
		"journald":    prefix + strings.ReplaceAll(goroutines, "\n", "\n"+prefix),
		"other lines": "$ curl\n" + strings.Replace(goroutines, "#\t0x66f100", "gc 7 @1.2s 0%: 0.1 ms clock\n#\t0x66f100", 1),
		"gzip":        gzipped(goroutines),
	} {
		if diff := cmp.Diff(want, readString(t, text)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	for warning, text := range map[string]string{"cut short": goroutines[:strings.Index(goroutines, "2 @")], "holds 2 profiles": goroutines + goroutines} {
		if p := readString(t, text); len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0], warning) {
			t.Errorf("warnings %q, want %q", p.Warnings, warning)
		}
	}
}

const folded = "main.main;slices.Sort[go.shape.struct { a int; b example.com/x.T }];main.less 12\nmain.main 3\nmain.main;java[;run -2\n"

func TestFoldedStacks(t *testing.T) {
	p := readString(t, folded)
	got := map[string]int64{}
	for _, s := range p.Samples {
		got[p.Stack(s).Key()] = s.Values[0]
	}
	want := map[string]int64{"main.less:0\nslices.Sort[...]:0\nmain.main:0\n": 12, "main.main:0\n": 3, "run:0\njava[...]:0\nmain.main:0\n": -2}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
	if _, err := profile.Read(strings.NewReader("a;b 1 2\na;c 3 4\n")); err == nil || !strings.Contains(err.Error(), "two counts") {
		t.Errorf("differential folded stacks: %v", err)
	}
}

func TestOtherTextIsNotAProfile(t *testing.T) {
	for _, text := range []string{
		"goroutine 1 [running]:\nmain.main()\n\t/app/main.go:5 +0x1d\n",
		"go_goroutines 8\nhttp_requests{type=\"a;b\"} 3\n",
		"it failed; the exit status was 1\n",
		"name;count\nfirst;1\nsecond;2\n",
	} {
		if _, err := profile.Read(strings.NewReader(text)); !errors.Is(err, profile.ErrNotProfile) || profile.Recognise([]byte(text)) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(goroutines))
	f.Add([]byte(folded))
	f.Add([]byte("--- mutex:\ncycles/second=2445414076\nsampling period=1\n100 199 @ 0x66f913\n#\t0x66f912\tsync.(*Mutex).Unlock+0x12\tsync/mutex.go:65\n"))
	f.Add([]byte("heap profile: 1: 8 [2: 16] @ heap/1048576\n1: 8 [2: 16] @ 0x1\n\n# runtime.MemStats\n# Stack = 1 / 2\n"))
	var binary bytes.Buffer
	if err := specimen().WriteUncompressed(&binary); err != nil {
		f.Fatal(err)
	}
	f.Add(binary.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		described, describeErr := profile.Describe(bytes.NewReader(data))
		p, err := profile.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		if describeErr != nil || described.Kind != p.Kind {
			t.Fatalf("read as %s, but described as %v, %v", p.Kind, described, describeErr)
		}
		var merger profile.Merger
		if err := merger.Add(p); err != nil {
			t.Fatal(err)
		}
		if again := roundTrip(t, p); len(again.Samples) != len(p.Samples) {
			t.Fatalf("%d samples became %d", len(p.Samples), len(again.Samples))
		}
	})
}
