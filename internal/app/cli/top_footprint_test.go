package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

func TestOnlyAProfileForPGOLosesTheFootprintUnasked(t *testing.T) {
	p := &profile.Profile{Types: []profile.SampleType{{Name: "samples", Unit: "count"}, {Name: "cpu", Unit: "nanoseconds"}}, Default: 1}
	for i, function := range []string{"main.work", "runtime/pprof.profileWriter"} {
		p.Frames = append(p.Frames, profile.Frame{Frame: stack.Frame{Function: function, Line: 2}, StartLine: 1})
		p.Samples = append(p.Samples, profile.Sample{Stack: []int32{int32(i)}, Values: []int64{1, 10}})
	}
	cpu := writeProfileFile(t, p)
	for _, c := range []struct {
		name, flag string
		want       int64
	}{
		{"cpu.pprof", "--format=pprof", 20}, {"cpu.pprof", "--no-footprint", 10},
		{"default.pgo", "--format=pprof", 10}, {"default.pgo", "--no-footprint=false", 20},
	} {
		output := filepath.Join(t.TempDir(), c.name)
		profileTool(t, "export", cpu, c.flag, "-o", output)
		if got := lagwhyTop(t, output).Total; got != c.want {
			t.Errorf("%+v: the total is %d", c, got)
		}
	}
}

func TestTopSaysWhenTheFootprintIsLarge(t *testing.T) {
	w := workspace{t, t.TempDir()}
	w.write("stacks.txt", "main.main;main.work 60\nruntime/pprof.profileWriter;time.Sleep 40\n")
	if _, said := w.lagwhy(0, "top stacks.txt"); !strings.Contains(said, "40% of this profile is the cost of collecting") {
		t.Errorf("top said %q", said)
	}
	if out, said := w.lagwhy(0, "top --no-footprint stacks.txt"); said != "" || !strings.Contains(out, "without 40 of lagwhy's footprint") {
		t.Errorf("top --no-footprint said %q and printed %q", said, out)
	}
	if _, said := w.lagwhy(2, "list stacks.txt main"); !strings.Contains(said, "put it before stacks.txt") {
		t.Errorf("with its arguments swapped, list said %q", said)
	}
}
