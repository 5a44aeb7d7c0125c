package cli_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
)

func TestAGateFailsOnFilesThatSayTooLittle(t *testing.T) {
	t.Parallel()
	w := workspace{t, t.TempDir()}
	results := func(benchmarks string, nanoseconds int) (text string) {
		for i := range 8 {
			for _, name := range benchmarks {
				text += fmt.Sprintf("Benchmark%c-2 1000 %d ns/op\n", name, nanoseconds+i*5%8)
			}
		}
		return text
	}
	w.write("old", results("AB", 1000))
	w.write("same", results("AB", 1001))
	w.write("removed", results("A", 1000)+"PASS\nok  \tshop\t1.0s\n")
	w.write("failed", results("A", 1000)+"--- FAIL: BenchmarkB\nFAIL\nexit status 1\nFAIL\tshop\t1.0s\n")
	w.write("panicked", results("A", 1000)+"panic: oops\nexit status 2\nFAIL\tshop\t1.0s\n")
	w.write("unbuilt", results("A", 1000)+"ok  \tshop\t1.0s\nFAIL\tshop/cart [build failed]\n")
	for i := range 8 {
		w.write(fmt.Sprint("copies/", i), "BenchmarkA-2 1000 1000 ns/op\n")
		w.write(fmt.Sprint("more-copies/", i), "BenchmarkA-2 1000 1001 ns/op\n")
	}
	trace, err := os.ReadFile(testenv.Shared(t, "corpus/go1.26/trace.out"))
	if err != nil {
		t.Fatal(err)
	}
	w.write("cut.trace", string(trace[:100]))
	w.lagwhy(0, "analyze failed -o failed.lagwhy")
	for _, c := range []struct {
		args   string
		status int
		want   string
	}{
		{"compare old same --fail-on regression", 0, "The gate passed"},
		{"compare old removed --fail-on regression", 0, "The gate passed"},
		{"compare old failed --fail-on regression", 2, "BenchmarkB failed"},
		{"compare old failed.lagwhy --fail-on regression --format json", 2, "BenchmarkB failed"},
		{"compare old failed --fail-on regression --ignore BenchmarkB", 0, "The gate passed"},
		{"compare failed old --fail-on regression", 0, "The gate passed"},
		{"compare old panicked --fail-on regression", 2, "shop failed"},
		{"compare old unbuilt --fail-on regression", 2, "shop/cart failed"},
		{"compare copies more-copies --fail-on regression", 2, "7 copies"},
		{"analyze failed --fail-on problem", 2, "BenchmarkB failed"},
		{"analyze old --fail-on problem", 2, "no check had the evidence"},
		{"analyze old cut.trace --fail-on problem", 2, "cut.trace"},
	} {
		if stdout, stderr := w.lagwhy(c.status, c.args); !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("%s: want %q in\n%s%s", c.args, c.want, stdout, stderr)
		}
	}
}
