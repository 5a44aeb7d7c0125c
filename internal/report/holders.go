package report

import (
	"slices"
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// A Holder is a path from a variable, or a goroutine's frame, to the container that keeps some memory.
type Holder struct {
	Path    string `json:"path"`
	Name    string `json:"name"` // the path, short enough for a table
	Type    string `json:"type,omitempty"`
	Bytes   int64  `json:"bytes"`
	Objects int64  `json:"objects"`
	Entries int64  `json:"entries,omitempty"`
	// Growth is since the first inspection, if there were two.
	Growth *int64 `json:"growth_bytes,omitempty"`
	// Spare and Pinned are parts of Bytes: capacity beyond slices' lengths, and the rest of blocks that small strings or slices point into.
	Spare       int64        `json:"spare_bytes,omitempty"`
	Pinned      int64        `json:"pinned_bytes,omitempty"`
	InRequest   bool         `json:"in_request,omitempty"` // a variable of requests that have not finished
	Declared    *Frame       `json:"declared,omitempty"`
	AllocatedIn []HolderSite `json:"allocated_in,omitempty"`
}

// A HolderSite is a line that allocated some of a holder's memory. Its bytes are estimated from the runtime's samples.
type HolderSite struct {
	Frame
	Bytes int64 `json:"bytes"`
}

// Held sets the holders' sum beside the runtime's own figure.
type Held struct {
	Reachable int64 `json:"reachable_bytes"` // the holders and Other together
	Other     int64 `json:"other_bytes"`     // under paths too small to list
	// Live is what the runtime's last collection marked, and Remainder is that less Reachable. Both are absent before the first collection.
	Live      int64   `json:"live_bytes,omitempty"`
	Remainder int64   `json:"remainder_bytes,omitempty"`
	Growth    *int64  `json:"growth_bytes,omitempty"`
	Seconds   float64 `json:"seconds,omitempty"`  // between the inspections
	Pause     float64 `json:"pause_ms,omitempty"` // for which the last one stopped the process
}

// Largest returns so many holders, and then one without a path that stands for all else.
func (m *Memory) Largest(most int) []Holder {
	largest, rest := slices.Clone(m.Holders[:min(len(m.Holders), most)]), Holder{Name: "all else", Bytes: m.Held.Reachable}
	if m.Held.Growth != nil {
		rest.Growth = new(*m.Held.Growth)
	}
	for _, h := range largest {
		if rest.Bytes -= h.Bytes; rest.Growth != nil && h.Growth != nil {
			*rest.Growth -= *h.Growth
		}
	}
	return append(largest, rest)
}

// GrowthText returns the growth with its sign, or "" if it is not known.
func (h *Holder) GrowthText() string {
	if h.Growth == nil {
		return ""
	}
	return when(*h.Growth > 0, "+") + units.Bytes(float64(*h.Growth))
}

// Sentence says how the holders add up.
func (h *Held) Sentence() string {
	parts := []string{units.Bytes(float64(h.Reachable)) + " is reachable."}
	switch live := "The last collection found " + units.Bytes(float64(h.Live)) + " live: "; {
	case h.Live == 0:
		parts = append(parts, "The runtime has no figure to set beside it.")
	case h.Remainder >= 0:
		parts = append(parts, live+units.Bytes(float64(h.Remainder))+" more.")
	default:
		parts = append(parts, live+units.Bytes(float64(-h.Remainder))+" less.")
	}
	return strings.Join(parts, " ")
}
