package compare

import "testing"

func TestChangesStayReadable(t *testing.T) {
	for change, want := range map[float64]string{
		0: "0%", 0.024: "+2.4%", 8: "+800%", 41: "×42", 999: "×1,000", 531229: "over ×1,000",
		-0.5: "-50%", -0.996: "-99.6%", -0.999998: "-99.9%", -1: "-100%",
	} {
		if got := changeText(change); got != want {
			t.Errorf("%v is %q, want %q", change, got, want)
		}
	}
}
