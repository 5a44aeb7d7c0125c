package bench

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/benchmark"
)

const (
	// recordCost is about what it takes to record one allocation's stack.
	recordCost = 3 * time.Microsecond
	// allocationTime bounds the iterations of the exact allocation run.
	allocationTime = 40 * time.Millisecond
	maxExactOps    = 10_000
	// profilerStop is how long a CPU profile may run on after the benchmarks.
	profilerStop = 200 * time.Millisecond
	// setupOps is the fewest iterations for which testing calls a benchmark as often as for many.
	setupOps = 2
)

// A subject is one benchmark to profile.
type subject struct {
	*benchmark.Benchmark
	binary *binary
}

// least returns the least value in unit: noise only adds.
func (s subject) least(unit string) float64 {
	if values := s.Values(unit); len(values) > 0 {
		return slices.Min(values)
	}
	return 0
}

// opsIn returns how many iterations take the given time.
func (s subject) opsIn(length time.Duration) int {
	const mostOps = 1e9 // as in testing
	if s.least("ns/op") <= 0 {
		return max(s.Runs[0].Iterations, 1)
	}
	return int(min(max(float64(length)/s.least("ns/op"), 1), mostOps))
}

var procsSuffix = regexp.MustCompile(`-(\d+)$`)

// selection returns the flags that run this benchmark and no other.
func (s subject) selection() []string {
	name, suffix, flags := s.Name, "", []string(nil)
	match := procsSuffix.FindStringSubmatch(name)
	switch cpus := s.binary.flags.cpu; {
	case cpus != "" && match != nil && slices.Contains(strings.Split(cpus, ","), match[1]):
		name, flags = strings.TrimSuffix(name, match[0]), []string{"-test.cpu=" + match[1]}
	case cpus != "":
		flags = []string{"-test.cpu=1"}
	case match != nil:
		// With one processor testing adds no suffix, and this one is part of the name.
		name, suffix = strings.TrimSuffix(name, match[0]), "("+match[0]+")?"
	}
	levels := strings.Split(name, "/")
	for i := range levels {
		levels[i] = regexp.QuoteMeta(levels[i])
	}
	return append(flags, "-test.bench=^"+strings.Join(levels, "$/^")+suffix+"$")
}

// profile runs so many iterations with one profiler on. It also returns the time that testing measured.
func (s subject) profile(ctx context.Context, ops int, flag string, more ...string) (*pprof.Profile, time.Duration, error) {
	path := s.binary.path + ".pprof"
	defer os.Remove(path)
	results, err := s.binary.run(ctx, slices.Concat(s.selection(), more, []string{fmt.Sprintf("-test.benchtime=%dx", ops), flag + "=" + path})...)
	if err != nil {
		return nil, 0, err
	}
	ran := results.Find(s.Package, s.Name)
	if ran == nil {
		return nil, 0, fmt.Errorf("%s did not run by itself: its name must be the same in every run", s.Name)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, 0, err
	}
	p, err := pprof.ParseData(data)
	return p, time.Duration(subject{Benchmark: ran}.least("ns/op") * float64(ops)), err
}

// cpuProfile returns the CPU profile of ops iterations. A profiler does not
// stop with the benchmark's timer, so the set-up is measured and taken out.
func (s subject) cpuProfile(ctx context.Context, ops int) (p *pprof.Profile, untimed bool, err error) {
	p, timed, err := s.profile(ctx, ops, "-test.cpuprofile")
	if err != nil {
		return nil, false, err
	}
	rest := time.Duration(p.DurationNanos) - timed
	if ops >= 10*setupOps {
		setup, _, err := s.profile(ctx, setupOps, "-test.cpuprofile")
		if err != nil {
			return nil, false, err
		}
		dropSetup(p, setup)
		rest -= time.Duration(setup.DurationNanos)
	}
	p.DurationNanos = int64(timed)
	s.label(p, ops)
	return p, timed > 0 && rest > timed/2+profilerStop, nil
}

// dropSetup removes from p the benchmark's lines that cost as much in a run of next to no iterations.
func dropSetup(p, setup *pprof.Profile) {
	samplesByLine := func(p *pprof.Profile) map[stack.Frame]int64 {
		counts := map[stack.Frame]int64{}
		for _, sample := range p.Sample {
			counts[entryLine(sample)] += sample.Value[0]
		}
		return counts
	}
	all, once := samplesByLine(p), samplesByLine(setup)
	p.Sample = slices.DeleteFunc(p.Sample, func(sample *pprof.Sample) bool {
		line := entryLine(sample)
		return once[line] > 1 && 3*once[line] >= all[line]
	})
}

// entryLine returns the outermost frame outside testing and the runtime: the line of the benchmark.
func entryLine(sample *pprof.Sample) stack.Frame {
	for _, frame := range slices.Backward(frames(sample)) {
		if !frame.Runtime() && frame.Package() != "testing" && !strings.HasSuffix(frame.File, "_testmain.go") {
			return frame
		}
	}
	return stack.Frame{}
}

func frames(sample *pprof.Sample) stack.Stack {
	var all stack.Stack
	for _, location := range sample.Location {
		for _, line := range location.Line {
			all = append(all, stack.Frame{Function: line.Function.Name, File: line.Function.Filename, Line: int(line.Line)})
		}
	}
	return all
}

// heapProfile returns the allocations of about ops iterations, or nil if there
// are none. It records every allocation of a short run and of one twice as
// long. Their difference is exact, and free of the set-up.
func (s subject) heapProfile(ctx context.Context, ops int) (*pprof.Profile, error) {
	if s.least("B/op") == 0 && s.least("allocs/op") == 0 {
		return nil, nil
	}
	slowed := s.least("ns/op") + s.least("allocs/op")*float64(recordCost)
	exact := int(min(max(float64(allocationTime)/max(slowed, 1), setupOps), maxExactOps))
	var runs []*pprof.Profile
	for _, n := range []int{exact, 2 * exact} {
		p, _, err := s.profile(ctx, n, "-test.memprofile", "-test.memprofilerate=1")
		if err != nil {
			return nil, err
		}
		runs = append(runs, p)
	}
	// What is in use is that of the longer run, as it stands.
	factors := func(allocated, inUse float64) (list []float64) {
		for _, t := range runs[0].SampleType {
			if strings.HasPrefix(t.Type, "alloc_") {
				list = append(list, allocated)
			} else {
				list = append(list, inUse)
			}
		}
		return list
	}
	if err := runs[0].ScaleN(factors(-1, 0)); err != nil {
		return nil, err
	}
	p, err := pprof.Merge(runs)
	if err != nil {
		return nil, err
	}
	p.Sample = slices.DeleteFunc(p.Sample, func(sample *pprof.Sample) bool {
		// Under a byte an op is a one-off that happened to fall in the longer run.
		return sample.Value[1] < int64(exact) || entryLine(sample) == stack.Frame{}
	})
	// Whole multiples keep the figures per op exact, and weigh the benchmark as its CPU profile does.
	multiple := max((ops+exact/2)/exact, 1)
	s.label(p, multiple*exact)
	return p, p.ScaleN(factors(float64(multiple), 1))
}

func (s subject) label(p *pprof.Profile, ops int) {
	for _, sample := range p.Sample {
		if sample.Label == nil {
			sample.Label = map[string][]string{}
		}
		if sample.NumLabel == nil {
			sample.NumLabel = map[string][]int64{}
		}
		sample.Label[benchmark.NameLabel], sample.Label[benchmark.PackageLabel] = []string{s.Name}, []string{s.Package}
		sample.NumLabel[benchmark.OpsLabel] = []int64{int64(ops)}
	}
}

// noAllocations is the heap profile of benchmarks that allocate nothing.
func noAllocations() *pprof.Profile {
	return &pprof.Profile{
		SampleType: []*pprof.ValueType{
			{Type: "alloc_objects", Unit: "count"}, {Type: "alloc_space", Unit: "bytes"},
			{Type: "inuse_objects", Unit: "count"}, {Type: "inuse_space", Unit: "bytes"},
		},
		DefaultSampleType: "alloc_space", PeriodType: &pprof.ValueType{Type: "space", Unit: "bytes"}, Period: 1,
	}
}

func encode(p *pprof.Profile) ([]byte, error) {
	var data bytes.Buffer
	err := p.Write(&data)
	return data.Bytes(), err
}
