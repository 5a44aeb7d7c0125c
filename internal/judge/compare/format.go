package compare

import (
	"strings"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// The units of metrics and moves, besides those that benchmarks print.
const (
	milliseconds = "ms"
	byteCount    = "bytes"
	share        = "share"
	count        = "count"
	perSecond    = "1/s"
	bytesASecond = "bytes/s"
)

// Format writes a value in its unit.
func Format(value float64, unit string) string {
	switch unit {
	case milliseconds:
		return units.Precise(value*1e6, "ns")
	case "ns/op":
		return units.Precise(value, "ns")
	case byteCount, "B/op":
		return units.Precise(value, "B")
	case bytesASecond:
		return units.Precise(value, "B") + "/s"
	case "MB/s":
		return units.Precise(value, "") + " MB/s"
	case share:
		return units.PrecisePercent(value)
	}
	return units.Precise(value, "")
}

// ChangeText writes the change.
func (m *Metric) ChangeText() string {
	if m.Change == nil {
		return "from 0"
	}
	return units.Change(*m.Change)
}

// title names the metric outside its table.
func (m *Metric) title() string {
	if m.Benchmark != "" {
		return m.Name
	}
	if strings.HasPrefix(m.Label, " ") || m.Name == "rate" { // its label means little away from the row above
		return m.Name
	}
	return m.Label
}
