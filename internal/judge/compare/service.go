package compare

import (
	"math"
	"slices"

	"github.com/lagwhy/lagwhy/internal/report"
)

// absent stands for a figure that a run did not measure.
var absent = math.NaN()

// known takes the zero of a report's optional field for absent.
func known(value float64) float64 {
	if value == 0 {
		return absent
	}
	return value
}

// from returns a function that reads a figure from one section, if the report has that.
func from[S any](section func(*report.Report) *S, read func(*S) float64) func(*report.Report) float64 {
	return func(r *report.Report) float64 {
		if s := section(r); s != nil {
			return read(s)
		}
		return absent
	}
}

func loadOf(r *report.Report) *report.Load {
	if !r.Load.HasFigures() {
		return nil
	}
	return r.Load
}

func latencyOf(r *report.Report) *report.Load {
	if !r.Load.HasLatency() {
		return nil
	}
	return r.Load
}

func tracedOf(r *report.Report) *report.Requests {
	if r.Requests == nil || r.Requests.Count == 0 {
		return nil
	}
	return r.Requests
}

func cpuOf(r *report.Report) *report.CPU       { return r.CPU }
func gcOf(r *report.Report) *report.GC         { return r.GC }
func memoryOf(r *report.Report) *report.Memory { return r.Memory }

// A table gathers the metrics of two sides' reports.
type table struct {
	before, after Side
	group         string
	metrics       []Metric
}

// add appends m if both sides measured it, and reports whether they did.
func (t *table) add(m Metric, read func(*report.Report) float64) bool {
	m.Group, m.BeforeRuns, m.AfterRuns = t.group, t.before.values(read), t.after.values(read)
	if len(m.BeforeRuns) == 0 || len(m.AfterRuns) == 0 {
		return false
	}
	m.context = m.Better == ""
	t.metrics = append(t.metrics, m)
	return true
}

// restating returns m with the verdict of the metric called name, of which it is another view.
func (t *table) restating(name string, m Metric) Metric {
	m.follows = 1 + slices.IndexFunc(t.metrics, func(m Metric) bool { return m.Name == name })
	return m
}

func (s Side) values(read func(*report.Report) float64) []float64 {
	var values []float64
	for _, run := range s.Runs {
		if v := read(run.Report); !math.IsNaN(v) && !math.IsInf(v, 0) {
			values = append(values, v)
		}
	}
	return values
}

// A workload is how much the sides served.
type workload struct {
	requests, rate func(*report.Report) float64 // nil if that is unknown
	equal          bool                         // every run served as many, so that totals can be compared
}

// batch is the number of requests to which totals are scaled when the sides served different numbers.
const batch = 10_000

// serviceMetrics returns the figures of requests, their cost, and the collector.
func serviceMetrics(before, after Side) []Metric {
	t := &table{before: before, after: after}
	work := t.addRequests()
	t.addStates()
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
		requests: from(loadOf, func(l *report.Load) float64 { return float64(l.Requests) }),
		rate:     from(loadOf, func(l *report.Load) float64 { return l.Rate }),
	}
	if t.group = "Load"; t.add(rate, work.rate) {
		t.add(latency("p50", true), from(latencyOf, func(l *report.Load) float64 { return l.P50 }))
		t.add(latency("p95", true), from(latencyOf, func(l *report.Load) float64 { return l.P95 }))
		t.add(latency("p99", true), from(latencyOf, func(l *report.Load) float64 { return l.P99 }))
		t.add(latency("max", false), from(latencyOf, func(l *report.Load) float64 { return l.Max }))
		t.add(Metric{Name: "error_share", Label: "Requests that failed", Unit: share, Better: Lower, Gated: true},
			from(loadOf, func(l *report.Load) float64 { return float64(l.Errors) / float64(l.Requests) }))
		t.add(Metric{Name: "errors", Label: "Errors", Unit: count}, from(loadOf, func(l *report.Load) float64 { return float64(l.Errors) }))
	} else {
		work.requests = from(tracedOf, func(r *report.Requests) float64 { return float64(r.Count) })
		work.rate = from(tracedOf, func(r *report.Requests) float64 { return r.Rate })
		// With no load of ours, the rate is whatever the traffic was.
		rate.Gated = false
		if t.group = "Requests in the trace"; !t.add(rate, work.rate) {
			return workload{}
		}
		t.add(latency("p50", true), from(tracedOf, func(r *report.Requests) float64 { return r.P50 }))
		t.add(latency("p99", true), from(tracedOf, func(r *report.Requests) float64 { return r.P99 }))
		t.add(latency("max", false), from(tracedOf, func(r *report.Requests) float64 { return r.Max }))
	}
	counts := slices.Concat(t.before.values(work.requests), t.after.values(work.requests))
	work.equal = slices.Max(counts) <= 1.01*slices.Min(counts)
	t.add(Metric{Name: "requests", Label: "Requests", Unit: count}, work.requests)
	t.addTotal(work, "rate", Metric{Name: "total_time_ms", Label: "Total time", Unit: milliseconds}, "time_per_10k_requests_ms",
		func(r *report.Report) float64 { return 1000 * work.requests(r) / work.rate(r) },
		func(r *report.Report) float64 { return 1000 / work.rate(r) })
	return work
}

// addTotal adds a figure that grows with the work done. It can be judged only
// if the sides did equal work. If they did not, it is given for a batch of
// requests as well, so that more throughput does not look like more cost.
func (t *table) addTotal(work workload, restates string, m Metric, scaledName string, total, perRequest func(*report.Report) float64) {
	judged := t.restating(restates, m)
	judged.Better = Lower
	if work.equal {
		t.add(judged, total)
		return
	}
	if t.add(m, total) && work.rate != nil {
		judged.Name, judged.Label = scaledName, "  per 10,000 requests"
		t.add(judged, func(r *report.Report) float64 { return batch * perRequest(r) })
	}
}

// addStates shows where the slowest requests' time went: the states that take a tenth of it on either side.
func (t *table) addStates() {
	t.group = "Time in the slowest requests"
	major := map[string]bool{}
	for _, run := range slices.Concat(t.before.Runs, t.after.Runs) {
		if r := tracedOf(run.Report); r != nil {
			total := 0.0
			for _, ms := range r.Slowest {
				total += ms
			}
			for state, ms := range r.Slowest {
				if ms > total/10 {
					major[state] = true
				}
			}
		}
	}
	for _, state := range report.Activities {
		if major[state.Key] {
			t.add(Metric{Name: "slowest_" + state.Key + "_ms", Label: state.Label, Unit: milliseconds},
				from(tracedOf, func(r *report.Requests) float64 { return r.Slowest[state.Key] }))
		}
	}
}

func (t *table) addCosts(work workload) {
	t.group = "Cost"
	// Without requests to divide by, all that can be compared is the cost of a second.
	alone := work.rate == nil
	if !t.add(Metric{Name: "cpu_per_request_ms", Label: "CPU per request", Unit: milliseconds, Better: Lower, Gated: true},
		from(cpuOf, func(c *report.CPU) float64 { return known(c.PerRequest) })) {
		busy := func(r *report.Report) float64 {
			if r.CPU == nil || r.Service == nil {
				return absent
			}
			return r.CPU.Seconds / known(r.Service.Seconds)
		}
		if !t.add(Metric{Name: "cpus", Label: "CPUs kept busy", Unit: count, Better: Lower, Gated: alone}, busy) {
			t.add(Metric{Name: "cpu_ms", Label: "CPU time", Unit: milliseconds}, from(cpuOf, func(c *report.CPU) float64 { return 1000 * c.Seconds }))
		}
	}
	// A service that allocates nothing in the window has a true zero.
	perRequest := func(read func(*report.Memory) float64) func(*report.Report) float64 {
		return from(memoryOf, func(m *report.Memory) float64 {
			if m.BytesPerRequest == 0 && (m.Allocated > 0 || alone) {
				return absent
			}
			return read(m)
		})
	}
	if t.add(Metric{Name: "bytes_per_request", Label: "Bytes per request", Unit: byteCount, Better: Lower, Gated: true},
		perRequest(func(m *report.Memory) float64 { return m.BytesPerRequest })) {
		t.add(Metric{Name: "objects_per_request", Label: "Objects per request", Unit: count, Better: Lower, Gated: true},
			perRequest(func(m *report.Memory) float64 { return m.ObjectsPerRequest }))
	} else if !t.add(Metric{Name: "allocated_bytes_per_second", Label: "Allocation", Unit: bytesASecond, Better: Lower, Gated: alone},
		from(memoryOf, func(m *report.Memory) float64 { return known(m.AllocatedRate) })) {
		t.add(Metric{Name: "allocated_bytes", Label: "Allocated since the start", Unit: byteCount},
			from(memoryOf, func(m *report.Memory) float64 { return known(float64(m.Allocated)) }))
	}
	t.add(Metric{Name: "in_use_bytes", Label: "Heap in use", Unit: byteCount, Better: Lower, Gated: alone},
		from(memoryOf, func(m *report.Memory) float64 { return float64(m.InUse) }))
	t.add(Metric{Name: "goroutines", Label: "Goroutines", Unit: count}, func(r *report.Report) float64 {
		if r.Goroutines == nil {
			return absent
		}
		return float64(r.Goroutines.Count)
	})
}

func (t *table) addGC(work workload) {
	t.group = "Garbage collection"
	// Where requests are known, the gate looks at what they cost and not at why.
	alone := work.rate == nil
	gc := func(read func(*report.GC) float64) func(*report.Report) float64 { return from(gcOf, read) }
	cycles := gc(func(g *report.GC) float64 { return float64(g.Cycles) })
	cpuShare := gc(func(g *report.GC) float64 { return g.CPUShare })
	perCycle := gc(func(g *report.GC) float64 { return known(g.RequestsPerCycle) })
	if alone {
		t.add(Metric{Name: "total_time_ms", Label: "Total time", Unit: milliseconds}, gc(func(g *report.GC) float64 { return 1000 * known(g.Seconds) }))
	}
	t.add(Metric{Name: "gc_cpu_share", Label: "CPU in GC", Unit: share, Better: Lower, Gated: alone}, cpuShare)
	t.addTotal(work, "", Metric{Name: "gc_cycles", Label: "Collections", Unit: count}, "gc_cycles_per_10k_requests", cycles,
		func(r *report.Report) float64 {
			if cycles(r) == 0 {
				return 0
			}
			return 1 / perCycle(r)
		})
	collections := ""
	if n := len(t.metrics); n > 0 && t.metrics[n-1].Unit == count && t.metrics[n-1].Better == Lower {
		collections = t.metrics[n-1].Name
	}
	t.addTotal(work, "", Metric{Name: "gc_time_ms", Label: "Total time × CPU share in GC", Unit: milliseconds}, "gc_time_per_10k_requests_ms",
		gc(func(g *report.GC) float64 { return 1000 * g.Seconds * g.CPUShare }),
		func(r *report.Report) float64 { return 1000 * cpuShare(r) / work.rate(r) })
	t.add(Metric{Name: "gc_interval_ms", Label: "Time between collections", Unit: milliseconds},
		gc(func(g *report.GC) float64 { return known(g.Interval) }))
	t.add(t.restating(collections, Metric{Name: "requests_per_gc_cycle", Label: "Requests per collection", Unit: count, Better: Higher}), perCycle)
	t.add(Metric{Name: "gc_mark_ms", Label: "Marking, per collection", Unit: milliseconds, Better: Lower, Gated: alone},
		gc(func(g *report.GC) float64 { return known(g.Mark) }))
	t.add(Metric{Name: "gc_pause_max_ms", Label: "Longest pause", Unit: milliseconds, Better: Lower},
		gc(func(g *report.GC) float64 { return known(g.PauseMax) }))
	t.add(Metric{Name: "gc_live_bytes", Label: "Live heap at the end", Unit: byteCount, Better: Lower, Gated: alone},
		gc(func(g *report.GC) float64 { return known(float64(g.LiveLast)) }))
}
