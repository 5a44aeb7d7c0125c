package compare

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// conditions are what should be equal in every run, for the code to be all that changed.
// Each reads as "" where a run does not say.
var conditions = []struct {
	name string
	read func(Run) string
}{
	{"The load", Run.load},
	{"The path under load", Run.path},
	{"The Go release", Run.goVersion},
	{"The CPU count", func(r Run) string { return positive(r.Process.CPUs) }},
	{"GOMAXPROCS", func(r Run) string { return positive(r.procs()) }},
	{"GOGC", func(r Run) string { return cmp.Or(map[int]string{-1: "off"}[r.Process.GOGC], positive(r.Process.GOGC)) }},
	{"The program", func(r Run) string { return r.Process.Main.Path }},
}

func positive(n int) string {
	if n <= 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func (r Run) load() string {
	switch l := r.Report.Load; {
	case l == nil && !r.Start.IsZero() && r.Benchmarks == nil:
		return "none"
	case l == nil:
		return ""
	case l.Mode == loadresult.ModeRate:
		return units.Count(int64(l.Offered)) + " req/s"
	case l.Mode == loadresult.ModeConcurrency:
		return units.Plural(l.Concurrency, "client")
	case l.Mode == loadresult.ModeCommand:
		return "--load-command"
	default:
		return l.Tool
	}
}

// path leaves out the host, since two versions often listen on two ports.
func (r Run) path() string {
	if r.Report.Load == nil {
		return ""
	}
	fields := strings.Fields(r.Report.Load.Target)
	if len(fields) == 0 {
		return ""
	}
	target, err := url.Parse(fields[len(fields)-1])
	if err != nil || target.Host == "" {
		return ""
	}
	return target.RequestURI()
}

func (r Run) goVersion() string {
	if s := r.Report.Service; s != nil && s.GoVersion != "" {
		return s.GoVersion
	}
	return r.Process.GoVersion
}

func (r Run) procs() int {
	if s := r.Report.Service; s != nil && s.Procs > 0 {
		return s.Procs
	}
	return r.Process.GOMAXPROCS
}

func (s Side) distinct(read func(Run) string) []string {
	var values []string
	for _, run := range s.Runs {
		if v := read(run); v != "" && !slices.Contains(values, v) {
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

func (s Side) source() Source {
	source := Source{Name: s.Name, Runs: len(s.Runs), GoVersion: s.Runs[0].goVersion(), Procs: s.Runs[0].procs()}
	if len(s.Runs) == 1 {
		source.Capture = s.Runs[0].Report.Capture
	}
	return source
}

var figures = regexp.MustCompile(`[\d.,]+`)

// warnings returns those of the side's own reports, once each.
func (s Side) warnings() []string {
	const most = 5
	var all []string
	seen := map[string]bool{}
	for _, run := range s.Runs {
		for _, warning := range run.Report.Warnings {
			if !strings.HasPrefix(warning, s.Name) {
				warning = s.Name + ": " + warning
			}
			// Repeats warn of the same things, with other figures.
			if gist := figures.ReplaceAllString(warning, ""); !seen[gist] {
				all, seen[gist] = append(all, warning), true
			}
		}
	}
	if len(all) > most+1 {
		all = append(all[:most], fmt.Sprintf("%s has %d more warnings: lagwhy analyze shows those of each run.", s.Name, len(all)-most))
	}
	return all
}
