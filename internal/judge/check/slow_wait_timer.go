package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/analysis/route"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

// A timerUse is a reason for which a program waits for a timer.
type timerUse struct {
	what    string // ends "90% of this route is"
	summary string // takes the function
	fix     string
	shape   policy.Shape
	// words start the words in the names of functions that do this.
	words []string
}

var (
	rateLimit = &timerUse{"waiting for a rate limiter", "Requests wait for a rate limiter in %s",
		"Raise the limit or its burst, if what it protects can take more. Otherwise refuse the excess at once, with Allow, in place of queueing it.",
		policy.Batched, []string{"limit", "ratelimit", "throttl"}}
	backOff = &timerUse{"a retry's back-off", "Requests back off before a retry in %s",
		"Find out why the first try fails, and start the back-off shorter, with jitter.",
		policy.Repeated, []string{"retr", "backoff"}}
	polling = &timerUse{"polling", "Requests poll with a sleep in %s",
		"Wait for the event itself, with a channel, a blocking call or a notification. Failing that, poll more often at first.",
		policy.Repeated, []string{"poll", "until"}}
	batching = &timerUse{"waiting for a batch to be sent", "Requests wait for the timer of a batch in %s",
		"Shorten the interval, or send the batch at once when no other is on its way.", policy.Batched, nil}
	sleeping = &timerUse{"a sleep", "Requests sleep in %s",
		"Take the sleep off the request's path, or wait for the event that it stands in for.", policy.Repeated, nil}
)

func (p *Pass) slowTimer(a *blame.Account) Finding {
	use := p.useOf(a)
	f, c := p.weigh(a, use.shape, use.what)
	f.blamesStep("waiting", a.Step)
	f.relatesCaller()
	if f.Summary = f.answer; f.IsProblem() {
		f.Summary, f.Fix = fmt.Sprintf(use.summary, f.Culprit.Short()), use.fix
	}
	if f.shows(p.took(c, "It takes")); a.Count >= policy.ManySleeps {
		f.shows(fmt.Sprintf("Such a request sleeps there %s times.", count(a.Count)))
	}
	if use == polling {
		// What it polls for still takes its time, and was ready at some moment in the last sleep.
		f.estimates("If it were told at once", p.Ledger.Saving(func(r *critpath.Request) time.Duration {
			return time.Duration(float64(p.Ledger.Lost(r, a)) / max(a.Count, 1) / 2)
		}))
	} else {
		f.estimates("Without this wait", p.Ledger.Without(a))
	}
	return f
}

// useOf tells what a timer is for: by the names on its stack, and failing that by what its requests do round it.
func (p *Pass) useOf(a *blame.Account) *timerUse {
	if a.Causes[0].Traits.Any(known.Limiter) {
		return rateLimit
	}
	callers := a.Step.Callers()
	for _, frame := range callers[:min(len(callers), 2)] {
		for _, use := range []*timerUse{rateLimit, backOff, polling} {
			if slices.ContainsFunc(known.Words(frame.Short()), func(word string) bool {
				return slices.ContainsFunc(use.words, func(start string) bool { return strings.HasPrefix(word, start) })
			}) {
				return use
			}
		}
	}
	m := a.Impacts[0]
	switch again := p.callsAgain(m.Cohort.All, a); {
	case again && policy.Most(m.Met, m.Count):
		return polling
	case again:
		return backOff
	case a.Step.Shared:
		return batching
	case a.Count >= policy.ManySleeps:
		return polling
	}
	return sleeping
}

// callsAgain reports whether the requests that wait for a timer make some call once more for each wait.
func (p *Pass) callsAgain(requests critpath.Sample, timer *blame.Account) bool {
	waited, again := 0.0, 0.0
	for _, r := range requests {
		parts := p.Requests.Steps.Parts(r)
		i := slices.IndexFunc(parts, func(part route.Part) bool { return part.Step == timer.Step })
		if i < 0 {
			continue
		}
		if waited += r.Weight; slices.ContainsFunc(parts, func(part route.Part) bool {
			return part.Step.Kind == route.Call && part.Count > 1 && part.Count >= parts[i].Count && part.Count <= parts[i].Count+1
		}) {
			again += r.Weight
		}
	}
	return policy.Most(again, waited)
}
