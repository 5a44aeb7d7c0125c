// Package benchmark reads what go test -bench prints: plain, with -v, or with -json.
package benchmark

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Set is benchmark results, in the order of each benchmark's first run.
type Set struct {
	Benchmarks []*Benchmark
	Machine    Machine
	Units      map[string]Unit // what "Unit" lines declare
	Failed     []string        // benchmarks, and packages that failed without naming one
	Warnings   []string        // each reads on from the name of the file

	index    map[[2]string]*Benchmark   // by package and Name
	variants map[[2]string][]*Benchmark // by package and the name as printed
}

// Machine is what the output says of where it was measured. Any field may be empty.
type Machine struct {
	OS, Arch, CPU string
}

func (m Machine) String() string {
	return strings.TrimSpace(strings.Trim(m.OS+"/"+m.Arch, "/") + " " + m.CPU)
}

// A Unit is the declared properties of a unit of measurement.
type Unit struct {
	Better string // "higher", "lower", or "" if not declared
	Exact  bool   // free of noise, so that one run is enough
}

// A Benchmark is every run of one benchmark or sub-benchmark.
type Benchmark struct {
	Package string
	Name    string // as printed, with "Benchmark" and any -N suffix; also /commit=... and the like where the set has it under several
	Runs    []Run

	printed  string
	settings settings
}

// A Run is one line of results.
type Run struct {
	Iterations int
	Values     []Value
}

// A Value is one measurement, in the unit in which it was printed, such as ns/op.
type Value struct {
	Value float64
	Unit  string
}

// Units returns the units that the benchmark reports, in their printed order.
func (b *Benchmark) Units() []string {
	var units []string
	for _, run := range b.Runs {
		for _, v := range run.Values {
			if !slices.Contains(units, v.Unit) {
				units = append(units, v.Unit)
			}
		}
	}
	return units
}

// Values returns each run's measurement in unit, in the order of the runs.
func (b *Benchmark) Values(unit string) []float64 {
	var values []float64
	for _, run := range b.Runs {
		for _, v := range run.Values {
			if v.Unit == unit {
				values = append(values, v.Value)
			}
		}
	}
	return values
}

// Find returns the benchmark of that package and name, or nil.
func (s *Set) Find(pkg, name string) *Benchmark { return s.index[[2]string{pkg, name}] }

// Packages returns the packages that have results, in order.
func (s *Set) Packages() []string {
	var packages []string
	for _, b := range s.Benchmarks {
		if !slices.Contains(packages, b.Package) {
			packages = append(packages, b.Package)
		}
	}
	return packages
}

// Merge adds other's runs after those that s has. The zero Set is ready for it.
func (s *Set) Merge(other *Set) {
	for _, b := range other.Benchmarks {
		s.add(b.Package, b.printed, b.settings, b.Runs...)
	}
	for _, name := range other.Failed {
		s.Failed = appendNew(s.Failed, name)
	}
	s.measuredOn(other.Machine)
	for name, unit := range other.Units {
		s.declare(name, unit)
	}
	for _, warning := range other.Warnings {
		s.warn(warning)
	}
}

func (s *Set) declare(name string, unit Unit) {
	if s.Units == nil {
		s.Units = map[string]Unit{}
	}
	s.Units[name] = unit
}

func (s *Set) measuredOn(machine Machine) {
	switch {
	case s.Machine == Machine{}:
		s.Machine = machine
	case machine != Machine{} && machine != s.Machine:
		s.warn(fmt.Sprintf("has benchmark results from two machines: %s and %s", s.Machine, machine))
	}
}

func (s *Set) warn(warning string) { s.Warnings = appendNew(s.Warnings, warning) }

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// Encode writes the results as go test prints them, for benchstat and for Read.
func (s *Set) Encode() []byte {
	var out bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(s.Units)) {
		if better := s.Units[name].Better; better != "" {
			fmt.Fprintf(&out, "Unit %s better=%s\n", name, better)
		}
		if s.Units[name].Exact {
			fmt.Fprintf(&out, "Unit %s assume=exact\n", name)
		}
	}
	var written settings
	pkg := ""
	for _, b := range s.Benchmarks {
		for n, value := range b.settings {
			if value != written[n] {
				fmt.Fprintln(&out, strings.TrimSpace(settingKeys[n]+": "+value))
			}
		}
		written = b.settings
		if b.Package != pkg {
			pkg = b.Package
			fmt.Fprintf(&out, "pkg: %s\n", pkg)
		}
		for _, run := range b.Runs {
			fmt.Fprintf(&out, "%s\t%d", b.printed, run.Iterations)
			for _, v := range run.Values {
				fmt.Fprintf(&out, "\t%s %s", strconv.FormatFloat(v.Value, 'f', -1, 64), v.Unit)
			}
			out.WriteByte('\n')
		}
	}
	for _, name := range s.Failed {
		if strings.HasPrefix(name, "Benchmark") {
			fmt.Fprintf(&out, "--- FAIL: %s\nFAIL\t%s\t0s\n", name, cmp.Or(pkg, "command-line-arguments"))
		} else {
			fmt.Fprintf(&out, "FAIL\t%s\t0s\n", name)
		}
	}
	return out.Bytes()
}
