package main

import (
	"fmt"
	"io"
	"slices"
)

// A report is the part of lagwhy's JSON that is marked.
type report struct{ Findings []finding }

type finding struct {
	ID, Check, Severity string
	Culprit, Caller     frame
	Related             []frame
}

type frame struct{ Function string }

// A comparison is the part of lagwhy compare's JSON that is marked.
type comparison struct {
	Metrics []struct{ Name, Verdict string }
}

func (c comparison) verdict(metric string) string {
	for _, m := range c.Metrics {
		if m.Name == metric {
			return m.Verdict
		}
	}
	return "absent"
}

// marks are the result of one replay. The zero value is a miss on every count.
type marks struct {
	first   finding // before the fix
	right   bool    // it counts, and its culprit is in the key
	named   bool    // its culprit is in the key, whether it counts or not
	near    bool    // it counts, and its culprit, its caller or a related frame is in the key
	check   bool    // it counts, and its check is one of the replay's
	gone    bool    // it counts, and no finding that counts has its ID after the fix
	verdict string  // of lagwhy compare, on the replay's metric
}

func (m marks) better() bool { return m.verdict == "better" }

// counts reports whether f claims a fault. So does a note on growth, where the fault is a leak: a few seconds cannot prove more.
func (r *replay) counts(f finding) bool {
	growth := f.Check == "goroutine-leak" || f.Check == "heap-leak"
	return f.Severity == "problem" || r.Kind == "leak" && growth
}

func markReports(r *replay, broken, fixed report) marks {
	if len(broken.Findings) == 0 {
		return marks{}
	}
	f := broken.Findings[0]
	if !r.counts(f) {
		return marks{first: f, named: r.changed(f.Culprit.Function)}
	}
	inKey := func(at frame) bool { return r.changed(at.Function) }
	return marks{
		first: f,
		named: inKey(f.Culprit),
		right: inKey(f.Culprit),
		near:  inKey(f.Culprit) || inKey(f.Caller) || slices.ContainsFunc(f.Related, inKey),
		check: slices.Contains(r.Checks, f.Check),
		gone:  !slices.ContainsFunc(fixed.Findings, func(g finding) bool { return g.ID == f.ID && r.counts(g) }),
	}
}

// columns are the counts of a score, in the order shown.
var columns = []struct {
	name, meaning string
	met           func(marks) bool
}{
	{"right", "the first finding's culprit is a function that the fix changed", func(m marks) bool { return m.right }},
	{"named", "it is, though the finding may be a note", func(m marks) bool { return m.named }},
	{"near", "its culprit, its caller or a related frame is", func(m marks) bool { return m.near }},
	{"check", "its check is a right name for the fault", func(m marks) bool { return m.check }},
	{"gone", "it is gone after the fix", func(m marks) bool { return m.gone }},
	{"better", "compare calls the fix better", marks.better},
	{"all", "right, gone and better", func(m marks) bool { return m.right && m.gone && m.better() }},
}

func printHeading(w io.Writer) {
	fmt.Fprintf(w, "%-24s", "replay")
	for _, c := range columns {
		fmt.Fprintf(w, "%-7s", c.name)
	}
	fmt.Fprintln(w, "first finding; verdict of compare")
}

func printMarks(w io.Writer, r *replay, m marks) {
	fmt.Fprintf(w, "%-24s", r.Name)
	for _, c := range columns {
		fmt.Fprintf(w, "%-7s", map[bool]string{true: "yes", false: "-"}[c.met(m)])
	}
	if m.first.Check == "" {
		fmt.Fprint(w, "none")
	} else {
		fmt.Fprint(w, m.first.Severity, " ", m.first.Check, " ", m.first.Culprit.Function)
	}
	fmt.Fprintf(w, "; %s %s\n", r.Metric, m.verdict)
}

func printTotals(w io.Writer, set int, all []marks) {
	fmt.Fprintf(w, "\nSet %d\n", set)
	for _, c := range columns {
		n := 0
		for _, m := range all {
			if c.met(m) {
				n++
			}
		}
		fmt.Fprintf(w, "  %-7s%2d of %d  %s\n", c.name, n, len(all), c.meaning)
	}
}
