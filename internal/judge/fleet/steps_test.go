package fleet

import (
	"strings"
	"testing"

	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

func TestASlowInstanceGetsTheStepThatDiffers(t *testing.T) {
	// Every instance has the same large call, and a problem in it.
	healthy := func() *Member {
		m := &Member{Requests: 500, Figures: map[string]float64{}, Typical: map[string]float64{}, typicalSteps: steps{}}
		m.spend(route.Call, "network", "main.price", 50, 1)
		m.Findings = []Sighting{{ID: "everyone's", Problem: true, Cost: policy.Cost{Of: policy.Latency, Share: 0.4}}}
		return m
	}
	holder := Sighting{ID: "holder", Problem: true, Cost: policy.Cost{Of: policy.Latency, Share: 0.6}}
	for name, test := range map[string]struct {
		change                func(*Member)
		function, cause, says string
	}{
		"another call": {func(m *Member) { m.spend(route.Call, "network", "main.stock", 80, 1) }, "main.stock", "", "80 ms more waiting on a call"},
		"more calls":   {func(m *Member) { m.spend(route.Call, "network", "main.price", 200, 4) }, "main.price", "", "each makes 5 times"},
		"a lock": {func(m *Member) {
			m.spend(route.Lock, "lock", "main.take", 80, 1)
			m.Findings = append(m.Findings, holder)
		}, "main.take", "holder", "waiting on a lock"},
		"a little everywhere": {func(m *Member) {
			for _, function := range []string{"main.a", "main.b", "main.c", "main.d"} {
				m.spend(route.Call, "network", function, 20, 1)
			}
		}, "", "", "80 ms more waiting on a call"},
	} {
		members := []*Member{healthy(), healthy(), healthy()}
		test.change(members[1])
		outliers := Compare(members).Outliers
		if len(outliers) != 1 || outliers[0].Member != 1 {
			t.Fatalf("%s: %+v", name, outliers)
		}
		if d := outliers[0].Differences[len(outliers[0].Differences)-1]; d.Function.Function != test.function || d.Cause != test.cause || !strings.Contains(d.Summary, test.says) {
			t.Errorf("%s: %+v", name, d)
		}
	}
}

func (m *Member) spend(kind route.Kind, activity, function string, ms, count float64) {
	was := m.typicalSteps[stepName{kind, function}]
	m.typicalSteps[stepName{kind, function}] = step{stack.Frame{Function: function}, was.ms + ms, was.count + count}
	m.Typical[activity] += ms
	m.Figures["p50_ms"] += ms
}
