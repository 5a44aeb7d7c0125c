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

func TestChangesStayReadable(t *testing.T) {
	for change, want := range map[float64]string{
		0: "0%", 0.024: "+2.4%", 8: "+800%", 41: "×42", 999: "×1,000", 531229: "over ×1,000",
		-0.5: "-50%", -0.996: "-99.6%", -0.999998: "-99.9%", -1: "-100%",
	} {
		if got := Change(change); got != want {
			t.Errorf("%v is %q, want %q", change, got, want)
		}
	}
}
