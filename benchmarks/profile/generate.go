package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

const (
	functions        = 5000
	linesPerFunction = 4
	deepSamples      = 200_000
	fleetProfiles    = 200
	fleetSamples     = 2000   // in each profile
	fleetStacks      = 50_000 // that the instances draw theirs from
	period           = 10_000_000
)

// writeProfiles writes CPU profiles of an imagined service, the same on every run.
func writeProfiles(dir string) error {
	random := rand.New(rand.NewPCG(1, 2))
	p := &profile.Profile{
		Types: []profile.SampleType{{Name: "samples", Unit: "count"}, {Name: "cpu", Unit: "nanoseconds"}}, Default: 1,
		Period: period, PeriodType: profile.SampleType{Name: "cpu", Unit: "nanoseconds"},
	}
	for i := range functions * linesPerFunction {
		function := i / linesPerFunction
		pkg := fmt.Sprintf("example.com/shop/internal/part%d", function/50)
		p.Frames = append(p.Frames, profile.Frame{
			Frame:   stack.Frame{Function: fmt.Sprintf("%s.(*Service).step%d", pkg, function), File: pkg + "/service.go", Line: 10 + i%200},
			Address: 0x400000 + 64*uint64(i),
		})
	}
	// A line always calls the same function, as most lines of a real program do.
	callees := make([]int, len(p.Frames))
	for i := range callees {
		callees[i] = random.IntN(functions)
	}
	samples := make([]profile.Sample, deepSamples)
	for i := range samples {
		frames, function := make([]int32, 32+random.IntN(33)), 0
		for depth := range slices.Backward(frames) {
			frame := function*linesPerFunction + random.IntN(linesPerFunction)
			frames[depth], function = int32(frame), callees[frame]
		}
		count := 1 + random.Int64N(3)
		samples[i] = profile.Sample{Stack: frames, Values: []int64{count, count * period}}
	}
	p.Samples = samples
	err := write(p, filepath.Join(dir, "deep.pprof"))
	for i := 0; i < fleetProfiles && err == nil; i++ {
		p.Samples = nil
		for _, chosen := range random.Perm(fleetStacks)[:fleetSamples] {
			p.Samples = append(p.Samples, samples[chosen])
		}
		err = write(p, filepath.Join(dir, fmt.Sprintf("fleet-%03d.pprof", i)))
	}
	return err
}

func write(p *profile.Profile, name string) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(p.Write(file), file.Close())
}
