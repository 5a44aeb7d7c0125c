package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A gauge is a figure by which an instance can stand out. A few alike instances
// have next to no spread, so the ratio and the floor decide more often than it does.
type gauge struct {
	key, label   string
	ratio, floor float64 // the least multiple of the median, and the least distance from it
	alsoLow      bool
	restates     string // a gauge that says it better
	// trust rejects a difference that rests on too little; it may be nil.
	trust func(m *member, all []*member, value, usual float64) bool

	resource   resource                         // whose functions account for it, or
	activities func(*member) map[string]float64 // the requests' time that does
}

const (
	deviations    = 5 // robust standard deviations from the median
	fewestSamples = 20
	tailFloor     = 20 // milliseconds
	gcFloor       = 0.1
	cpuGrain      = 10 // milliseconds that one sample stands for
	heapGrain     = 512 << 10
)

// What the users feel comes before what it costs.
var gauges = []gauge{
	{key: "error_share", label: "The share of requests that fail", ratio: 2, floor: 0.05},
	{key: "p50_ms", label: "p50", ratio: 2, floor: 2, activities: func(m *member) map[string]float64 { return m.typical },
		trust: func(m *member, _ []*member, _, _ float64) bool { return m.requests >= fewestSamples }},
	{key: "p99_ms", label: "p99", ratio: 3, floor: tailFloor, activities: func(m *member) map[string]float64 { return m.slowest }, trust: wholeTailIsSlow},
	{key: "load_p50_ms", label: "The clients' p50", ratio: 3, floor: 20, restates: "p50_ms",
		trust: func(m *member, _ []*member, _, _ float64) bool { return !m.loadLagged }},
	{key: "rate", label: "The rate of requests", ratio: 2, alsoLow: true, trust: beyondChance},
	{key: "cpu_per_request_ms", label: "CPU per request", ratio: 2, resource: cpuTime, trust: perRequest("cpus", cpuGrain)},
	{key: "cpus", label: "The number of CPUs kept busy", ratio: 2, floor: 0.25, resource: cpuTime, restates: "cpu_per_request_ms"},
	{key: "bytes_per_request", label: "Allocation per request", ratio: 2, resource: allocated, trust: perRequest("allocated_bytes_per_second", heapGrain)},
	{key: "allocated_bytes_per_second", label: "Allocation", ratio: 2, floor: 32 << 20, resource: allocated, restates: "bytes_per_request"},
	{key: "gc_cpu_share", label: "The CPU's share in GC", ratio: 2, floor: gcFloor, trust: beyondPauses},
	{key: "in_use_bytes", label: "The heap in use", ratio: 2, floor: 64 << 20, resource: inUse},
	{key: "goroutines", label: "The number of goroutines", ratio: 2, floor: 200, resource: goroutines},
}

// wholeTailIsSlow looks past a p99, which in a short window is one or two
// requests, to the mean of the slowest, which are at least ten.
func wholeTailIsSlow(m *member, all []*member, _, _ float64) bool {
	return m.requests >= 5*fewestSamples && tailExceeds(m, all, func(m *member) float64 { return m.tail(0.2) }, tailFloor)
}

// tailExceeds reports whether m's tail is twice its peers', and at least floor more.
func tailExceeds(m *member, all []*member, tail func(*member) float64, floor float64) bool {
	excess := beyondPeers(m, all, tail)
	return excess >= floor && excess >= tail(m)/2
}

// tail returns the mean time of the slowest requests. Whatever needs a processor
// stretches at random on a busy host, so it counts for only the given part of itself.
func (m *member) tail(part float64) (sum float64) {
	for activity, ms := range m.slowest {
		switch activity {
		case "lock", "channel", "network", "timer":
			sum += ms
		default:
			sum += part * ms
		}
	}
	return sum
}

// beyondPauses discounts the pauses, since a busy host can stretch a single one to a tenth of a short window.
func beyondPauses(m *member, _ []*member, value, _ float64) bool {
	return value-m.pauseShare >= gcFloor
}

// beyondChance takes arrivals as random, so that a count varies by its root.
func beyondChance(m *member, _ []*member, value, usual float64) bool {
	return math.Abs(value-usual)*m.Seconds >= max(fewestSamples, deviations*math.Sqrt(max(value, usual)*m.Seconds))
}

// perRequest trusts a cost that is well above what a sampling profiler gives by chance, unless
// the instance spends little in all: then few requests are sharing its background work.
func perRequest(total string, grain float64) func(*member, []*member, float64, float64) bool {
	return func(m *member, all []*member, value, usual float64) bool {
		got, expected := value*m.requests/grain, usual*m.requests/grain
		spendsLittle := m.Figures["rate"] < median(figuresOf(all, "rate"))/2 && m.Figures[total] < 0.8*median(figuresOf(all, total))
		return got-expected >= max(fewestSamples, deviations*math.Sqrt(got)) && !spendsLittle
	}
}

func (found differences) inGauge(members []*member, g gauge) {
	measured := slices.DeleteFunc(slices.Clone(members), func(m *member) bool { _, ok := m.Figures[g.key]; return !ok })
	if len(measured) < report.FewestPeers {
		return
	}
	values := figuresOf(measured, g.key)
	usual := median(values)
	distances := make([]float64, len(values))
	for i, v := range values {
		distances[i] = math.Abs(v - usual)
	}
	const normalMAD = 0.6745 // the median absolute deviation of a normal distribution, in standard deviations
	least := max(g.floor, deviations*median(distances)/normalMAD)
	for i, m := range measured {
		value := values[i]
		apart := value >= g.ratio*usual || (g.alsoLow && value <= usual/g.ratio)
		restated := slices.ContainsFunc(found[m], func(d report.Difference) bool { return d.What == g.restates })
		if !apart || distances[i] <= least || restated || (g.trust != nil && !g.trust(m, measured, value, usual)) {
			continue
		}
		d := report.Difference{What: g.key, Value: new(value), Median: new(round(usual)), Summary: fmt.Sprintf("%s is %s, against a median of %s",
			g.label, report.FleetFigure(g.key, value), report.FleetFigure(g.key, usual))}
		if g.activities != nil {
			g.explainTime(&d, m, measured)
		} else if frame, part := accountant(m, measured, g.key, g.resource); frame != nil {
			d.Function, d.Summary = frame, d.Summary+"; one function accounts for "+units.Percent(part)+" of the difference"
		}
		found[m] = append(found[m], d)
	}
}

// accountant returns the function that has most of m's excess of a figure, if one has a third, and its part of it.
func accountant(m *member, all []*member, key string, r resource) (*report.Frame, float64) {
	excess := m.Figures[key] - median(figuresOf(all, key))
	var best *report.Frame
	most := excess / 3
	for _, function := range slices.Sorted(maps.Keys(m.shares[r])) {
		amount := func(m *member) float64 { return m.shares[r][function].part * m.Figures[key] }
		if own := beyondPeers(m, all, amount); excess > 0 && own > most {
			best, most = new(m.shares[r][function].frame), own
		}
	}
	return best, min(most/excess, 1)
}

// explainTime names the activity that the requests spend most longer in, and the function behind it.
func (g gauge) explainTime(d *report.Difference, m *member, all []*member) {
	key, label, most := "", "", 0.0
	for _, a := range report.Activities {
		if own := beyondPeers(m, all, func(m *member) float64 { return g.activities(m)[a.Key] }); own > most {
			key, label, most = a.Key, a.Label, own
		}
	}
	if key == "" {
		return
	}
	d.Summary += fmt.Sprintf("; those requests spend %s more %s", report.FleetFigure(g.key, most), label)
	if key == "running" {
		d.Function, _ = accountant(m, all, "cpu_per_request_ms", cpuTime)
	}
	for _, f := range m.findings {
		if f.problem && f.ofLatency() {
			d.Function = cmp.Or(d.Function, f.culprit)
		}
	}
}

func beyondPeers(m *member, all []*member, amount func(*member) float64) float64 {
	amounts := make([]float64, len(all))
	for i, peer := range all {
		amounts[i] = amount(peer)
	}
	return amount(m) - median(amounts)
}

func figuresOf(members []*member, key string) (values []float64) {
	for _, m := range members {
		if value, ok := m.Figures[key]; ok {
			values = append(values, value)
		}
	}
	return values
}

// median returns 0 for no values.
func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
