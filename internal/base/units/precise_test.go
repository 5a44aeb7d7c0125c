package units

import "testing"

func TestPrecise(t *testing.T) {
	for _, c := range []struct {
		x          float64
		base, want string
	}{
		{7516, "ns", "7.52 µs"}, {27.5, "ns", "27.5 ns"}, {0.3124, "ns", "0.312 ns"}, {999.7, "ns", "1.00 µs"},
		{5311e6, "ns", "5.31 s"}, {2e12, "ns", "2,000 s"}, {48, "B", "48 B"}, {1536, "B", "1.50 kB"},
		{3.92, "", "3.92"}, {1882.4, "", "1,882"}, {3, "", "3"}, {-9.999, "", "-10.0"}, {1e300, "", "1e+300"},
	} {
		if got := Precise(c.x, c.base); got != c.want {
			t.Errorf("Precise(%v, %q) = %q, want %q", c.x, c.base, got, c.want)
		}
	}
}
