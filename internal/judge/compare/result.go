// Package compare says what changed between two sets of runs, and whether it is more than noise.
package compare

// A Result is a whole comparison. The report holds its metrics, moves and gate
// as they are, so their JSON names are a contract: add to them, and never rename or remove one.
type Result struct {
	Summary  string
	Metrics  []Metric
	Geomeans []Geomean
	Fates    []Fate
	Moved    []Moves
	// Interleaved says that the sides took turns, so that a drifting machine treated them alike.
	Interleaved bool
	Trust       []string // how far the verdicts can be trusted
	Warnings    []string

	before, after Side
	failed        []string // benchmarks and packages, on the after side
}

// A Verdict is what the runs show of one metric.
type Verdict string

// The verdicts.
const (
	Better  Verdict = "better"
	Worse   Verdict = "worse"
	Same    Verdict = "same" // no difference beyond the noise
	Unknown Verdict = "unknown"
)

// A Doubt is the reason for an unknown verdict.
type Doubt string

// The doubts.
const (
	TooFewRuns  Doubt = "too few runs"
	MayBeChance Doubt = "may be chance" // significant alone, and not among so many metrics
	MayBeDrift  Doubt = "may be drift"
	NoDirection Doubt = "neither way is better"
)

// A Direction says which way a metric improves. It is empty if neither does.
type Direction string

// The directions.
const (
	Lower  Direction = "lower"
	Higher Direction = "higher"
)

// A Metric is one figure on both sides. Before and After are medians of the runs.
type Metric struct {
	Name      string    `json:"name"`
	Label     string    `json:"label"`
	Group     string    `json:"group"` // the table that it belongs in
	Package   string    `json:"package,omitempty"`
	Benchmark string    `json:"benchmark,omitempty"`
	Unit      string    `json:"unit"`
	Better    Direction `json:"better,omitempty"`
	Before    float64   `json:"before"`
	After     float64   `json:"after"`
	Change    *float64  `json:"change,omitempty"` // After/Before − 1; absent for a rise from zero
	Verdict   Verdict   `json:"verdict"`
	Doubt     Doubt     `json:"doubt,omitempty"`

	P              *float64  `json:"p,omitempty"` // of the Mann-Whitney U test on this metric alone
	BeforeInterval *Interval `json:"before_interval,omitempty"`
	AfterInterval  *Interval `json:"after_interval,omitempty"`
	BeforeRuns     []float64 `json:"before_runs"` // in the order in which they ran
	AfterRuns      []float64 `json:"after_runs"`
	Gated          bool      `json:"gated"` // --fail-on regression looks at it

	Exact   bool `json:"-"` // free of noise
	Context bool `json:"-"` // shown to explain the others, and not tested
	follows int  // 1 + the index of the metric that this one restates, as MB/s restates ns/op
}

// An Interval holds a median with 95% confidence.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// A Geomean sums up the benchmarks that report one unit.
type Geomean struct {
	Group  string  `json:"group"`
	Unit   string  `json:"unit"`
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	Change float64 `json:"change"`
}

// Moves are the functions whose cost of one kind changed most.
type Moves struct {
	Cost      string  `json:"cost"` // cpu, allocated, held, in_use, blocked, contended, goroutines
	Package   string  `json:"package,omitempty"`
	Benchmark string  `json:"benchmark,omitempty"`
	Unit      string  `json:"unit"`
	Per       string  `json:"per,omitempty"` // request, op or second; absent for totals
	Before    float64 `json:"before"`
	After     float64 `json:"after"`
	Functions []Move  `json:"functions"`

	Title string `json:"-"` // of the cost
	Minor bool   `json:"-"` // only the JSON has it
}

// A Move is one function's cost, with that of the standard library under it.
type Move struct {
	Function string     `json:"function"`
	File     string     `json:"file,omitempty"`
	Before   float64    `json:"before"`
	After    float64    `json:"after"`
	Lines    []LineMove `json:"lines,omitempty"`
}

// A LineMove is the part of a function's cost that goes to one callee. Edits
// shift line numbers, so the callee is what makes it the same line on both sides.
type LineMove struct {
	Calls      string  `json:"calls,omitempty"` // absent for the function's own work
	BeforeFile string  `json:"before_file,omitempty"`
	BeforeLine int     `json:"before_line,omitempty"`
	AfterFile  string  `json:"after_file,omitempty"`
	AfterLine  int     `json:"after_line,omitempty"`
	Before     float64 `json:"before"`
	After      float64 `json:"after"`
}
