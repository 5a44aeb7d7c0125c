package comparison_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/base/testenv"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/compare"
)

func TestAgreesWithBenchstat(t *testing.T) {
	benchstat := testenv.Build(t, testenv.Root(), "golang.org/x/perf/cmd/benchstat")
	t.Run("crc32", func(t *testing.T) {
		agree(t, benchstat, testenv.Shared(t, "corpus/public/bench-crc-old.txt"), testenv.Shared(t, "corpus/public/bench-crc-new.txt"), 72)
	})
	t.Run("ties and unequal runs", func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		side := func(runs int, slower float64) string {
			var text strings.Builder
			for b := range 10 {
				for range runs {
					fmt.Fprintf(&text, "BenchmarkB%d-4 100 %.0f ns/op %d allocs/op\n", b, 50+slower*float64(b)+5*r.NormFloat64(), 3+r.IntN(2))
				}
			}
			return file(t, text.String())
		}
		agree(t, benchstat, side(7, 0), side(12, 2), 20)
	})
}

// agree holds every median, interval, p-value and geometric mean against benchstat's own output.
func agree(t *testing.T, benchstat, before, after string, want int) {
	t.Helper()
	output, err := exec.Command(benchstat, "-format=csv", "-ignore=note", before, after).Output()
	if err != nil {
		t.Fatal(err)
	}
	reader := csv.NewReader(bytes.NewReader(output))
	reader.FieldsPerRecord = -1
	records, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	result := files(t, before, after)
	unit, scale, checked := "", 1.0, 0
	near := func(ours float64, theirs string) bool {
		value, _ := strconv.ParseFloat(theirs, 64)
		return math.Abs(ours*scale/value-1) < 1e-9
	}
	margin := func(centre float64, i *compare.Interval) string {
		return strings.TrimPrefix(units.Margin(centre, i.Low, i.High), "±")
	}
	verdicts := map[string]int{}
	for _, row := range records {
		switch {
		case len(row) < 7:
		case row[2] == "CI":
			if unit, scale = row[1], 1; unit == "sec/op" {
				unit, scale = "ns/op", 1e-9
			} else if unit == "B/s" {
				unit, scale = "MB/s", 1e6
			}
		case row[0] == "geomean":
			found := false
			for _, mean := range result.Geomeans {
				found = found || (mean.Unit == unit && near(mean.Before, row[1]) && near(mean.After, row[3]))
			}
			if !found {
				t.Errorf("benchstat has %q, and we have %+v", row, result.Geomeans)
			}
		case row[0] != "":
			m := metric(t, result, "Benchmark"+row[0]+" "+unit)
			checked++
			if !near(m.Before, row[1]) || !near(m.After, row[3]) || margin(m.Before, m.BeforeInterval) != row[2] ||
				margin(m.After, m.AfterInterval) != row[4] || !strings.HasPrefix(row[6], fmt.Sprintf("p=%.3f ", *m.P)) {
				t.Errorf("benchstat has %q, and we have %v %v, %v %v, p=%v", row, m.Before, m.BeforeInterval, m.After, m.AfterInterval, *m.P)
			}
			// The verdicts are stricter than benchstat's, and never bolder.
			if (row[5] == "~") != (m.Verdict == compare.Same) {
				t.Errorf("benchstat has %q, and our verdict is %s", row, m.Verdict)
			}
			if math.Abs(*m.Change) > 0.5 && m.Verdict == compare.Unknown {
				t.Errorf("%s changed by %.0f%%, and is in doubt: %s", m.Name, *m.Change*100, m.Doubt)
			}
			verdicts[string(m.Verdict)+" "+string(m.Doubt)]++
		}
	}
	if t.Log(verdicts); checked != want || len(result.Metrics) != want {
		t.Errorf("checked %d of %d metrics, want %d", checked, len(result.Metrics), want)
	}
}
