package watch

import (
	"cmp"
	"slices"
	"time"
)

// larger is the ratio from which a spike is of another size than those before it.
const larger = 1.5

// An alarm is the state of one trigger. An episode lasts from a capture until the figure
// has been under its limit for the cooldown. Within one, only a spike that is new is captured.
type alarm struct {
	Trigger
	last     value // the zero value until the figure has been seen
	over     bool  // at the last value
	lastOver time.Time
	firings  int

	saved    float64  // the highest peak captured in this episode; 0 between episodes
	handlers []string // of the requests captured in this episode
	peaks    []value  // of the last cooldown, captured or not
	rising   bool     // at the last value
	climbing bool     // it has risen ever since it was last captured, as one long stall does

	spike   Firing // the time over the limit that is under way, or was last
	covered bool   // a capture has some of that spike
	skipped Skipped
}

// Skipped counts the times over a limit for which no capture was saved.
type Skipped struct {
	Count int       `json:"count"`
	Peak  float64   `json:"peak"`
	Last  time.Time `json:"last"`

	told time.Time
}

// update takes a value of the alarm's figure. It reports whether that ends a spike which no capture has.
func (a *alarm) update(v value, cooldown time.Duration) (skipped bool) {
	wasOver, rising := a.over, v.amount >= a.last.amount
	if wasOver && a.rising && !rising {
		a.peaks = append(a.peaks, a.last)
	}
	a.peaks = slices.DeleteFunc(a.peaks, func(p value) bool { return v.at.Sub(p.at) > cooldown })
	if a.climbing = a.climbing && rising; a.climbing {
		a.saved = max(a.saved, v.amount)
	}
	if !wasOver && v.at.Sub(a.lastOver) > cooldown {
		a.saved, a.handlers = 0, nil
	}
	a.last, a.rising, a.over = v, rising, v.amount > a.Limit
	if !a.over {
		return wasOver && a.endSpike()
	}
	if a.lastOver = v.at; !wasOver {
		a.firings, a.spike, a.covered = a.firings+1, Firing{Trigger: a.text, Figure: a.Figure}, false
	}
	if v.amount > a.spike.Peak {
		a.spike.Peak, a.spike.Handler = v.amount, v.detail
	}
	return false
}

// endSpike reports whether the spike went without a capture, and counts it if so.
func (a *alarm) endSpike() bool {
	if a.covered {
		return false
	}
	a.covered = true
	a.skipped.Count, a.skipped.Peak, a.skipped.Last = a.skipped.Count+1, max(a.skipped.Peak, a.spike.Peak), a.lastOver
	return true
}

// due reports whether the last value calls for a capture. cooling says that one has just been made.
func (a *alarm) due(cooling bool) bool {
	if !a.over || a.climbing {
		return false
	}
	if a.saved == 0 {
		return !cooling
	}
	// A spike is set against the recent ones too: one huge stall must not hide all later ones.
	usual := a.saved
	if len(a.peaks) > 0 {
		usual = min(usual, slices.MaxFunc(a.peaks, byAmount).amount)
	}
	elsewhere := a.last.detail != "" && !slices.Contains(a.handlers, a.last.detail)
	return a.last.amount >= larger*usual || (elsewhere && !cooling)
}

// captured notes that the last value is part of an incident.
func (a *alarm) captured() {
	a.saved, a.covered, a.climbing = max(a.saved, a.last.amount), true, true
	if !slices.Contains(a.handlers, a.last.detail) {
		a.handlers = append(a.handlers, a.last.detail)
	}
}

func byAmount(a, b value) int { return cmp.Compare(a.amount, b.amount) }
