package diagnosis

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
	"github.com/lagwhy/lagwhy/internal/report"
)

func ms(d time.Duration) float64 { return round(units.Milliseconds(d)) }

func service(ev *evidence.Evidence) *report.Service {
	m := ev.Manifest
	s := report.Service{Name: m.Name, Target: m.Target, GoVersion: m.Process.GoVersion, Procs: ev.Procs, Seconds: round(ev.Window.Seconds())}
	var fired []string
	for _, t := range m.Incident.Triggers {
		fired = append(fired, t.Text)
	}
	if s.Trigger = strings.Join(fired, ", "); s == (report.Service{}) {
		return nil
	}
	return &s
}

func workerSection(ev *evidence.Evidence) []report.GoroutineTime {
	const most = 20
	if ev.Trace == nil || ev.Serves() {
		return nil
	}
	active := func(g *traced.Group) time.Duration {
		return g.Time.Total() - g.Time[critpath.Channel] - g.Time[critpath.Timer] - g.Time[critpath.Network]
	}
	groups := slices.DeleteFunc(slices.Clone(ev.Trace.Groups), func(g *traced.Group) bool {
		return active(g) < ev.Window/1000 || known.OfFunction(g.Function).Any(known.Footprint) || known.ServerPlumbing(stack.Stack{{Function: g.Function}}) ||
			stack.Frame{Function: g.Function}.Runtime()
	})
	slices.SortStableFunc(groups, func(a, b *traced.Group) int { return cmp.Compare(active(b), active(a)) })
	var section []report.GoroutineTime
	for _, g := range groups[:min(len(groups), most)] {
		section = append(section, report.GoroutineTime{Function: g.Function, Goroutines: g.Seen, Time: breakdown(g.Time)})
	}
	return section
}

func cpuSection(ev *evidence.Evidence) *report.CPU {
	cpu := ev.CPU
	if cpu == nil {
		return nil
	}
	section := &report.CPU{Seconds: round(cpu.Used.Seconds()), IdleGC: round(cpu.Idle.Seconds())}
	if ev.Procs > 0 {
		section.Busy = round(min(cpu.Cores()/float64(ev.Procs), 1))
	}
	if rate := ev.Rate(); rate > 0 {
		section.PerRequest = round(cpu.Cores() * 1000 / rate)
	}
	return section
}

func gcSection(ev *evidence.Evidence) *report.GC {
	gc := ev.GC
	if gc == nil {
		return nil
	}
	section := &report.GC{
		Cycles: gc.Count, Seconds: round(gc.Span.Seconds()), CPUShare: round(gc.Share()), Interval: ms(gc.Interval()), Mark: ms(gc.Mark()),
		PauseTotal: ms(gc.PauseTotal), PauseMax: ms(gc.PauseMax), Assist: ms(gc.Assist),
	}
	if gc.Runs > 1 {
		section.Runs = gc.Runs
	}
	if gc.InWindow {
		section.RequestsPerCycle = round(ev.Rate() * gc.Interval().Seconds())
	}
	if n := len(gc.Cycles); n > 0 {
		section.LiveFirst, section.LiveLast = gc.Cycles[0].Live, gc.Cycles[n-1].Live
	}
	if ev.Trace != nil {
		for _, u := range ev.Trace.GC.Utilisation {
			section.MMU = append(section.MMU, report.Utilisation{Window: ms(u.Window), Share: round(u.Utilization)})
		}
		for _, pauses := range ev.Trace.Pauses {
			section.OtherPauseMax = max(section.OtherPauseMax, ms(pauses.Max))
		}
	}
	return section
}

func recordingSection(ev *evidence.Evidence) *report.Recording {
	cost := ev.Manifest.Footprint
	section := report.Recording{Allocated: cost.Allocated, TargetAllocated: cost.TargetAllocated, SnapshotsSkipped: cost.SnapshotsSkipped}
	if ev.Trace != nil {
		section.Cycles, section.PauseMax = len(ev.GC.Observed), ms(ev.Trace.GC.ObservedPause)
	}
	section.Felt = policy.RecordingFelt(ev)
	if section == (report.Recording{}) {
		return nil
	}
	return &section
}

func (r *Result) memorySection() *report.Memory {
	const most = 10
	ev, heap := r.Evidence, r.Evidence.Heap
	if heap == nil {
		return r.withHolders(nil)
	}
	section := &report.Memory{
		InUse: int64(ev.HeapInUse()), Sampled: int64(heap.Sampled()),
		Allocated: int64(heap.Bytes.Total()), AllocatedRate: round(heap.Rate(heap.Bytes.Total())),
	}
	if rate := ev.Rate(); rate > 0 {
		section.BytesPerRequest, section.ObjectsPerRequest = round(section.AllocatedRate/rate), round(heap.Rate(heap.Objects.Total())/rate)
	}
	if resident := ev.Resident(); resident != nil {
		section.Runtime = int64(resident.Runtime)
	}
	if ev.Host != nil {
		section.Resident = int64(ev.Host.Resident.Last())
	}

	// The lines that keep most, and those that allocate most: they are seldom the same.
	byLine := func(samples stack.Samples) ([]stack.Group[stack.Frame], map[stack.Frame]float64) {
		groups := stack.GroupBy(samples, func(s stack.Stack) (stack.Frame, bool) { return s.Culprit(), true })
		weights := map[stack.Frame]float64{}
		for _, g := range groups {
			weights[g.Key] = g.Weight
		}
		return groups, weights
	}
	allocators, bytes := byLine(heap.Bytes)
	_, objects := byLine(heap.Objects)
	var lines []stack.Frame
	for _, g := range allocators[:min(len(allocators), most)] {
		lines = append(lines, g.Key)
	}
	inUse := map[stack.Frame][]float64{}
	for i, site := range heap.Sites {
		if inUse[site.Frame] = site.InUse; i < most && !slices.Contains(lines, site.Frame) {
			lines = append(lines, site.Frame)
		}
	}
	for _, line := range lines {
		site := report.MemorySite{Frame: r.frame(line), Allocated: int64(bytes[line]), Objects: int64(objects[line]), InUse: make([]int64, len(heap.Moments))}
		for i, b := range inUse[line] {
			site.InUse[i] = int64(b)
		}
		section.Sites = append(section.Sites, site)
	}
	return r.withHolders(section)
}

func schedulerSection(ev *evidence.Evidence) *report.Scheduler {
	s := ev.Scheduler
	if s == nil {
		return nil
	}
	section := &report.Scheduler{P50: ms(s.P50), P99: ms(s.P99), Max: ms(s.Max), Queue: round(s.MeanQueue), Starved: round(s.Starved)}
	if ev.Threads != nil {
		section.Threads = ev.Threads.Last
	}
	return section
}
