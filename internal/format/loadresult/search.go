package loadresult

import "time"

// A Search is the course of a ramp towards the highest rate that meets an SLO.
type Search struct {
	SLO   string    `json:"slo"`
	Rate  float64   `json:"rate"` // the highest that met it, or 0
	Limit SearchEnd `json:"limit"`
	Steps []Step    `json:"steps"`
}

// A SearchEnd says what kept a search from going higher.
type SearchEnd string

// The ends of a search. After any but the first, the service may take more.
const (
	EndService     SearchEnd = "service"
	EndGenerator   SearchEnd = "generator"
	EndMaxRate     SearchEnd = "max-rate"
	EndInterrupted SearchEnd = "interrupted"
)

// A Step is one rate that a search tried.
type Step struct {
	Rate    float64       `json:"rate"`
	P50     time.Duration `json:"p50_ns"`
	P99     time.Duration `json:"p99_ns"`
	Missed  string        `json:"missed,omitempty"`  // the figure that missed the SLO
	Limited bool          `json:"limited,omitempty"` // the generator shaped the step's figures
}
