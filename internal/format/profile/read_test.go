package profile_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	pprof "github.com/google/pprof/profile"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

var releases = []string{"go1.19", "go1.21", "go1.22", "go1.23", "go1.25", "go1.26", "go1.27"}

func readCorpus(t *testing.T, elements ...string) *profile.Profile {
	t.Helper()
	f, err := os.Open(testenv.Shared(t, "corpus", filepath.Join(elements...)))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	p, err := profile.Read(f)
	if err != nil {
		t.Fatalf("%v: %v", elements, err)
	}
	return p
}

func TestKindOfCorpusProfiles(t *testing.T) {
	want := map[string]profile.Kind{
		"public/crc32-legacy.cpu":     profile.CPU,
		"public/gobench-legacy.heap":  profile.Heap,
		"untidy/heap-uncompressed.pb": profile.Heap,
	}
	for _, release := range releases {
		for _, kind := range []profile.Kind{profile.CPU, profile.Heap, profile.Block, profile.Mutex, profile.Goroutine, profile.ThreadCreate} {
			want[release+"/"+string(kind)+".pprof"] = kind
		}
	}
	for name, kind := range want {
		if p := readCorpus(t, name); p.Kind != kind || p.Ambiguous {
			t.Errorf("%s: kind %s, ambiguous %t; want %s", name, p.Kind, p.Ambiguous, kind)
		}
	}
}

func gzipped(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

// specimen is a block profile with an inlined call, a bare address and labels.
func specimen() *pprof.Profile {
	mapping := &pprof.Mapping{ID: 7, File: "/bin/shop", Start: 0x1000, Limit: 0x9000}
	inner, outer := &pprof.Function{ID: 1, Name: "runtime.chanrecv1", Filename: "chan.go", StartLine: 3}, &pprof.Function{ID: 2, Name: "main.main"}
	named := &pprof.Location{ID: 9, Mapping: mapping, Address: 0x1010, Line: []pprof.Line{{Function: inner, Line: 4}, {Function: outer, Line: 8}}}
	bare := &pprof.Location{ID: 3, Address: 0xa000}
	return &pprof.Profile{
		SampleType: []*pprof.ValueType{{Type: "contentions", Unit: "count"}, {Type: "delay", Unit: "nanoseconds"}},
		Mapping:    []*pprof.Mapping{mapping}, Function: []*pprof.Function{inner, outer}, Location: []*pprof.Location{named, bare},
		Sample: []*pprof.Sample{
			{Location: []*pprof.Location{named, bare}, Value: []int64{1, 50}, Label: map[string][]string{"route": {"/a"}}},
			{Location: []*pprof.Location{named, bare}, Value: []int64{2, -7}, NumLabel: map[string][]int64{"bytes": {64}}},
		},
	}
}

func convert(in *pprof.Profile) (*profile.Profile, error) {
	var data bytes.Buffer
	if err := in.Write(&data); err != nil {
		return nil, err
	}
	return profile.Read(&data)
}

func mustConvert(t *testing.T, in *pprof.Profile) *profile.Profile {
	t.Helper()
	p, err := convert(in)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func roundTrip(t *testing.T, p *profile.Profile) *profile.Profile {
	t.Helper()
	var data strings.Builder
	if err := p.Write(&data); err != nil {
		t.Fatal(err)
	}
	return readString(t, data.String())
}

func TestWriteKeepsEverything(t *testing.T) {
	p := mustConvert(t, specimen())
	if len(p.Frames) != 3 || !p.Frames[0].Inlined || p.Frames[1].Inlined || p.Frames[0].StartLine != 3 || p.Kind != profile.Block || p.Ambiguous {
		t.Fatalf("%+v", p)
	}
	if diff := cmp.Diff(p, roundTrip(t, p)); diff != "" {
		t.Error(diff)
	}
}

func TestEmptyContentionProfileIsAmbiguous(t *testing.T) {
	empty := specimen()
	empty.Sample = nil
	if p := mustConvert(t, empty); !p.Ambiguous {
		t.Errorf("kind %s is not ambiguous", p.Kind)
	}
}

func TestMergerMatchesStacksAcrossLoadAddresses(t *testing.T) {
	moved := specimen()
	moved.Mapping[0].Start += 0x500
	moved.Location[0].Address += 0x500
	moved.Sample[1].Value = []int64{1, 1}
	var m profile.Merger
	if err := errors.Join(m.Add(mustConvert(t, specimen())), m.Subtract(mustConvert(t, moved))); err != nil {
		t.Fatal(err)
	}
	if err := m.Add(readString(t, goroutines)); err == nil {
		t.Error("a goroutine profile was added to a block profile")
	}
	if samples := m.Profile().Samples; len(samples) != 1 || !slices.Equal(samples[0].Values, []int64{1, -8}) {
		t.Errorf("%+v", samples)
	}
}

func TestBadInputSaysWhy(t *testing.T) {
	whole := gzipped(goroutines)
	for want, text := range map[string]string{"is empty": "", "cut short": whole[:len(whole)/2], "compressed twice": gzipped(whole), "not a profile": "\x0a\x01\x08\xff"} {
		if _, err := profile.Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	bomb := strings.Repeat(gzipped(strings.Repeat("\x00", 1<<20)), profile.MaxBytes>>20+1)
	if _, err := profile.Read(strings.NewReader(bomb)); !errors.Is(err, profile.ErrTooLarge) {
		t.Errorf("a file past MaxBytes: %v", err)
	}
	if _, err := profile.Read(strings.NewReader(strings.Repeat("\x12\x00", 5_000_000))); !errors.Is(err, profile.ErrTooLarge) {
		t.Errorf("millions of empty samples: %v", err)
	}
	// A small file can name one heavily inlined location many times.
	deep := specimen()
	deep.Location[0].Line = slices.Repeat(deep.Location[0].Line, 10_000)
	deep.Sample[0].Location = slices.Repeat(deep.Location[:1], 10_000)
	if _, err := convert(deep); !errors.Is(err, profile.ErrTooLarge) {
		t.Errorf("a file past MaxMemory: %v", err)
	}
}
