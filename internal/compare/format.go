package compare

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/internal/units"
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

// figure writes a value in its unit.
func figure(value float64, unit string) string {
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
		if value >= 0.01 && value < 0.995 {
			return fmt.Sprintf("%.1f%%", 100*value)
		}
		return units.Percent(value)
	}
	return units.Precise(value, "")
}

// signedPercent writes a change as "+93%" or "-2.4%".
func signedPercent(change float64) string {
	digits := 1
	if math.Abs(change) >= 0.0995 && !(change < -0.99 && change > -1) {
		digits = 0
	}
	text := strings.TrimSuffix(strconv.FormatFloat(100*math.Abs(change), 'f', digits, 64), ".0")
	switch {
	case text == "0":
		return "0%"
	case change < 0:
		return "-" + text + "%"
	}
	return "+" + text + "%"
}

func (m *Metric) changeText() string {
	switch {
	case m.Change == nil:
		return "from 0"
	case *m.Change >= 9:
		return "×" + units.Number(*m.Change+1)
	}
	return signedPercent(*m.Change)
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

func margin(centre float64, interval *Interval) string {
	if interval == nil || interval.Low == interval.High {
		return ""
	}
	return units.Margin(centre, interval.Low, interval.High)
}

func (m *Metric) pText() string {
	switch {
	case m.P == nil || m.context || m.constant():
		return ""
	case *m.P < 0.0005:
		return "p<0.001"
	}
	return fmt.Sprintf("p=%.3f", *m.P)
}
