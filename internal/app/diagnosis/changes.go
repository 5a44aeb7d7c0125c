package diagnosis

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/report"
)

func changeSection(ev *evidence.Evidence) (changes []report.ProfileChange) {
	const most = 20
	for _, d := range ev.Differences {
		change := report.ProfileChange{Input: d.Input, Sample: d.Sample, Unit: d.Unit, Functions: []report.FunctionChange{}}
		for _, f := range d.Functions[:min(len(d.Functions), most)] {
			change.Functions = append(change.Functions, report.FunctionChange{Function: f.Function, Change: f.Amount})
		}
		changes = append(changes, change)
	}
	return changes
}

// changeVerdict is the answer where the evidence is a saved difference, which no check can judge.
func changeVerdict(d evidence.Difference) string {
	const most = 5
	var changes []string
	for _, f := range d.Functions[:min(len(d.Functions), most)] {
		amount := units.Precise(f.Amount, map[string]string{"nanoseconds": "ns", "bytes": "B"}[d.Unit])
		if f.Amount > 0 {
			amount = "+" + amount
		}
		changes = append(changes, stack.Frame{Function: f.Function}.Short()+" "+amount)
	}
	return fmt.Sprintf("The change in %s: %s. lagwhy top %s lists all of it. To look for a fault, give one of the two profiles.",
		d.Sample, cmp.Or(strings.Join(changes, ", "), "none"), terminal.ShellWord(d.Input))
}
