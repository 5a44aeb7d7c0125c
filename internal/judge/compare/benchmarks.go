package compare

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// benchmarks returns all the results of a side's runs.
func (s Side) benchmarks() *benchmark.Set {
	all := &benchmark.Set{}
	for _, run := range s.Runs {
		if run.Benchmarks != nil {
			all.Merge(run.Benchmarks)
		}
	}
	return all
}

var procsSuffix = regexp.MustCompile(`-\d+$`)

func withoutProcs(name string) string { return procsSuffix.ReplaceAllString(name, "") }

// sharedSuffix returns the -N that go test added to every name, or "" if they have none in common.
func sharedSuffix(set *benchmark.Set) string {
	suffix := procsSuffix.FindString(set.Benchmarks[0].Name)
	if slices.ContainsFunc(set.Benchmarks, func(b *benchmark.Benchmark) bool { return !strings.HasSuffix(b.Name, suffix) }) {
		return ""
	}
	return suffix
}

// A pair is one benchmark on both sides.
type pair struct{ before, after *benchmark.Benchmark }

// pairUp matches benchmarks by name, and by package if a side has several.
func pairUp(before, after *benchmark.Set) (pairs []pair, warnings []string) {
	qualified := len(before.Packages()) > 1 || len(after.Packages()) > 1
	match := func(beforeSuffix, afterSuffix string) {
		for _, b := range before.Benchmarks {
			pkg := b.Package
			if !qualified {
				pkg = after.Benchmarks[0].Package
			}
			if a := after.Find(pkg, strings.TrimSuffix(b.Name, beforeSuffix)+afterSuffix); a != nil {
				pairs = append(pairs, pair{b, a})
			}
		}
	}
	if match("", ""); len(pairs) == 0 {
		beforeSuffix, afterSuffix := sharedSuffix(before), sharedSuffix(after)
		if match(beforeSuffix, afterSuffix); len(pairs) == 0 {
			return nil, nil
		}
		procs := func(suffix string) string { return cmp.Or(strings.TrimPrefix(suffix, "-"), "1") }
		warnings = append(warnings, differ("The CPU count", procs(beforeSuffix), procs(afterSuffix))...)
	}
	warnings = append(warnings, differ("The machine", before.Machine.String(), after.Machine.String())...)
	if !qualified {
		warnings = append(warnings, differ("The package", pairs[0].before.Package, pairs[0].after.Package)...)
	}
	paired := map[*benchmark.Benchmark]bool{}
	for _, p := range pairs {
		paired[p.before], paired[p.after] = true, true
	}
	for i, set := range []*benchmark.Set{before, after} {
		alone := slices.DeleteFunc(slices.Clone(set.Benchmarks), func(b *benchmark.Benchmark) bool { return paired[b] })
		if len(alone) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s ran only %s: %s.",
				units.Plural(len(alone), "benchmark"), []string{"before", "after"}[i], someNames(alone, qualified)))
		}
	}
	return pairs, warnings
}

func someNames(benchmarks []*benchmark.Benchmark, qualified bool) string {
	const most = 3
	var names []string
	for _, b := range benchmarks[:min(len(benchmarks), most)] {
		if qualified {
			names = append(names, path.Base(b.Package)+"."+b.Name)
		} else {
			names = append(names, b.Name)
		}
	}
	if len(benchmarks) > most {
		names = append(names, "…")
	}
	return strings.Join(names, ", ")
}

// benchmarkMetrics returns a metric for each unit of each pair, a unit's metrics together.
func benchmarkMetrics(pairs []pair, before, after *benchmark.Set) []Metric {
	qualified := slices.ContainsFunc(pairs, func(p pair) bool { return p.after.Package != pairs[0].after.Package })
	var unitOrder []string
	for _, p := range pairs {
		for _, unit := range p.after.Units() {
			if !slices.Contains(unitOrder, unit) {
				unitOrder = append(unitOrder, unit)
			}
		}
	}
	var metrics []Metric
	timed := map[pair]int{}
	for _, unit := range unitOrder {
		declared := cmp.Or(after.Units[unit], before.Units[unit])
		for _, p := range pairs {
			m := Metric{
				Name: p.after.Name + " " + unit, Label: strings.TrimPrefix(p.after.Name, "Benchmark"), Group: groupOf(unit),
				Package: p.after.Package, Benchmark: p.after.Name, Unit: unit,
				Better:     cmp.Or(Direction(declared.Better), directionOf(unit)),
				BeforeRuns: p.before.Values(unit), AfterRuns: p.after.Values(unit), Exact: declared.Exact,
			}
			if len(m.BeforeRuns) == 0 || len(m.AfterRuns) == 0 {
				continue
			}
			if qualified {
				m.Name, m.Label = m.Package+"."+m.Name, path.Base(m.Package)+"."+m.Label
			}
			if unit == "ns/op" {
				timed[p] = len(metrics) + 1
			} else if unit == "MB/s" && sameBytes(p) {
				m.follows = timed[p]
			}
			m.Gated = m.Better != "" && m.follows == 0
			metrics = append(metrics, m)
		}
	}
	return metrics
}

// sameBytes reports whether an op handles as many bytes on both sides, so that MB/s only restates ns/op.
func sameBytes(p pair) bool {
	bytes := func(b *benchmark.Benchmark) float64 {
		times, rates := b.Values("ns/op"), b.Values("MB/s")
		if len(times) != len(rates) {
			return math.NaN()
		}
		return times[0] * rates[0]
	}
	return policy.SameSize(bytes(p.before), bytes(p.after))
}

func groupOf(unit string) string {
	return cmp.Or(map[string]string{
		"ns/op": "Time per op", "B/op": "Bytes per op", "allocs/op": "Allocations per op", "MB/s": "Throughput",
	}[unit], unit)
}

// directionOf knows times, sizes and rates. Of another unit, such as hits/op, only its author can say.
func directionOf(unit string) Direction {
	amount, per, _ := strings.Cut(unit, "/")
	switch {
	case per == "s" || per == "sec":
		return Higher
	case slices.Contains([]string{"ns", "us", "µs", "ms", "sec", "B", "bytes", "allocs"}, amount[strings.LastIndexAny(amount, "-_")+1:]):
		return Lower
	}
	return ""
}

// geomeans sums up each unit that several benchmarks report, unless one of them is zero.
func geomeans(metrics []Metric) []Geomean {
	var means []Geomean
	for _, group := range Groups(metrics) {
		if len(group) == 1 || group[0].Benchmark == "" ||
			slices.ContainsFunc(group, func(m Metric) bool { return m.Before <= 0 || m.After <= 0 }) {
			continue
		}
		var before, after float64
		for _, m := range group {
			before += math.Log(m.Before) / float64(len(group))
			after += math.Log(m.After) / float64(len(group))
		}
		means = append(means, Geomean{Group: group[0].Group, Unit: group[0].Unit,
			Before: math.Exp(before), After: math.Exp(after), Change: math.Expm1(after - before)})
	}
	return means
}

// Groups splits metrics into their tables.
func Groups(metrics []Metric) [][]Metric {
	var tables [][]Metric
	for start, i := 0, 1; i <= len(metrics); i++ {
		if i == len(metrics) || metrics[i].Group != metrics[start].Group {
			tables, start = append(tables, metrics[start:i]), i
		}
	}
	return tables
}
