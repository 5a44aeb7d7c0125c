package units

import (
	"testing"
	"time"
)

func TestFigures(t *testing.T) {
	for _, c := range [][2]string{
		{Duration(0), "0 ms"},
		{Duration(297), "297 ns"},
		{Duration(40 * time.Microsecond), "40 µs"},
		{Duration(4240 * time.Microsecond), "4.2 ms"},
		{Duration(999_900 * time.Microsecond), "1 s"},
		{Duration(-127 * time.Millisecond), "-127 ms"},
		{Duration(5 * time.Hour), "5 h"},
		{Bytes(999), "999 B"},
		{Bytes(140 << 20), "140 MB"},
		{Bytes(1023 << 20), "1 GB"},
		{Percent(0.67), "67%"},
		{Percent(0.004), "0.4%"},
		{Percent(0.00001), "<0.1%"},
		{Number(9.96), "10"},
		{Count(-123456), "-123,456"},
		{Plural(1, "request"), "1 request"},
		{Plural(5000, "request"), "5,000 requests"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
