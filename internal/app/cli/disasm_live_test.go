//go:build live

package cli_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/code/executable/builds"
)

// churn is a function that multiplies by a constant, which shows in its instructions.
func churn(factor string) string {
	return "var sum int\n\n//go:noinline\nfunc Churn(n int) { for i := range n { sum = sum*" + factor + " + i } }\n"
}

// wantFactors checks which of the tests' constants a disassembly holds.
func (w workspace) wantFactors(args string, want ...string) {
	w.Helper()
	out, _ := w.lagwhy(0, "disasm "+args)
	var got []string
	for decimal, hex := range map[string]string{"4099": "$0x1003", "4111": "$0x100f"} {
		if strings.Contains(out, hex) || strings.Contains(out, "$"+decimal) {
			got = append(got, decimal)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		w.Errorf("disasm %s multiplies by %v, want %v:\n%s", args, got, want, out)
	}
}

func TestDisasmOfWhatRunBuilt(t *testing.T) {
	t.Setenv(builds.Variable, t.TempDir())
	w := workspace{t, t.TempDir()}
	w.write("go.mod", "module hot\n\ngo 1.22\n")
	// The two builds differ in one constant, so their lines and addresses are the same.
	for _, factor := range []string{"4099", "4111"} {
		w.write("main.go", "package main\n\n"+churn(factor)+"\nfunc main() { Churn(2e8) }\n")
		w.lagwhy(0, "run . -o "+factor+".lagwhy")
	}
	w.wantFactors("Churn 4099.lagwhy", "4099")
	w.wantFactors("Churn 4111.lagwhy", "4111")

	t.Setenv(builds.Variable, t.TempDir())
	if _, said := w.lagwhy(2, "disasm Churn 4099.lagwhy"); !strings.Contains(said, "repeat the run here") {
		t.Errorf("on another machine: %s", said)
	}
}

func TestDisasmOfWhatBenchBuilt(t *testing.T) {
	t.Setenv(builds.Variable, t.TempDir())
	w := workspace{t, t.TempDir()}
	w.write("go.mod", "module hot\n\ngo 1.22\n")
	for pkg, factor := range map[string]string{"a": "4099", "b": "4111"} {
		w.write(pkg+"/hot_test.go", "package "+pkg+"\n\nimport \"testing\"\n\n"+churn(factor)+"\nfunc BenchmarkChurn(b *testing.B) { Churn(1e6 * b.N) }\n")
	}
	w.lagwhy(0, "bench ./... --repeat 1 --no-source -o hot.lagwhy -- -benchtime 1x")
	w.wantFactors("b.Churn hot.lagwhy", "4111")
	w.wantFactors(`\.Churn hot.lagwhy`, "4099", "4111")
}
