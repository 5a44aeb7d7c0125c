package cli_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestCompareGatesFoldersOfBenchmarkOutput(t *testing.T) {
	t.Parallel()
	w := workspace{t, t.TempDir()}
	for i := range 8 {
		w.write(fmt.Sprintf("old/%d.txt", i), fmt.Sprintf("BenchmarkParse-4 1000 %d ns/op\n", 1000+i*5%8))
		w.write(fmt.Sprintf("new/%d.txt", i), fmt.Sprintf("BenchmarkParse-4 1000 %d ns/op\n", 1200+i*3%8))
	}
	for _, c := range []struct {
		args   string
		status int
		want   string
	}{
		{"compare old new", 0, "+20%"},
		{"compare old new --fail-on regression", 1, "The gate failed"},
		{"compare old new --fail-on regression --format markdown", 1, "| **worse** |"},
		{"compare old new --fail-on regression --threshold 25%", 0, "The gate passed"},
		{"compare old new --fail-on regression --ignore BenchmarkParse", 2, "could not judge"},
		{"compare new old --fail-on regression", 0, "The gate passed"},
		{"compare old/1.txt new/1.txt --fail-on regression --format json", 2, "could not judge"},
		{"analyze old", 0, "Parse-4"},
		{"compare old", 2, "two sides"},
		{"compare old absent", 2, "absent"},
		{"compare old new --threshold 5", 2, "add --fail-on"},
		{"compare old new --fail-on regression --threshold 0.1", 2, "0.1% or 10%"},
		{"compare old new --fail-on problem", 2, "takes regression"},
		{"bench", 2, "needs a PACKAGE"},
		{"bench . --fail-on regression", 2, "add --against"},
	} {
		if stdout, stderr := w.lagwhy(c.status, c.args); !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("%s: want %q in\n%s%s", c.args, c.want, stdout, stderr)
		}
	}
}
