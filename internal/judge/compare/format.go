package compare

import (
	"fmt"
	"math"
	"strconv"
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
	case text == "100" && change < 0 && change > -1:
		return "-99.9%" // something is left
	case change < 0:
		return "-" + text + "%"
	}
	return "+" + text + "%"
}

// changeText writes a small change as a percentage, and a large rise as a multiple.
func changeText(change float64) string {
	switch {
	case change > 999: // more digits would only measure how close to nothing it began
		return "over ×1,000"
	case change >= 9:
		return "×" + units.Number(change+1)
	}
	return signedPercent(change)
}

func (m *Metric) changeText() string {
	if m.Change == nil {
		return "from 0"
	}
	return changeText(*m.Change)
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
