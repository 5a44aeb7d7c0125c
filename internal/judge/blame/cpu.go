package blame

import (
	"cmp"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// CollectorWork is CPU time that all garbage shares, whoever happened to be made to do it.
const CollectorWork = known.GCWorker | known.GCAssist | known.GCPhase | known.GCSweep | known.WriteBarrier

// A cpuLedger says whose each CPU sample is.
type cpuLedger struct {
	short bool // the CPU has run out
	// claims are tried in order, from the most particular kind of work to any computing under a function.
	claims []claim
	split  []portion // of the whole profile; nil without enough samples
}

type claim struct {
	account *Account
	owns    func(stack.Stack) bool
}

// transfer gives one account's samples to another.
func (c *cpuLedger) transfer(from, to *Account) {
	for i := range c.claims {
		if c.claims[i].account == from {
			c.claims[i].account = to
		}
	}
	for i := range c.split {
		if c.split[i].account == from {
			c.split[i].account = to
		}
	}
}

func with(traits known.Traits) func(stack.Stack) bool {
	return func(s stack.Stack) bool { return known.Of(s).Any(traits) }
}

// cpuAccountOf returns the account of a CPU sample.
func (l *Ledger) cpuAccountOf(s stack.Stack) *Account {
	for _, c := range l.cpu.claims {
		if c.owns(s) {
			return c.account
		}
	}
	return l.The(Compute)
}

// claim gives an account the samples of rest that it owns, and returns the others.
func (l *Ledger) claim(a *Account, rest stack.Samples, owns func(stack.Stack) bool) stack.Samples {
	l.cpu.claims = append(l.cpu.claims, claim{a, owns})
	var others stack.Samples
	for _, s := range rest {
		if owns(s.Stack) {
			a.Spot.Samples, a.Spot.Weight = append(a.Spot.Samples, s), a.Spot.Weight+s.Weight
		} else {
			others = append(others, s)
		}
	}
	return others
}

// chargeCPU posts every sample of the CPU profile, and every allocation, to its account.
func (l *Ledger) chargeCPU() {
	ev := l.ev
	var all stack.Samples
	if ev.CPU != nil {
		all = ev.CPU.Samples
	}
	l.cpu.short = policy.ShortageOf(ev) != policy.CPUToSpare
	collector := &Account{}
	rest := l.claim(collector, all, with(CollectorWork))
	rest = l.claim(l.The(Host), rest, with(known.Footprint|known.TraceEvent|known.WorldStop|known.GCForced))
	rest = l.claim(l.The(Dial), rest, func(s stack.Stack) bool {
		return known.Of(s).Any(known.Dial|known.DialHelper) || s.Has("crypto/tls.(*Conn).clientHandshake")
	})
	rest = l.claimSetups(rest)
	// The kernel's work of moving a request's bytes is nothing that the code could save. Too many calls show as time.
	rest = l.claim(l.The(Host), rest, with(known.Syscall))
	rest = l.claim(l.The(StackGrowth), rest, with(known.StackGrowth))
	rest = l.claimQueries(rest)
	rest = l.claimGarbage(rest, collector.Spot.Weight)
	for range policy.MostSpots {
		spot, ok := rest.Hotspot()
		if !ok || spot.Weight < float64(policy.FewestToPlace*evidence.SamplePeriod) {
			break
		}
		rest = l.claimSpot(spot, rest)
	}
	l.chargeCollector(time.Duration(collector.Spot.Weight))
	l.cpu.claims[0].account = l.Collector
	if ev.CPU == nil || ev.CPU.Count < policy.FewestSamples {
		return
	}
	l.cpu.split = []portion{{l.The(Compute), ev.CPU.Share(rest)}}
	for _, a := range l.accounts {
		if a.CPUTime() > 0 {
			l.cpu.split = append(l.cpu.split, portion{a, a.CPUTime() / float64(ev.CPU.Total)})
		}
	}
}

func (l *Ledger) claimSpot(spot stack.Spot, rest stack.Samples) stack.Samples {
	a := l.open(accountKey{root: Compute, name: spot.Frame.Function})
	a.Spot.Frame, a.Spot.Stack = spot.Frame, spot.Stack
	return l.claim(a, rest, func(s stack.Stack) bool { return s.Has(spot.Frame.Function) })
}

// placeSpot opens an account for code that is hot in some requests, though not in the whole profile.
func (l *Ledger) placeSpot(samples stack.Samples) {
	unplaced := samples.Where(func(s stack.Stack) bool { return l.cpuAccountOf(s) == l.The(Compute) })
	if spot, ok := unplaced.Hotspot(); ok && spot.Weight >= policy.FewestToPlace && policy.Most(spot.Weight, unplaced.Total()) {
		var profile stack.Samples
		if l.ev.CPU != nil {
			profile = l.ev.CPU.Samples.Under(spot.Frame.Function).Where(func(s stack.Stack) bool { return l.cpuAccountOf(s) == l.The(Compute) })
		}
		l.claimSpot(spot, profile)
	}
}

// gather makes one account of the work that only the slowest requests do. It is one job, however
// many functions share it, and goes to the deepest that holds the whole of it, unless one account has most already.
func (l *Ledger) gather(split []portion, samples stack.Samples) []portion {
	most := slices.MaxFunc(split, func(a, b portion) int { return cmp.Compare(a.share, b.share) })
	spot, ok := samples.Trunk(policy.WholeJob)
	if !ok || policy.Most(most.share, 1) {
		return split
	}
	a := l.open(accountKey{root: Compute, name: spot.Frame.Function})
	a.Spot.Frame, a.Spot.Stack, a.Job = spot.Frame, spot.Stack, spot
	share := spot.Weight / samples.Total()
	return []portion{{a, share}, {l.The(Compute), 1 - share}}
}

// splitOf returns the accounts' shares of some samples.
func (l *Ledger) splitOf(samples stack.Samples) (split []portion) {
	total := samples.Total()
	for _, s := range samples {
		a := l.cpuAccountOf(s.Stack)
		i := slices.IndexFunc(split, func(p portion) bool { return p.account == a })
		if i < 0 {
			i, split = len(split), append(split, portion{account: a})
		}
		split[i].share += s.Weight / total
	}
	return split
}

// settleRival joins the wait for a processor to the background work that had it. When
// requests themselves fill the processors, whatever else runs is in their way without being the cause.
func (l *Ledger) settleRival() {
	rival, trace := l.The(Rival), l.ev.Trace
	working := func(s stack.Stack) bool { return !with(CollectorWork)(s) }
	all, background := trace.Samples.Where(working).Total(), trace.BackgroundSamples.Where(working)
	if all >= policy.FewestSamples && background.Total() < policy.BackgroundShare*all {
		rival.Root = Host
		return
	}
	// The trace has the stack at which each rival was stopped. Samples say better where it ran.
	if spot, ok := background.Hotspot(); ok && spot.Weight >= policy.FewestSamples {
		rival.Spot.Frame, rival.Spot.Stack = spot.Frame, spot.Stack
		for _, p := range l.splitOf(background) {
			if p.account.Root != Host && policy.Most(p.account.Spot.Samples.Under(known.Root(spot.Stack)).Total(), p.account.Spot.Weight) {
				p.account.Within = rival
			}
		}
	}
}
