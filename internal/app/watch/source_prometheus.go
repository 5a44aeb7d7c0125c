package watch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/lagwhy/lagwhy/internal/collect"
	"github.com/lagwhy/lagwhy/internal/format/metrics"
)

// An Endpoint is where a service serves Prometheus metrics.
type Endpoint struct {
	Server *collect.Target
	Path   string // from the server's root, with any query
	Off    bool   // use none
}

// prometheusSource reads the Go and process collectors of a Prometheus client.
type prometheusSource struct {
	Endpoint
	pauses counter // seconds of GC pause, by the clock of cycles
}

func (*prometheusSource) name() string { return "prometheus" }

// errStopsTheWorld is for a client that calls runtime.ReadMemStats at each scrape.
var errStopsTheWorld = errors.New("its Prometheus client stops the world at each scrape: use a current client_golang, or add the agent")

// findPrometheus returns the service's endpoint if it can be used. Only one that was asked for can be an error.
func (w *Watcher) findPrometheus(ctx context.Context) (source, error) {
	s := &prometheusSource{Endpoint: w.options.Metrics}
	if s.Off {
		return nil, nil
	}
	asked := s.Server != nil
	if !asked {
		s.Server, s.Path = w.options.Target, "../../metrics"
	}
	_, err := s.read(ctx)
	if err == nil {
		w.warn("metrics", "")
		return s, nil
	}
	if failure, ok := errors.AsType[*collect.Failure](err); ok {
		err = errors.New(failure.Cause) // its advice is about pprof
	}
	if errors.Is(err, errStopsTheWorld) || (asked && w.subject.source != nil) {
		w.warn("metrics", "The service's metrics are not used: "+err.Error())
		return nil, nil
	}
	if asked {
		return nil, fmt.Errorf("--metrics: %w: give the URL that Prometheus scrapes, or leave the flag out", err)
	}
	return nil, nil
}

var (
	prometheusGauges = map[Figure]string{
		Heap: "go_memstats_heap_alloc_bytes", LiveHeap: "go_gc_heap_live_bytes", Resident: "process_resident_memory_bytes",
		Goroutines: "go_goroutines", Threads: "go_threads",
	}
	prometheusCounters = map[Figure]string{Allocation: "go_memstats_alloc_bytes_total", CPU: "process_cpu_seconds_total"}
)

func (s *prometheusSource) read(ctx context.Context) (totals, error) {
	data, _, err := fetch(ctx, s.Server, s.Path, pollLimit)
	if err != nil {
		return totals{}, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(data))
	switch {
	case err != nil:
		// The parser's message would quote the reply.
		return totals{}, fmt.Errorf("%s did not send Prometheus's text format", s.Server)
	case families["go_goroutines"] == nil:
		return totals{}, fmt.Errorf("%s serves no metrics of the Go runtime", s.Server)
	case families["go_memstats_gc_cpu_fraction"] != nil: // only runtime.MemStats has that figure
		return totals{}, errStopsTheWorld
	}
	// Gathering costs the service in proportion to what it sends.
	const bytesPerSecond = 64 << 10
	t := totals{counters: map[Figure]counter{}, rest: min(time.Duration(len(data))*time.Second/bytesPerSecond, time.Minute)}
	for figure, name := range prometheusGauges {
		if amount, ok := number(families[name]); ok {
			t.gauges = append(t.gauges, value{figure: figure, amount: amount, grade: exact})
		}
	}
	for figure, name := range prometheusCounters {
		if sum, ok := number(families[name]); ok {
			t.counters[figure] = counter{sum, wallClock(), exact}
		}
	}
	if summary := only(families["go_gc_duration_seconds"]).GetSummary(); summary != nil {
		pauses, mean := counter{sum: summary.GetSampleSum(), clock: float64(summary.GetSampleCount())}, 0.0
		if s.pauses.clock > 0 && pauses.clock > s.pauses.clock && pauses.sum > s.pauses.sum {
			mean = (pauses.sum - s.pauses.sum) / (pauses.clock - s.pauses.clock)
		}
		s.pauses, t.counters[Cycles] = pauses, counter{pauses.clock, wallClock(), exact}
		t.gauges = append(t.gauges, value{figure: Pause, amount: mean})
	}
	t.waits = histogram(only(families["go_sched_latencies_seconds"]).GetHistogram())
	return t, nil
}

// only returns a family's first metric: those of the runtime have one.
func only(family *dto.MetricFamily) *dto.Metric {
	if all := family.GetMetric(); len(all) > 0 {
		return all[0]
	}
	return nil
}

func number(family *dto.MetricFamily) (float64, bool) {
	m := only(family)
	amount := m.GetGauge().GetValue() + m.GetCounter().GetValue() + m.GetUntyped().GetValue()
	return amount, m != nil && !math.IsNaN(amount) && !math.IsInf(amount, 0)
}

func histogram(cumulative *dto.Histogram) *metrics.Histogram {
	if cumulative == nil {
		return nil
	}
	h, low, below := new(metrics.Histogram), 0.0, uint64(0)
	for _, b := range cumulative.GetBucket() {
		high := b.GetUpperBound()
		if math.IsInf(high, 0) {
			high = low
		}
		h.Buckets = append(h.Buckets, metrics.Bucket{Low: low, High: high, Count: int64(b.GetCumulativeCount() - below)})
		low, below = high, b.GetCumulativeCount()
	}
	return h
}
