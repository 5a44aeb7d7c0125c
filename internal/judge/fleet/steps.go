package fleet

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// steps are the leaves of an instance's call trees, as the mean of some requests.
type steps map[stepName]step

// A stepName leaves out the line, so that it is the same step in two builds.
type stepName struct {
	kind     route.Kind
	function string
}

type step struct {
	frame     stack.Frame
	ms, count float64 // in each request
}

func stepsOf(set *route.Set, requests critpath.Sample) steps {
	all, count, total := steps{}, requests.Count(), 0.0
	byLine := map[*route.Step]float64{}
	heaviest := map[stepName]float64{}
	for _, r := range requests {
		for _, part := range set.Steps.Parts(r) {
			name, ms := stepName{part.Step.Kind, part.Step.Frame().Function}, part.Time/float64(time.Millisecond)*r.Weight/count
			s := all[name]
			if byLine[part.Step] += ms; byLine[part.Step] > heaviest[name] {
				s.frame, heaviest[name] = part.Step.Frame(), byLine[part.Step]
			}
			s.ms, s.count, total = s.ms+ms, s.count+part.Count*r.Weight/count, total+ms
			all[name] = s
		}
	}
	maps.DeleteFunc(all, func(name stepName, s step) bool { return name.function == "" || s.ms < policy.KeptShare*total })
	return all
}

// differingStep returns the step that m's requests spend most longer in than its peers' do, if that accounts for excess.
func differingStep(m *Member, all []*Member, of func(*Member) steps, excess float64) (best stepName, ok bool) {
	most := policy.Accounts * excess
	for _, name := range slices.SortedFunc(maps.Keys(of(m)), func(a, b stepName) int {
		return cmp.Or(cmp.Compare(a.function, b.function), cmp.Compare(a.kind, b.kind))
	}) {
		if own := beyondPeers(m, all, func(m *Member) float64 { return of(m)[name].ms }); own > most {
			best, most, ok = name, own, true
		}
	}
	return best, ok
}

// waitsForOthers reports whether the step is a victim, of whoever holds what it waits for.
func (name stepName) waitsForOthers() bool {
	return name.kind == route.Lock || name.kind == route.Pool || name.kind == route.Queue
}
