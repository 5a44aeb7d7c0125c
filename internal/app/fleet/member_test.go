package fleet

import (
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/judge/fleet"
)

func TestAnInstancesFiguresAreThoseUnderLoad(t *testing.T) {
	figuresOf := func(name string) (figures map[string]float64, live int64) {
		result, _, err := Reading{}.diagnose(t.Context(), testenv.Shared(t, "corpus", "servers", name+".lagwhy"))
		if err != nil {
			t.Fatal(err)
		}
		return newMember(name, "", result).Figures, result.Report.GC.LiveLast
	}
	if figures, _ := figuresOf("caddy-maxconns"); figures["goroutines"] != 666 {
		t.Errorf("%g goroutines, want the 666 of the window's end and not the 14 after it", figures["goroutines"])
	}
	if figures, live := figuresOf("coredns-healthy"); figures["in_use_bytes"] != float64(live) || live == 0 {
		t.Errorf("a heap of %g beside a live heap of %d", figures["in_use_bytes"], live)
	}
	if got := fleet.Format("in_use_bytes", 0); got != "< 2 MB" {
		t.Errorf("a heap without a sample is shown as %s", got)
	}
}
