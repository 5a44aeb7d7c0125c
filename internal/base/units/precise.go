package units

import (
	"math"
	"strconv"
	"strings"
)

// Precise writes x with at least three significant digits, for figures that
// stand side by side. A base of "ns" or "B" scales it as a time or a size.
func Precise(x float64, base string) string {
	names, step := []string{""}, 1000.0
	switch base {
	case "ns":
		names = []string{" ns", " µs", " ms", " s"}
	case "B":
		names, step = []string{" B", " kB", " MB", " GB", " TB"}, 1024
	}
	for len(names) > 1 && math.Abs(x) >= 999.5 {
		x, names = x/step, names[1:]
	}
	switch size := math.Abs(x); {
	case size >= 1e15 || (size < 1e-4 && size > 0):
		return strconv.FormatFloat(x, 'g', 3, 64) + names[0]
	case size >= 99.95 || x == math.Trunc(x):
		return Count(int64(math.Round(x))) + names[0]
	default:
		return strconv.FormatFloat(x, 'f', 2-int(math.Floor(math.Log10(size*1.0005))), 64) + names[0]
	}
}

// Margin writes an interval as benchstat does: its wider half as a share of
// its centre, "±3%". It is "" for a centre of zero.
func Margin(centre, low, high float64) string {
	if centre == 0 {
		return ""
	}
	percent := 100 * max(high-centre, centre-low) / math.Abs(centre)
	if percent > 999 {
		return "±>999%"
	}
	return "±" + strconv.FormatFloat(percent, 'f', 0, 64) + "%"
}

// SignedPercent writes a change as "+93%" or "-2.4%".
func SignedPercent(change float64) string {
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

// Change writes a small change as a percentage, and a large rise as a multiple.
func Change(change float64) string {
	switch {
	case change > 999: // more digits would only measure how close to nothing it began
		return "over ×1,000"
	case change >= 9:
		return "×" + Number(change+1)
	}
	return SignedPercent(change)
}

// PrecisePercent is Percent with a decimal, for shares that are set side by side.
func PrecisePercent(share float64) string {
	if share >= 0.01 && share < 0.995 {
		return strconv.FormatFloat(100*share, 'f', 1, 64) + "%"
	}
	return Percent(share)
}
