package benchmark

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/logtext"
)

const (
	// MaxRuns is the most result lines that one input may hold.
	MaxRuns = 1_000_000
	// maxLine is far more than a line of results takes, and less than benchfmt's own limit.
	maxLine = 32 << 10
)

// ErrNoResults is returned for output in which no benchmark finished.
var ErrNoResults = errors.New("no benchmark results")

var (
	wholeResult = regexp.MustCompile(`^Benchmark\S*\s+\d+\s+[-+\d.][\d.e+-]* \S`)
	// A benchmark that prints parts its name from its figures.
	nameAlone    = regexp.MustCompile(`(?:^|\s)(Benchmark[^a-z\s]\S*)(?: *\t|$|   )`)
	figuresAlone = regexp.MustCompile(`(?:^|\s)(\d+\s+[\d.]+ ns/op(?:\s+\S+ \S+)*)\s*$`)
	setting      = regexp.MustCompile(`^(?:(?:pkg|` + strings.Join(settingKeys[:], "|") + `):|Unit )`)
	failure      = regexp.MustCompile(`--- FAIL: (Benchmark\S*)`)
	packageEnd   = regexp.MustCompile(`^(?:ok|FAIL)\s+\S+\s+[\d.]+s`)
	// A panic, a failing test and code that does not build name no benchmark.
	packageFailure = regexp.MustCompile(`^FAIL\s+([\w./~-]+)\s+(?:[\d.]+s|\[\w+ failed\])$`)
)

// Recognise reports whether an unwrapped line holds a benchmark's result.
func Recognise(line []byte) bool {
	return (bytes.HasPrefix(line, []byte("Benchmark")) && wholeResult.Match(line)) ||
		(bytes.Contains(line, []byte(" ns/op")) && figuresAlone.Match(line))
}

// Read reads benchmark results from among whatever else the run printed.
func Read(r io.Reader) (*Set, error) {
	var s sieve
	scanner := logtext.NewScanner(r)
	for scanner.Scan() {
		if line := scanner.Bytes(); len(line) <= maxLine {
			s.line(bytes.TrimSpace(line), scanner.Unended())
		}
		if s.results > MaxRuns {
			return nil, fmt.Errorf("more than %s benchmark results: split the file", units.Count(MaxRuns))
		}
	}
	if err := scanner.Err(); err != nil {
		return nil, fmt.Errorf("reading benchmark results: %w", err)
	}
	set := &Set{Warnings: scanner.Warnings(), Failed: s.failed}
	damaged := s.damaged + set.parse(&s.kept)
	switch {
	case len(set.Benchmarks) == 0 && len(s.failed) > 0:
		return nil, fmt.Errorf("%w: %s failed", ErrNoResults, s.failed[0])
	case len(set.Benchmarks) == 0:
		return nil, fmt.Errorf("%w: save them with go test -run '^$' -bench . -benchmem -count 8", ErrNoResults)
	}
	if damaged > 0 {
		set.warn(fmt.Sprintf("has %s of benchmark results that could not be read", units.Plural(damaged, "line")))
	}
	if len(s.failed) > 0 {
		set.warn(fmt.Sprintf("has %s that failed, such as %s", units.Plural(len(s.failed), "benchmark"), s.failed[0]))
	}
	return set, nil
}

// A sieve keeps the lines of the benchmark format, and mends those that other output split.
type sieve struct {
	kept    bytes.Buffer
	results int
	damaged int
	failed  []string
	named   bool   // the package that is running has a benchmark among those
	waiting []byte // the name of a benchmark whose figures are still to come
}

func (s *sieve) line(line []byte, unended bool) {
	switch {
	case bytes.HasPrefix(line, []byte("Benchmark")) && wholeResult.Match(line):
		s.result(line, unended)
		return
	case setting.Match(line):
		s.kept.Write(line)
		s.kept.WriteByte('\n')
	case packageEnd.Match(line) || packageFailure.Match(line):
		if match := packageFailure.FindSubmatch(line); match != nil && !s.named {
			s.failed = appendNew(s.failed, string(match[1]))
		}
		s.waiting, s.named = nil, false
	}
	if !bytes.Contains(line, []byte("Benchmark")) && !bytes.Contains(line, []byte(" ns/op")) {
		return
	}
	if match := nameAlone.FindSubmatch(line); match != nil && !bytes.HasPrefix(line, []byte("---")) {
		s.waiting = bytes.Clone(match[1])
	}
	if match := failure.FindSubmatch(line); match != nil {
		s.waiting, s.named, s.failed = nil, true, appendNew(s.failed, string(match[1]))
	} else if bytes.Contains(line, []byte(" ns/op")) {
		if match := figuresAlone.FindSubmatch(line); match != nil && s.waiting != nil {
			s.result(slices.Concat(s.waiting, []byte("\t"), match[1]), unended)
		} else {
			s.damaged++
		}
	}
}

func (s *sieve) result(line []byte, unended bool) {
	s.waiting = nil
	last := string(line[bytes.LastIndexAny(line, " \t")+1:])
	if unended && slices.ContainsFunc([]string{"ns/op", "B/op", "allocs/op", "MB/s"}, func(unit string) bool {
		return unit != last && strings.HasPrefix(unit, last)
	}) {
		s.damaged++
		return
	}
	s.kept.Write(line)
	s.kept.WriteByte('\n')
	s.results++
}

// parse adds the results in text, and returns how many lines it could not use.
func (s *Set) parse(text io.Reader) (damaged int) {
	reader := benchfmt.NewReader(text, "")
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.Result:
			run, ok := newRun(record)
			if !ok {
				damaged++
				continue
			}
			var under settings
			for n, key := range settingKeys {
				under[n] = record.GetConfig(key)
			}
			s.add(record.GetConfig("pkg"), "Benchmark"+record.Name.String(), under, run)
			s.measuredOn(Machine{OS: record.GetConfig("goos"), Arch: record.GetConfig("goarch"), CPU: record.GetConfig("cpu")})
		case *benchfmt.UnitMetadata:
			unit := s.Units[record.OrigUnit]
			if record.Key == "better" && (record.Value == "higher" || record.Value == "lower") {
				unit.Better = record.Value
			}
			unit.Exact = unit.Exact || (record.Key == "assume" && record.Value == "exact")
			s.declare(record.OrigUnit, unit)
		case *benchfmt.SyntaxError:
			if !strings.Contains(record.Msg, "key=value") { // a log line that starts with "Unit"
				damaged++
			}
		}
	}
	return damaged
}

// newRun keeps the values that are numbers: a custom metric may be NaN or Inf.
func newRun(result *benchfmt.Result) (Run, bool) {
	const largest = 1e100 // so that sums and ratios stay finite
	run := Run{Iterations: result.Iters}
	for _, v := range result.Values {
		value := Value{v.Value, v.Unit}
		if v.OrigUnit != "" {
			value = Value{v.OrigValue, v.OrigUnit}
		}
		if math.Abs(value.Value) < largest {
			run.Values = append(run.Values, value)
		}
	}
	return run, len(run.Values) > 0
}
