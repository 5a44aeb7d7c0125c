package fleet

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"strings"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A gauge is a figure by which an instance can stand out.
type gauge struct {
	key, label string
	gap        policy.Gap
	alsoLow    bool
	restates   string // a gauge that says it better
	// trust rejects a difference that rests on too little; it may be nil.
	trust func(m *Member, all []*Member, value, usual float64) bool

	resource resource                                  // whose functions account for it, or
	requests func(*Member) (map[string]float64, steps) // the requests' time that does
}

// What one sample stands for, in milliseconds and in bytes.
const cpuGrain, heapGrain = 10, 512 << 10

// What the users feel comes before what it costs.
var gauges = []gauge{
	{key: "error_share", label: "The share of requests that fail", gap: policy.ErrorGap},
	{key: "p50_ms", label: "p50", gap: policy.TypicalGap, requests: func(m *Member) (map[string]float64, steps) { return m.Typical, m.typicalSteps },
		trust: func(m *Member, _ []*Member, _, _ float64) bool { return m.Requests >= policy.FewestForMedian }},
	{key: "p99_ms", label: "p99", gap: policy.TailGap, requests: func(m *Member) (map[string]float64, steps) { return m.Slowest, m.slowestSteps }, trust: wholeTailIsSlow},
	{key: "load_p50_ms", label: "The clients' p50", gap: policy.ClientGap, restates: "p50_ms",
		trust: func(m *Member, _ []*Member, _, _ float64) bool { return !m.LoadLagged }},
	{key: "rate", label: "The rate of requests", gap: policy.CountedGap, alsoLow: true,
		trust: func(m *Member, _ []*Member, value, usual float64) bool {
			return policy.BeyondChance(value*m.Seconds, usual*m.Seconds)
		}},
	{key: "cpu_per_request_ms", label: "CPU per request", gap: policy.CountedGap, resource: cpuTime, trust: perRequest("cpus", cpuGrain)},
	{key: "cpus", label: "The number of CPUs kept busy", gap: policy.CoreGap, resource: cpuTime, restates: "cpu_per_request_ms"},
	{key: "bytes_per_request", label: "Allocation per request", gap: policy.CountedGap, resource: allocated, trust: perRequest("allocated_bytes_per_second", heapGrain)},
	{key: "allocated_bytes_per_second", label: "Allocation", gap: policy.AllocationGap, resource: allocated, restates: "bytes_per_request"},
	{key: "gc_cpu_share", label: "The CPU's share in GC", gap: policy.CollectorGap, trust: beyondPauses},
	{key: "in_use_bytes", label: "The heap in use", gap: policy.HeapGap, resource: inUse},
	{key: "goroutines", label: "The number of goroutines", gap: policy.GoroutineGap, resource: goroutines},
}

// wholeTailIsSlow looks past a p99, which in a short window is one or two
// requests, to the mean of the slowest, which are at least ten.
func wholeTailIsSlow(m *Member, all []*Member, _, _ float64) bool {
	return m.Requests >= policy.FewestForTail && tailExceeds(m, all, func(m *Member) float64 { return m.tail(policy.ProcessorWeight) }, policy.TailGap.Floor)
}

// tailExceeds reports whether m's tail is twice its peers', and at least floor more.
func tailExceeds(m *Member, all []*Member, tail func(*Member) float64, floor float64) bool {
	excess := beyondPeers(m, all, tail)
	return excess >= floor && policy.Doubled(tail(m), tail(m)-excess)
}

// tail returns the mean time of the slowest requests. Whatever needs a processor
// stretches at random on a busy host, so it counts for only the given part of itself.
func (m *Member) tail(part float64) (sum float64) {
	for activity, ms := range m.Slowest {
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
func beyondPauses(m *Member, _ []*Member, value, _ float64) bool {
	return value-m.PauseShare >= policy.CollectorGap.Floor
}

// perRequest trusts a cost that is well above what a sampling profiler gives by chance, unless
// the instance spends little in all: then few requests are sharing its background work.
func perRequest(total string, grain float64) func(*Member, []*Member, float64, float64) bool {
	return func(m *Member, all []*Member, value, usual float64) bool {
		got, expected := value*m.Requests/grain, usual*m.Requests/grain
		spendsLittle := policy.Doubled(median(figuresOf(all, "rate")), m.Figures["rate"]) && policy.SpendsLittle(m.Figures[total], median(figuresOf(all, total)))
		return policy.BeyondChance(got, expected) && !spendsLittle
	}
}

func (found differences) inGauge(members []*Member, g gauge) {
	measured := slices.DeleteFunc(slices.Clone(members), func(m *Member) bool { _, ok := m.Figures[g.key]; return !ok })
	if len(measured) < policy.FewestPeers {
		return
	}
	values := figuresOf(measured, g.key)
	usual := median(values)
	distances := make([]float64, len(values))
	for i, v := range values {
		distances[i] = math.Abs(v - usual)
	}
	spread := median(distances)
	for i, m := range measured {
		value := values[i]
		restated := slices.ContainsFunc(found[m], func(d Difference) bool { return d.What == g.restates })
		if !g.gap.Apart(value, usual, spread) || (value < usual && !g.alsoLow) || restated || (g.trust != nil && !g.trust(m, measured, value, usual)) {
			continue
		}
		d := Difference{What: g.key, Value: new(value), Median: new(round(usual)), Summary: fmt.Sprintf("%s is %s, against a median of %s",
			g.label, Format(g.key, value), Format(g.key, usual))}
		if g.requests != nil {
			g.explainTime(&d, m, measured)
		} else if frame, part := accountant(m, measured, g.key, g.resource); frame.Function != "" {
			d.Function, d.Summary = frame, d.Summary+"; one function accounts for "+units.Percent(part)+" of the difference"
		}
		found[m] = append(found[m], d)
	}
}

// accountant returns the function that has most of m's excess of a figure, if one accounts for it, and its part of it.
func accountant(m *Member, all []*Member, key string, r resource) (stack.Frame, float64) {
	excess := m.Figures[key] - median(figuresOf(all, key))
	var best stack.Frame
	most := policy.Accounts * excess
	for _, function := range slices.Sorted(maps.Keys(m.shares[r])) {
		amount := func(m *Member) float64 { return m.shares[r][function].part * m.Figures[key] }
		if own := beyondPeers(m, all, amount); excess > 0 && own > most {
			best, most = m.shares[r][function].frame, own
		}
	}
	return best, min(most/excess, 1)
}

// explainTime names the activity that the requests spend most longer in, and the function behind it: the step of their
// call trees that differs, or, where that only waits for others, the culprit of a problem that the peers do not have.
func (g gauge) explainTime(d *Difference, m *Member, all []*Member) {
	activity, most := critpath.Running, 0.0
	for a := range critpath.Activities {
		if own := beyondPeers(m, all, func(m *Member) float64 { times, _ := g.requests(m); return times[a.String()] }); own > most {
			activity, most = a, own
		}
	}
	if most == 0 {
		return
	}
	d.Summary += fmt.Sprintf("; those requests spend %s more %s", units.Millis(most), activity.Label())
	if activity == critpath.Running {
		if d.Function, _ = accountant(m, all, "cpu_per_request_ms", cpuTime); d.Function.Function != "" {
			return
		}
	}
	stepsOf := func(m *Member) steps { _, steps := g.requests(m); return steps }
	name, found := differingStep(m, all, stepsOf, most)
	own := stepsOf(m)[name]
	d.Function = own.frame
	usual := own.count - beyondPeers(m, all, func(m *Member) float64 { return stepsOf(m)[name].count })
	if name.kind == route.Call && policy.Doubled(own.count, max(usual, 1)) {
		d.Summary += ", which each makes " + units.Number(math.Round(own.count)) + " times"
	}
	if found && !name.waitsForOthers() {
		return
	}
	if i := slices.IndexFunc(m.Findings, func(f Sighting) bool { return f.Problem && f.ofLatency() && !policy.Most(hurtBy(f.ID, all), len(all)) }); i >= 0 {
		d.Cause = m.Findings[i].ID
	}
}

// hurtBy counts the instances on which a finding is a problem.
func hurtBy(id string, all []*Member) (n int) {
	for _, m := range all {
		if slices.ContainsFunc(m.Findings, func(f Sighting) bool { return f.ID == id && f.Problem }) {
			n++
		}
	}
	return n
}

func beyondPeers(m *Member, all []*Member, amount func(*Member) float64) float64 {
	amounts := make([]float64, len(all))
	for i, peer := range all {
		amounts[i] = amount(peer)
	}
	return amount(m) - median(amounts)
}

func figuresOf(members []*Member, key string) (values []float64) {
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

func round(x float64) float64 { return math.Round(x*1e4) / 1e4 }

// Format writes one of an instance's figures in the unit that its name gives.
func Format(name string, value float64) string {
	switch {
	case strings.HasSuffix(name, "_ms"):
		return units.Millis(value)
	case strings.HasSuffix(name, "_share"):
		return units.Percent(value)
	case strings.HasSuffix(name, "bytes_per_second"):
		return units.Bytes(value) + "/s"
	case name == "in_use_bytes" && value == 0:
		return "< 2 MB" // a larger heap would have had a sample, 49 times in 50
	case strings.Contains(name, "bytes"):
		return units.Bytes(value)
	case name == "cpus":
		return fmt.Sprintf("%.2f", value)
	case name == "rate":
		return units.Number(value) + "/s"
	}
	return units.Number(value)
}
