// Package units writes figures for people: two or three digits that matter, and a unit.
package units

import (
	"fmt"
	"math"
	"strconv"
	"time"
)

// Milliseconds converts a duration to the unit of the JSON output.
func Milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// Duration writes d as "40 µs", "4.2 ms", "127 ms" or "6.7 s".
func Duration(d time.Duration) string {
	switch size := d.Abs(); {
	case size == 0:
		return "0 ms"
	case size < time.Microsecond:
		return Number(float64(d)) + " ns"
	case size < 100*time.Microsecond:
		return Number(float64(d)/1e3) + " µs"
	case size < 999500*time.Microsecond:
		return Number(float64(d)/1e6) + " ms"
	case size < 3*time.Minute:
		return Number(d.Seconds()) + " s"
	case size < 3*time.Hour:
		return Number(d.Minutes()) + " min"
	default:
		return Number(d.Hours()) + " h"
	}
}

// Bytes writes n in the binary units that Go's own tools print: 1 MB is 1,048,576 bytes.
func Bytes(n float64) string {
	for _, unit := range []string{"B", "kB", "MB", "GB"} {
		if math.Abs(n) < 1000 {
			return Number(n) + " " + unit
		}
		n /= 1024
	}
	return Number(n) + " TB"
}

// Percent writes a share of 1 as "67%" or "0.4%".
func Percent(share float64) string {
	if share > 0 && share < 0.001 {
		return "<0.1%"
	}
	if math.Abs(share) < 0.0095 {
		return strconv.FormatFloat(math.Round(share*1000)/10, 'f', -1, 64) + "%"
	}
	return fmt.Sprintf("%.0f%%", share*100)
}

// Number writes x with two significant digits below 10, and whole above.
func Number(x float64) string {
	if math.Abs(x) >= 9.95 {
		return Count(int64(math.Round(x)))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 2, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Count writes n with commas between thousands.
func Count[T ~int | ~int32 | ~int64 | ~uint64](n T) string {
	digits := fmt.Sprintf("%d", n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Plural writes a count and its noun: "1 request", "5,000 requests".
func Plural[T ~int | ~int32 | ~int64 | ~uint64](n T, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Count(n) + " " + noun + "s"
}

// Millis writes milliseconds as Duration does.
func Millis(ms float64) string { return Duration(time.Duration(ms * float64(time.Millisecond))) }
