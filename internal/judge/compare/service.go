package compare

import (
	"math"
	"slices"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A table gathers the metrics of two sides.
type table struct {
	before, after Side
	group         string
	metrics       []Metric
}

// add appends m if both sides measured it, and reports whether they did.
func (t *table) add(m Metric, read reading) bool {
	m.Group, m.BeforeRuns, m.AfterRuns = t.group, t.before.values(read), t.after.values(read)
	if len(m.BeforeRuns) == 0 || len(m.AfterRuns) == 0 {
		return false
	}
	m.Context = m.Better == ""
	t.metrics = append(t.metrics, m)
	return true
}

// restating returns m with the verdict of the metric called name, of which it is another view.
func (t *table) restating(name string, m Metric) Metric {
	m.follows = 1 + slices.IndexFunc(t.metrics, func(m Metric) bool { return m.Name == name })
	return m
}

func (s Side) values(read reading) []float64 {
	var values []float64
	for _, run := range s.Runs {
		if v := read(run); !math.IsNaN(v) && !math.IsInf(v, 0) {
			values = append(values, v)
		}
	}
	return values
}

// A workload is how much the sides served.
type workload struct {
	requests, rate reading // nil if that is unknown
	equal          bool    // every run served as many, so that totals can be compared
}

// batch is the number of requests to which totals are scaled when the sides served different numbers.
const batch = 10_000

// serviceMetrics returns the figures of requests, their cost, and the collector.
func serviceMetrics(before, after Side) []Metric {
	t := &table{before: before, after: after}
	work := t.addRequests()
	t.addActivities()
	t.addCosts(work)
	t.addGC(work)
	return t.metrics
}

func (t *table) addRequests() workload {
	rate := Metric{Name: "rate", Label: "Requests a second", Unit: perSecond, Better: Higher, Gated: true}
	latency := func(name string, gated bool) Metric {
		return Metric{Name: name + "_ms", Label: name, Unit: milliseconds, Better: Lower, Gated: gated}
	}
	work := workload{
		requests: LoadRequests.of,
		rate:     LoadRate.of,
	}
	if t.group = "Load"; t.add(rate, work.rate) {
		t.add(latency("p50", true), LoadP50.of)
		t.add(latency("p95", true), LoadP95.of)
		t.add(latency("p99", true), LoadP99.of)
		t.add(latency("max", false), LoadMax.of)
		t.add(Metric{Name: "error_share", Label: "Requests that failed", Unit: share, Better: Lower, Gated: true},
			func(r Run) float64 { return LoadErrors.of(r) / LoadRequests.of(r) })
		t.add(Metric{Name: "errors", Label: "Errors", Unit: count}, LoadErrors.of)
	} else {
		work.requests = TracedRequests.of
		work.rate = TracedRate.of
		// With no load of ours, the rate is whatever the traffic was.
		rate.Gated = false
		if t.group = "Requests in the trace"; !t.add(rate, work.rate) {
			return workload{}
		}
		t.add(latency("p50", true), TracedP50.of)
		t.add(latency("p99", true), TracedP99.of)
		t.add(latency("max", false), TracedMax.of)
	}
	counts := slices.Concat(t.before.values(work.requests), t.after.values(work.requests))
	work.equal = policy.SameWork(slices.Min(counts), slices.Max(counts))
	t.add(Metric{Name: "requests", Label: "Requests", Unit: count}, work.requests)
	t.addTotal(work, "rate", Metric{Name: "total_time_ms", Label: "Total time", Unit: milliseconds}, "time_per_10k_requests_ms",
		func(r Run) float64 { return 1000 * work.requests(r) / work.rate(r) },
		func(r Run) float64 { return 1000 / work.rate(r) })
	return work
}

// addTotal adds a figure that grows with the work done. It can be judged only
// if the sides did equal work. If they did not, it is given for a batch of
// requests as well, so that more throughput does not look like more cost.
func (t *table) addTotal(work workload, restates string, m Metric, scaledName string, total, perRequest reading) {
	judged := t.restating(restates, m)
	judged.Better = Lower
	if work.equal {
		t.add(judged, total)
		return
	}
	if t.add(m, total) && work.rate != nil {
		judged.Name, judged.Label = scaledName, "  per 10,000 requests"
		t.add(judged, func(r Run) float64 { return batch * perRequest(r) })
	}
}

// addActivities shows where the slowest requests' time went: the activities that take much of it in any run.
func (t *table) addActivities() {
	t.group = "Time in the slowest requests"
	for activity := range critpath.Activities {
		major := func(r Run) bool {
			total := 0.0
			for _, ms := range r.Slowest {
				total += ms
			}
			return r.Slowest[activity] > policy.MajorActivity*total
		}
		if slices.ContainsFunc(t.before.Runs, major) || slices.ContainsFunc(t.after.Runs, major) {
			t.add(Metric{Name: "slowest_" + activity.String() + "_ms", Label: activity.Label(), Unit: milliseconds}, func(r Run) float64 {
				if r.Slowest == nil {
					return absent
				}
				return r.Slowest[activity]
			})
		}
	}
}

func (t *table) addCosts(work workload) {
	t.group = "Cost"
	// Without requests to divide by, all that can be compared is the cost of a second.
	alone := work.rate == nil
	if !t.add(Metric{Name: "cpu_per_request_ms", Label: "CPU per request", Unit: milliseconds, Better: Lower, Gated: true}, CPUPerRequest.ifAny) {
		busy := func(r Run) float64 { return CPUSeconds.of(r) / WindowSeconds.of(r) }
		if !t.add(Metric{Name: "cpus", Label: "CPUs kept busy", Unit: count, Better: Lower, Gated: alone}, busy) {
			t.add(Metric{Name: "cpu_ms", Label: "CPU time", Unit: milliseconds}, func(r Run) float64 { return 1000 * CPUSeconds.of(r) })
		}
	}
	// A service that allocates nothing in the window has a true zero.
	perRequest := func(f Figure) reading {
		return func(r Run) float64 {
			if r.Figures[BytesPerRequest] == 0 && (r.Figures[AllocatedBytes] > 0 || alone) {
				return absent
			}
			return f.of(r)
		}
	}
	if t.add(Metric{Name: "bytes_per_request", Label: "Bytes per request", Unit: byteCount, Better: Lower, Gated: true}, perRequest(BytesPerRequest)) {
		t.add(Metric{Name: "objects_per_request", Label: "Objects per request", Unit: count, Better: Lower, Gated: true}, perRequest(ObjectsPerRequest))
	} else if !t.add(Metric{Name: "allocated_bytes_per_second", Label: "Allocation", Unit: bytesASecond, Better: Lower, Gated: alone}, AllocationRate.ifAny) {
		t.add(Metric{Name: "allocated_bytes", Label: "Allocated since the start", Unit: byteCount}, AllocatedBytes.ifAny)
	}
	t.add(Metric{Name: "in_use_bytes", Label: "Heap in use", Unit: byteCount, Better: Lower, Gated: alone}, HeapInUse.of)
	t.add(Metric{Name: "goroutines", Label: "Goroutines", Unit: count}, Goroutines.of)
}

func (t *table) addGC(work workload) {
	t.group = "Garbage collection"
	// Where requests are known, the gate looks at what they cost and not at why.
	alone := work.rate == nil
	if alone {
		t.add(Metric{Name: "total_time_ms", Label: "Total time", Unit: milliseconds}, func(r Run) float64 { return 1000 * GCSeconds.ifAny(r) })
	}
	t.add(Metric{Name: "gc_cpu_share", Label: "CPU in GC", Unit: share, Better: Lower, Gated: alone}, GCShare.of)
	t.addTotal(work, "", Metric{Name: "gc_cycles", Label: "Collections", Unit: count}, "gc_cycles_per_10k_requests", GCCycles.of,
		func(r Run) float64 {
			if GCCycles.of(r) == 0 {
				return 0
			}
			return 1 / RequestsPerCycle.ifAny(r)
		})
	collections := ""
	if n := len(t.metrics); n > 0 && t.metrics[n-1].Unit == count && t.metrics[n-1].Better == Lower {
		collections = t.metrics[n-1].Name
	}
	t.addTotal(work, "", Metric{Name: "gc_time_ms", Label: "Total time × CPU share in GC", Unit: milliseconds}, "gc_time_per_10k_requests_ms",
		func(r Run) float64 { return 1000 * GCSeconds.of(r) * GCShare.of(r) },
		func(r Run) float64 { return 1000 * GCShare.of(r) / work.rate(r) })
	t.add(Metric{Name: "gc_interval_ms", Label: "Time between collections", Unit: milliseconds}, GCInterval.ifAny)
	t.add(t.restating(collections, Metric{Name: "requests_per_gc_cycle", Label: "Requests per collection", Unit: count, Better: Higher}), RequestsPerCycle.ifAny)
	t.add(Metric{Name: "gc_mark_ms", Label: "Marking, per collection", Unit: milliseconds, Better: Lower, Gated: alone}, GCMark.ifAny)
	t.add(Metric{Name: "gc_pause_max_ms", Label: "Longest pause", Unit: milliseconds, Better: Lower}, LongestPause.ifAny)
	t.add(Metric{Name: "gc_live_bytes", Label: "Live heap at the end", Unit: byteCount, Better: Lower, Gated: alone}, LiveHeap.ifAny)
}
