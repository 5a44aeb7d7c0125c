package benchmark_test

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lagwhy/lagwhy/internal/format/benchmark"
)

func read(t *testing.T, text string) *benchmark.Set {
	t.Helper()
	set, err := benchmark.Read(strings.NewReader(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return set
}

func TestEveryFormOfGoTestReadsAlike(t *testing.T) {
	want := []string{
		"example.com/noisy BenchmarkQuiet/size=1-2 2 [ns/op hits/op B/op allocs/op]",
		"example.com/noisy BenchmarkPrints-2 2 [ns/op B/op allocs/op]",
		"example.com/noisy BenchmarkPrintsNoLineEnd-2 2 [ns/op B/op allocs/op]",
	}
	for _, form := range []string{"-v=false", "-v", "-json"} {
		cmd := exec.Command("go", "test", "-vet=off", "-bench=.", "-benchmem", "-benchtime=3x", "-count=2", "-cpu=2", form)
		cmd.Dir = "testdata/noisy"
		output, _ := cmd.CombinedOutput() // one benchmark fails
		set := read(t, string(output))
		var got []string
		for _, b := range set.Benchmarks {
			got = append(got, fmt.Sprint(b.Package, " ", b.Name, " ", len(b.Runs), b.Units()))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s\n%s", form, diff, output)
		}
		if len(set.Warnings) != 1 || !strings.Contains(set.Warnings[0], "BenchmarkFails") {
			t.Errorf("%s: warnings %q", form, set.Warnings)
		}
	}
}

const sample = `goos: linux
goarch: amd64
cpu: Some CPU @ 2.00GHz
Unit size better=lower assume=exact
pkg: a.example/one
BenchmarkParse 	1000	12.5 ns/op	80.25 MB/s	3 size
BenchmarkParse 	2000	13 ns/op	77 MB/s	3 size
pkg: a.example/two
BenchmarkParse 	10	900 ns/op
`

func TestFiguresKeepTheirUnitsAndPackages(t *testing.T) {
	set := read(t, sample)
	if got := set.Find("a.example/one", "BenchmarkParse").Values("MB/s"); !slices.Equal(got, []float64{80.25, 77}) {
		t.Errorf("MB/s: %v", got)
	}
	if got := set.Find("a.example/two", "BenchmarkParse").Values("ns/op"); !slices.Equal(got, []float64{900}) {
		t.Errorf("ns/op: %v", got)
	}
	if set.Units["size"] != (benchmark.Unit{Better: "lower", Exact: true}) || set.Machine.String() != "linux/amd64 Some CPU @ 2.00GHz" {
		t.Errorf("units %v on %v", set.Units, set.Machine)
	}
}

func TestSavedAsUsersSaveIt(t *testing.T) {
	want := string(read(t, sample).Encode())
	for name, text := range map[string]string{
		"CRLF":     strings.ReplaceAll(sample, "\n", "\r\n"),
		"CI log":   "2026-03-04T09:15:00.1234567Z " + strings.ReplaceAll(sample, "\n", "\n2026-03-04T09:15:00.1234567Z "),
		"indented": "    " + strings.ReplaceAll(sample, "\n", "\n    "),
		"no tabs":  strings.TrimSpace(strings.ReplaceAll(sample, "\t", "    ")),
		"again":    want,
	} {
		if set := read(t, text); string(set.Encode()) != want || len(set.Warnings) > 0 {
			t.Errorf("%s: %q\n%s", name, set.Warnings, set.Encode())
		}
	}
}

func TestDamageIsReported(t *testing.T) {
	for text, want := range map[string]string{
		sample + "BenchmarkParse 10 900 ns/":                  "1 line",
		sample + "BenchmarkParse 10 900 ns/op 12\n":           "1 line",
		sample + "BenchmarkParse 10 1,900 ns/op\n":            "1 line",
		sample + "cpu: Another\nBenchmarkParse 10 1 ns/op \n": "machines",
	} {
		if set := read(t, text); len(set.Warnings) != 1 || !strings.Contains(set.Warnings[0], want) {
			t.Errorf("%q: warnings %q", strings.TrimPrefix(text, sample), set.Warnings)
		}
	}
	if _, err := benchmark.Read(strings.NewReader("PASS\nok  \ta.example/one\t0.002s\n")); !errors.Is(err, benchmark.ErrNoResults) {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte("BenchmarkA-2 \tlog\n  10\t 5 ns/op\n--- FAIL: BenchmarkB\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		set, err := benchmark.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		for _, b := range set.Benchmarks {
			if len(b.Units()) == 0 || len(b.Values(b.Units()[0])) == 0 {
				t.Errorf("%s has no figures", b.Name)
			}
		}
	})
}
