package evidence

import (
	"time"

	"github.com/lagwhy/lagwhy/internal/format/benchmark"
	"github.com/lagwhy/lagwhy/internal/format/capture"
	"github.com/lagwhy/lagwhy/internal/format/profile"
)

// A Subject is the one benchmark that some evidence is of.
type Subject struct {
	Package, Name string
	// CPUOps and HeapOps are the iterations that each profile covers; 0 if it has no sample.
	CPUOps, HeapOps float64
}

// joinBenchmarks splits the profiles of lagwhy bench by the labels on their samples.
func (g *gathering) joinBenchmarks() {
	if g.Manifest.Command != "bench" || g.Benchmarks == nil || len(g.profiles[capture.CPU]) != 1 {
		return
	}
	cpu, heap := g.splitByBenchmark(capture.CPU), g.splitByBenchmark(capture.Heap)
	for _, b := range g.Benchmarks.Benchmarks {
		key := Subject{Package: b.Package, Name: b.Name}
		if cpu[key] == nil && heap[key] == nil {
			continue
		}
		subject := key
		one := &gathering{
			Evidence: &Evidence{Manifest: g.Manifest, Program: g.Program, Procs: g.Procs, Escapes: g.Escapes, Source: g.Source, Subject: &subject},
			profiles: map[capture.Kind][]snapshot{},
		}
		if part := cpu[key]; part != nil {
			subject.CPUOps, one.profiles[capture.CPU] = part.ops, []snapshot{part.snapshot}
		}
		if part := heap[key]; part != nil {
			subject.HeapOps, one.profiles[capture.Heap] = part.ops, []snapshot{part.snapshot}
		} else if len(g.profiles[capture.Heap]) > 0 {
			one.profiles[capture.Heap] = []snapshot{emptied(g.profiles[capture.Heap][0], 1)}
		}
		one.joinCPU()
		one.joinHeap()
		g.EachBenchmark = append(g.EachBenchmark, one.Evidence)
	}
}

// A share is one benchmark's samples in a profile.
type share struct {
	snapshot
	ops float64
}

func (g *gathering) splitByBenchmark(kind capture.Kind) map[Subject]*share {
	shares := map[Subject]*share{}
	if len(g.profiles[kind]) == 0 {
		return shares
	}
	whole := g.profiles[kind][0] // bench writes one of each kind
	for _, sample := range whole.Samples {
		key, ops := labelled(sample)
		if shares[key] == nil {
			shares[key] = &share{emptied(whole, len(g.Benchmarks.Benchmarks)), ops}
		}
		shares[key].Samples = append(shares[key].Samples, sample)
	}
	return shares
}

// emptied returns the snapshot without samples, as one of so many that took equal time.
func emptied(whole snapshot, among int) snapshot {
	p := *whole.Profile
	p.Samples, p.Duration = nil, p.Duration/time.Duration(among)
	return snapshot{&p, whole.part}
}

func labelled(sample profile.Sample) (key Subject, ops float64) {
	for _, label := range sample.Labels {
		switch label.Key {
		case benchmark.NameLabel:
			key.Name = label.Text
		case benchmark.PackageLabel:
			key.Package = label.Text
		case benchmark.OpsLabel:
			ops = float64(label.Number)
		}
	}
	return key, ops
}
