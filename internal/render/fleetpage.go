package render

import (
	"slices"

	"github.com/lagwhy/lagwhy/internal/base/terminal"
	"github.com/lagwhy/lagwhy/internal/judge/fleet"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
	"github.com/lagwhy/lagwhy/internal/report"
)

// A FleetPage is a fleet in words, for a browser. It refers to an instance by its index in Rows.
type FleetPage struct {
	Verdict  string                `json:"verdict,omitempty"` // without an outlier
	Outliers []OutlierCard         `json:"outliers,omitempty"`
	Columns  []FleetColumn         `json:"columns,omitempty"`
	Rows     []FleetRow            `json:"rows"`             // as report.Fleet.Instances
	Median   *FleetRow             `json:"median,omitempty"` // with enough peers
	Silences []report.Silence      `json:"silences,omitempty"`
	Mixed    []report.MixedSetting `json:"mixed,omitempty"`
	Tellers  map[string]int        `json:"tellers"` // by a finding's ID, the instance whose figures it gives
}

// An OutlierCard says how one instance differs.
type OutlierCard struct {
	Row         int              `json:"row"`
	Command     string           `json:"command"` // that opens its evidence
	Differences []DifferenceLine `json:"differences"`
}

// A DifferenceLine is a difference, with its figure and the median in words if it has them.
type DifferenceLine struct {
	report.Difference
	Own   string `json:"own,omitempty"`
	Usual string `json:"usual,omitempty"`
}

// A FleetColumn is a figure that at least one instance has.
type FleetColumn struct {
	Key   string `json:"key"`
	Title string `json:"title"`
}

// A FleetRow is an instance's figures, by their columns' keys.
type FleetRow struct {
	Name   string               `json:"name"`
	Target string               `json:"target,omitempty"`
	Cells  map[string]FleetCell `json:"cells"`
}

// A FleetCell is one figure.
type FleetCell struct {
	Value   float64 `json:"value"`
	Text    string  `json:"text"`
	Differs bool    `json:"differs,omitempty"`
}

// pageColumns are every figure by which an instance can differ, and the clients' p99.
var pageColumns = []FleetColumn{
	{"rate", "Requests"}, {"error_share", "Errors"}, {"p50_ms", "p50"}, {"p99_ms", "p99"}, {"load_p50_ms", "Client p50"}, {"load_p99_ms", "Client p99"},
	{"cpus", "CPUs"}, {"cpu_per_request_ms", "CPU/req"}, {"allocated_bytes_per_second", "Alloc"}, {"bytes_per_request", "Alloc/req"},
	{"gc_cpu_share", "GC"}, {"in_use_bytes", "Heap"}, {"goroutines", "Goroutines"},
}

// NewFleetPage words a fleet for a browser.
func NewFleetPage(f *report.Fleet) FleetPage {
	p := FleetPage{Silences: f.Silences(), Mixed: f.Mixed, Tellers: map[string]int{}}
	p.Columns = slices.DeleteFunc(slices.Clone(pageColumns), func(c FleetColumn) bool { _, measured := f.Median[c.Key]; return !measured })
	rowOf := map[string]int{}
	for i, in := range f.Instances {
		rowOf[in.Name] = i
		p.Rows = append(p.Rows, FleetRow{in.Name, in.Target, fleetCells(in.Figures)})
	}
	if len(f.Instances) >= policy.FewestPeers {
		p.Median = &FleetRow{Name: medianName(f), Cells: fleetCells(f.Median)}
	}
	for id, name := range f.Tellers {
		p.Tellers[id] = rowOf[name]
	}
	if len(f.Outliers) == 0 {
		p.Verdict = f.Verdict()
	}
	for _, o := range f.Outliers {
		card := OutlierCard{Row: rowOf[o.Name], Command: "lagwhy view " + terminal.ShellWord(o.Capture)}
		for _, d := range o.Differences {
			line := DifferenceLine{Difference: d}
			if d.Value != nil {
				line.Own, line.Usual = fleet.Format(d.What, *d.Value), fleet.Format(d.What, *d.Median)
				p.Rows[card.Row].Cells[d.What] = FleetCell{*d.Value, line.Own, true}
			}
			card.Differences = append(card.Differences, line)
		}
		p.Outliers = append(p.Outliers, card)
	}
	return p
}

func fleetCells(figures map[string]float64) map[string]FleetCell {
	cells := map[string]FleetCell{}
	for key, value := range figures {
		cells[key] = FleetCell{Value: value, Text: fleet.Format(key, value)}
	}
	return cells
}
