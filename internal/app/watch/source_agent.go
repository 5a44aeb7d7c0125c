package watch

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/format/metrics"
)

// agentSource reads runtime/metrics through the agent.
type agentSource struct{ target *collect.Target }

func (agentSource) name() string { return "agent" }

var (
	agentGauges = map[Figure]string{
		Heap: "/memory/classes/heap/objects:bytes", LiveHeap: "/gc/heap/live:bytes",
		Goroutines: "/sched/goroutines:goroutines", Threads: "/sched/threads/total:threads",
	}
	agentCounters = map[Figure]string{Allocation: "/gc/heap/allocs:bytes", Cycles: "/gc/cycles/total:gc-cycles"}
)

func (s agentSource) read(ctx context.Context) (totals, error) {
	data, _, err := fetch(ctx, s.target, "../lagwhy/metrics", pollLimit)
	if err != nil {
		return totals{}, err
	}
	file, err := metrics.Read(bytes.NewReader(data))
	if err != nil {
		return totals{}, fmt.Errorf("the agent's reply cannot be used: %w", err)
	}
	t := totals{counters: map[Figure]counter{}, raw: data}
	for figure, name := range agentGauges {
		for _, p := range file.Series[name] {
			t.gauges = append(t.gauges, value{figure: figure, amount: p.Value, grade: exact})
		}
	}
	for figure, name := range agentCounters {
		for _, p := range file.Series[name] {
			t.counters[figure] = counter{p.Value, wallClock(), exact}
		}
	}
	// The runtime brings its estimate of CPU time up to date only when it collects.
	all, idle, procs := file.Series["/cpu/classes/total:cpu-seconds"], file.Series["/cpu/classes/idle:cpu-seconds"], file.Series["/sched/gomaxprocs:threads"]
	if len(all) > 0 && len(idle) > 0 && len(procs) > 0 && procs[0].Value > 0 {
		t.counters[CPU] = counter{all[0].Value - idle[0].Value, all[0].Value / procs[0].Value, rough}
	}
	if waits := file.Histograms["/sched/latencies:seconds"]; len(waits) > 0 {
		t.waits = &waits[0]
	}
	pauses := slices.Concat(file.Histograms["/sched/pauses/total/gc:seconds"], file.Histograms["/sched/pauses/total/other:seconds"])
	if len(pauses) == 0 {
		pauses = file.Histograms["/gc/pauses:seconds"] // before Go 1.22
	}
	t.pauses = sumOf(pauses)
	return t, nil
}

// sumOf adds histograms that have the same edges. Its buckets are in no order.
func sumOf(histograms []metrics.Histogram) *metrics.Histogram {
	if len(histograms) == 0 {
		return nil
	}
	sum := new(metrics.Histogram)
	for _, h := range histograms {
		for _, b := range h.Buckets {
			if i := slices.IndexFunc(sum.Buckets, func(other metrics.Bucket) bool { return other.Low == b.Low && other.High == b.High }); i >= 0 {
				sum.Buckets[i].Count += b.Count
			} else {
				sum.Buckets = append(sum.Buckets, b)
			}
		}
	}
	return sum
}

// An agentReading is one line of the agent's metrics.
type agentReading struct {
	at   time.Time
	line []byte
}

// keepReading holds on to as many readings as a capture can use.
func (w *Watcher) keepReading(line []byte) {
	if line == nil || len(w.alarms) == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.readings = slices.DeleteFunc(w.readings, func(r agentReading) bool {
		return time.Since(r.at) > w.options.Before+w.options.MaxStall+aftermath
	})
	w.readings = append(w.readings, agentReading{time.Now(), line})
}
