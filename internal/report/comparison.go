package report

import "github.com/lagwhy/lagwhy/internal/judge/compare"

// A Comparison is what changed between two sets of runs.
type Comparison struct {
	Schema   int               `json:"schema"`
	Before   Side              `json:"before"`
	After    Side              `json:"after"`
	Summary  string            `json:"summary"`
	Metrics  []compare.Metric  `json:"metrics"`
	Geomeans []compare.Geomean `json:"geomeans,omitempty"`
	Findings Fates             `json:"findings"`
	Moved    []compare.Moves   `json:"moved,omitempty"`
	// Interleaved says that the sides took turns, so that a drifting machine treated them alike.
	Interleaved bool          `json:"interleaved"`
	Trust       []string      `json:"trust"` // how far the verdicts can be trusted
	Warnings    []string      `json:"warnings"`
	Gate        *compare.Gate `json:"gate,omitempty"`

	// FewestRuns and MostRuns are those that a side has of any metric.
	FewestRuns int `json:"-"`
	MostRuns   int `json:"-"`
}

// A Side describes the runs of one version.
type Side struct {
	Name      string `json:"name"`
	Runs      int    `json:"runs"`
	GoVersion string `json:"go_version,omitempty"`
	Procs     int    `json:"gomaxprocs,omitempty"`
	Capture   string `json:"capture,omitempty"` // where its evidence was saved
}

// Fates sorts the findings of both sides by what became of them.
type Fates struct {
	Gone      []Fate `json:"gone"`
	New       []Fate `json:"new"`
	Remaining []Fate `json:"remaining"`
}

// A Fate is a finding as the after side reported it, or the before side if it is gone.
type Fate struct {
	Finding
	Before *Presence `json:"before,omitempty"`
	After  *Presence `json:"after,omitempty"`
}

// A Presence is how a finding stood on one side.
type Presence struct {
	Runs     int      `json:"runs"` // that reported it
	Severity Severity `json:"severity"`
	Cost     Cost     `json:"cost"`
}
