package main

import (
	"fmt"
	"io"
	"slices"
)

// A tally prints each result as it comes, and adds them up.
type tally struct {
	out        io.Writer
	ran, right map[kind]int
	wrong      []string

	before                *report // of the last faulty form
	pairs, estimates, hit int
}

func newTally(out io.Writer) *tally {
	return &tally{out: out, ran: map[kind]int{}, right: map[kind]int{}}
}

// add marks one report. That of a control must follow its faulty form's.
func (y *tally) add(t trial, label string, r *report) {
	problems, verdict := t.claims(r), "right"
	y.ran[t.kind]++
	if t.passes(problems) {
		y.right[t.kind]++
	} else {
		verdict, y.wrong = "WRONG", append(y.wrong, label)
	}
	fmt.Fprintf(y.out, "%s  %-26s %s\n", verdict, label, describe(problems))
	switch t.kind {
	case faulty:
		y.before = r
	case control:
		y.addEstimates(t, r.measured())
	}
}

// addEstimates prints every estimate, and counts the one for the fault that the control repairs.
func (y *tally) addEstimates(t trial, fixed *latency) {
	y.pairs++
	repaired := slices.IndexFunc(y.before.Findings, t.isFault)
	for i, f := range y.before.Findings {
		forecast, ok := f.forecast(fixed)
		if !ok {
			continue
		}
		verdict := "other"
		if i == repaired {
			y.estimates++
			verdict = "far"
			if forecast.isClose() {
				y.hit++
				verdict = "close"
			}
		}
		fmt.Fprintf(y.out, "       %-26s %s: %s\n", "  estimate: "+verdict, f.Check, forecast)
	}
}

func (y *tally) printTotals() {
	for _, k := range []kind{faulty, control, healthy} {
		fmt.Fprintf(y.out, "%-9s %d of %d right\n", k, y.right[k], y.ran[k])
	}
	fmt.Fprintf(y.out, "estimates %d of %d within %.0f%%; %d faults with a control had none\n", y.hit, y.estimates, 100*estimateTolerance, y.pairs-y.estimates)
}
