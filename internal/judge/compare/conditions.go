package compare

import (
	"fmt"
	"slices"
	"strings"
)

// Conditions are what should be equal in every run, for the code to be all that changed. Each is "" where a run does not say.
type Conditions struct{ Load, Path, GoRelease, CPUs, Procs, GOGC, Program string }

var conditions = []struct {
	name string
	read func(Conditions) string
}{
	{"The load", func(c Conditions) string { return c.Load }},
	{"The path under load", func(c Conditions) string { return c.Path }},
	{"The Go release", func(c Conditions) string { return c.GoRelease }},
	{"The CPU count", func(c Conditions) string { return c.CPUs }},
	{"GOMAXPROCS", func(c Conditions) string { return c.Procs }},
	{"GOGC", func(c Conditions) string { return c.GOGC }},
	{"The program", func(c Conditions) string { return c.Program }},
}

func (s Side) distinct(read func(Conditions) string) []string {
	var values []string
	for _, run := range s.Runs {
		if v := read(run.Conditions); v != "" && !slices.Contains(values, v) {
			values = append(values, v)
		}
	}
	slices.Sort(values)
	return values
}

// differences warns of each condition that differs between the sides, or among one side's runs.
func differences(before, after Side) []string {
	var warnings []string
	for _, c := range conditions {
		was, is := before.distinct(c.read), after.distinct(c.read)
		warnings = append(warnings, differ(c.name, strings.Join(was, " and "), strings.Join(is, " and "))...)
		if len(was) > 1 && slices.Equal(was, is) {
			warnings = append(warnings, fmt.Sprintf("%s differs among the runs of each side: %s.", c.name, strings.Join(was, " and ")))
		}
	}
	was, is := before.kinds(), after.kinds()
	for i, only := range [][]string{without(was, is), without(is, was)} {
		if len(only) > 0 {
			warnings = append(warnings, fmt.Sprintf("Only %s has this evidence, so a finding may come or go for that reason alone: %s.",
				[]string{before.Name, after.Name}[i], strings.Join(only, ", ")))
		}
	}
	return warnings
}

func without(all, others []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(kind string) bool { return kind == "escape" || slices.Contains(others, kind) })
}

// differ returns a warning if both values are known and they are not equal.
func differ(name, before, after string) []string {
	if before == "" || after == "" || before == after {
		return nil
	}
	return []string{fmt.Sprintf("%s differs: %s before, %s after.", name, before, after)}
}
