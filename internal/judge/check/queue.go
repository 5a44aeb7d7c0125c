package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
)

// A queue describes one kind of thing that goroutines take turns at. The
// checks for locks, descriptors, pools and channels are each one of these.
type queue struct {
	what    string // "a lock"
	selects selector
	waiting func(known.Traits) bool // whether a goroutine in a snapshot or profile waits for one
	// tell fills in a finding's culprit, summary and fix.
	tell func(ev *evidence.Evidence, f *Finding, story queueStory)
}

// A queueStory is what is known of one queue. Only waiting is always set.
type queueStory struct {
	waiting, blocker stack.Stack
	doing            *traced.Cause
	background       bool // the blocker is not a request
}

const (
	// The least that a queue must cost the typical request, or add to the slowest, to be a problem.
	typicalQueueFloor = 250 * time.Microsecond
	tailQueueFloor    = 6 * time.Millisecond
	// stuckAfter is how long requests must have waited, when a trace ends, to count as stuck.
	stuckAfter = time.Second
)

func queueHurts(m impact) bool {
	return m.hurtsTypical(typicalQueueFloor) || m.hurtsTail(tailQueueFloor)
}

func (q queue) run(ev *evidence.Evidence) ([]Finding, string) {
	if ev.Trace == nil {
		return append(q.inProfiles(ev), q.inSnapshot(ev)...), ""
	}
	stuck := q.stuck(ev)
	if !ev.Serves() {
		findings, ruledOut := q.outsideRequests(ev)
		return append(findings, stuck...), ruledOut
	}
	waits := findWaits(everyone(ev), q.selects, byBlocker, queueHurts)
	var findings []Finding
	for _, w := range waits {
		if w.hurts && !isConvoy(ev, w) {
			f := q.finding(ev, w, w.sentence("waited for it"))
			f.Cost, f.Estimate = w.cost(), estimate(ev, w.selects)
			w.mark(&f)
			findings = append(findings, f)
		}
	}
	if len(findings) == 0 {
		findings = stuck
	}
	if len(findings) == 0 && len(waits) > 0 {
		findings = q.frequent(ev, waits[0])
	}
	return findings, ruleOutWaits(waits, q.what)
}

// oftenMet is the share of requests from which a queue is part of the service's normal running.
const oftenMet = 0.07

// isConvoy reports whether a queue that few requests meet formed only because its holder lost
// its processor on a machine that had none to spare. That happens now and then to any lock.
func isConvoy(ev *evidence.Evidence, w wait) bool {
	lostProcessor := func(c *traced.Cause) bool {
		// A send on a socket does not block: if it takes long, the host ran something else.
		return c.Doing != nil && (c.Doing.Activity == traced.Processor || (c.Doing.Activity == traced.Syscall && c.Doing.Traits.Any(known.Socket)))
	}
	return w.cost().Of == Tail && cpuShortage(ev) != "" && w.met() < oftenMet*w.cohort.Count && w.share(lostProcessor) > 0.5
}

// frequent notes a queue that many requests meet, though each only briefly.
func (q queue) frequent(ev *evidence.Evidence, w wait) []Finding {
	met := w.met()
	if met < 100 || met < oftenMet*w.cohort.Count {
		return nil
	}
	f := q.finding(ev, w, fmt.Sprintf("%s of the requests waited for it, for %s of all their time. That grows with the load and the number of processors.",
		units.Percent(met/w.cohort.Count), units.Percent(w.meanShare)))
	f.Problem, f.Cost = false, Cost{Latency, w.meanShare}
	return []Finding{f}
}

func (q queue) finding(ev *evidence.Evidence, w wait, cost string) Finding {
	f := Finding{Problem: true}
	f.shows(cost)
	story := queueStory{waiting: w.heaviest((*traced.Cause).Place), blocker: w.heaviest(blocker), doing: w.doing()}
	story.background = ev.Serves() && len(story.blocker) > 0 && !known.Of(story.blocker).Any(known.Serving)
	q.tell(ev, &f, story)
	if w.share(func(c *traced.Cause) bool { return c.Doing != nil && isCollection(c.Doing) }) > 0.5 {
		f.marks |= holderInGC
	}
	if w.share(func(c *traced.Cause) bool { return c.Doing != nil && c.Doing.Activity == traced.Processor }) > 0.5 && !f.marks.has(holdsThroughSyscall) {
		f.marks |= holderStalled
	}
	if w.share(waitsForCPU) > 0.5 {
		f.marks |= holderOnCPU
	}
	if w.share(func(c *traced.Cause) bool { return c.Doing != nil && c.Doing.Traits.Any(known.Dial|known.Handshake) }) > 0.5 {
		f.marks |= inHandshakes
	}
	return f
}

// outsideRequests judges a program that serves no requests, by its goroutines' time.
func (q queue) outsideRequests(ev *evidence.Evidence) ([]Finding, string) {
	waits, totals := map[string]wait{}, map[string]float64{}
	for _, c := range ev.Trace.Causes {
		if c.Outside > 0 && q.selects(c) && !c.Traits.Any(known.Footprint) {
			key := byBlocker(c)
			if totals[key] == 0 {
				waits[key] = wait{times: map[*traced.Cause]float64{}}
			}
			waits[key].times[c] = float64(c.Outside)
			totals[key] += float64(c.Outside)
		}
	}
	if len(totals) == 0 {
		return nil, "no goroutine waited for " + q.what
	}
	key := heaviestFirst(totals)[0]
	lost, waiters := totals[key], ratio(totals[key], float64(ev.Window))
	share := ratio(lost, lost+float64(workingTime(ev.Trace)))
	ruledOut := "goroutines waited " + nanoseconds(lost) + " in all"
	if waiters < 0.5 || share < 0.3 {
		return nil, ruledOut
	}
	f := q.finding(ev, waits[key], fmt.Sprintf("Goroutines waited %s for it in %s: %s of them at a time, and %s of their working time.",
		nanoseconds(lost), units.Duration(ev.Window), units.Number(waiters), units.Percent(share)))
	f.Cost = Cost{Time, share}
	// A batch job's bounded channel or pool is there to make its producers wait. It
	// is at fault only if it leaves processors idle and keeps more than one waiting.
	if waits[key].causes()[0].Activity == traced.Channel {
		f.Problem = waiters >= 2 && ev.Trace.Scheduler.Busy < shortOfCPU && waits[key].causes()[0].Blocker == traced.Consumer
	}
	return []Finding{f}, ruledOut
}

// workingTime returns the time that goroutines ran, were ready to, or were in system calls.
func workingTime(trace *traced.Summary) time.Duration {
	var total time.Duration
	for _, g := range trace.Groups {
		if !known.OfFunction(g.Function).Any(known.Footprint | known.GCWorker) {
			total += g.Time[traced.Running] + g.Time[traced.Processor] + g.Time[traced.Assist]
		}
	}
	return total
}

// stuck finds requests that were still in the queue when the trace ended. Nobody
// let go, so the trace does not name the blocker.
func (q queue) stuck(ev *evidence.Evidence) []Finding {
	samples, longest := stillWaiting(ev, stuckAfter, q.selects)
	if limit := ev.Manifest.Incident.LatencyLimit(); samples.Total() < 2 && (limit == 0 || longest < limit) {
		return nil
	}
	f := Finding{Problem: true, Cost: Cost{Latency, 1}}
	f.shows(stillWaitingSentence(samples, longest))
	q.tell(ev, &f, queueStory{waiting: samples.Heaviest(), blocker: suspect(ev, samples.Heaviest())})
	return []Finding{f}
}

// inSnapshot finds a crowd in the queue in the last goroutine profile or dump.
func (q queue) inSnapshot(ev *evidence.Evidence) []Finding {
	const crowd = 10
	if ev.Goroutines == nil {
		return nil
	}
	var samples stack.Samples
	var longest time.Duration
	for _, p := range ev.Goroutines.Places {
		if p.Count() > 0 && q.waiting(p.Traits) && !p.Traits.Any(known.Footprint) {
			samples, longest = append(samples, stack.Sample{Stack: p.Stack, Weight: float64(p.Count())}), max(longest, p.Longest)
		}
	}
	groups := samples.ByCulprit()
	if len(groups) == 0 || (groups[0].Weight < crowd && longest == 0) {
		return nil
	}
	total := ev.Goroutines.Totals[len(ev.Goroutines.Totals)-1]
	f := Finding{Problem: true, Cost: Cost{Time, ratio(groups[0].Weight, float64(total))}}
	f.shows(fmt.Sprintf("%s of %s were waiting for it.", count(groups[0].Weight), units.Plural(total, "goroutine")))
	if longest > 0 {
		f.shows("One had waited " + units.Plural(int(longest.Minutes()), "minute") + ": it may never be let go.")
	}
	waiting := groups[0].Samples.Heaviest()
	q.tell(ev, &f, queueStory{waiting: waiting, blocker: suspect(ev, waiting)})
	return []Finding{f}
}

// suspect guesses who holds what others wait for: a goroutine in the last
// snapshot that is in the waiters' function, or a method of the same type, and is not waiting with them.
func suspect(ev *evidence.Evidence, waiting stack.Stack) stack.Stack {
	if ev.Goroutines == nil || !known.Of(waiting).Any(known.Mutex) {
		return nil
	}
	culprit := waiting.Culprit()
	for _, p := range slices.Backward(ev.Goroutines.Places) {
		if p.Count() == 0 || p.Traits.Any(known.Mutex) {
			continue
		}
		for i, f := range p.Stack {
			if f.Function == culprit.Function || (f.Receiver() != "" && f.Receiver() == culprit.Receiver()) {
				return p.Stack[i:]
			}
		}
	}
	return nil
}

// inProfiles finds the queue in block and mutex profiles. Without a known
// window their total cannot be set against anything, so it is only a note.
func (q queue) inProfiles(ev *evidence.Evidence) []Finding {
	const least = 100 * time.Millisecond
	top := func(c *evidence.Contention) (stack.Stack, float64, time.Duration) {
		if c == nil {
			return nil, 0, 0
		}
		groups := c.Samples.Where(func(s stack.Stack) bool { return q.waiting(known.Of(s)) }).ByCulprit()
		if len(groups) == 0 {
			return nil, 0, 0
		}
		return groups[0].Samples.Heaviest(), groups[0].Weight, c.Span
	}
	waiting, waited, span := top(ev.Block)
	holder, held, heldSpan := top(ev.Mutex)
	if waiting == nil {
		waited, span = held, heldSpan
	}
	if waited < float64(least) {
		return nil
	}
	f := Finding{Problem: span > 0 && waited >= float64(span), Cost: Cost{Time, ratio(waited, waited+float64(span))}}
	if span > 0 {
		f.shows(fmt.Sprintf("Goroutines waited %s for it in %s.", nanoseconds(waited), units.Duration(span)))
	} else {
		f.shows(fmt.Sprintf("Goroutines have waited %s for it since the process started. A trace would show whether requests suffer.", nanoseconds(waited)))
	}
	q.tell(ev, &f, queueStory{waiting: waiting, blocker: holder})
	return []Finding{f}
}

// blame names the blocker, or the waiters where the blocker is unknown.
func (s queueStory) blame(f *Finding, role, subject string) {
	if len(s.blocker) == 0 {
		f.blames("waiting", s.waiting)
		return
	}
	f.blames(role, s.blocker)
	f.relates("waiting", s.waiting)
	if s.doing != nil {
		f.shows(fmt.Sprintf("Meanwhile %s %s.", subject, describe(s.doing)))
		f.relates("meanwhile", s.doing.Place())
	}
}

// does reports whether the blocker mostly does one of the given things.
func (s queueStory) does(activities ...traced.Activity) bool {
	return s.doing != nil && slices.Contains(activities, activityOf(s.doing))
}
