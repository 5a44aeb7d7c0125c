package benchmark

import (
	"fmt"
	"strings"
	"testing"
)

func TestResultsOfOtherCodeAreKeptApart(t *testing.T) {
	const fast, slow = "BenchmarkSort-4 1 100 ns/op\n", "BenchmarkSort-4 1 200 ns/op\n"
	for want, files := range map[string][]string{
		"BenchmarkSort/commit=a-4 [100 100] BenchmarkSort/commit=b-4 [200] ": {"commit: a\n" + fast + "commit: b\n" + slow + "commit: a\n" + fast},
		"BenchmarkSort/branch=a-4 [100] BenchmarkSort/branch=b-4 [200] ":     {"branch: a\n" + fast, "branch: b\n" + slow},
		"BenchmarkSort/cpu=M_1-4 [100] BenchmarkSort/cpu=M_2-4 [200] ":       {"goos: linux\ncpu: M 1\n" + fast + "cpu: M 2\n" + slow},
		"BenchmarkSort-4 [100 200] ":                                         {"port: 1\n" + fast + "port: 2\n" + slow},
		"BenchmarkSort-4 [200 100] ":                                         {slow, "commit: a\n" + fast},
	} {
		var all Set
		for _, text := range files {
			set, err := Read(strings.NewReader(text))
			if err != nil {
				t.Fatal(err)
			}
			all.Merge(set)
		}
		again, err := Read(strings.NewReader(string(all.Encode())))
		if err != nil {
			t.Fatal(err)
		}
		for _, set := range []*Set{&all, again} {
			var got string
			for _, b := range set.Benchmarks {
				got += fmt.Sprintf("%s %v ", b.Name, set.Find("", b.Name).Values("ns/op"))
			}
			if got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}
