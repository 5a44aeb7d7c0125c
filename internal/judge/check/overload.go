package check

import (
	"fmt"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/judge/policy"
)

var overload = &Check{
	Name: "overload",
	Doc: Doc{
		Title: "Work arriving faster than it leaves, with nothing to bound goroutines, threads or memory",
		LooksFor: `Goroutines that pile up but do finish, in time. Where they are requests in flight, whatever limits the
			service's rate is reported first, and this after it.`,
		Measures: `Growth, as for goroutine-leak, of goroutines that the trace shows getting on or that drain when the load
			stops (but not of requests, if the trace shows such a backlog clearing); and threads that grow by 50 or more. With the host's counters: datagrams dropped at the service's own UDP sockets, from 1% of
			its requests, and connections refused while its own accept queue was backed up.`,
		Fixes: []string{
			"Bound the work in flight with a fixed set of workers or a semaphore, and refuse or drop what does not fit.",
			"Remove the bottleneck that the other findings name, or add capacity.",
		},
	},
	Needs: []*Need{needGoroutineSeries, needTrace},
	Run:   findOverload,
}

func findOverload(p *Pass) ([]Finding, string) {
	parts := []Finding{p.backlog()}
	if t := p.Threads; t != nil {
		f := Finding{
			Summary: "The process keeps making threads", Grade: policy.Threads(t.First, t.Last),
			Fix: "Bound the goroutines that make blocking calls, with a semaphore. Go ends the process at 10,000 threads.",
		}
		f.shows(fmt.Sprintf("Threads grew from %s to %s: each goroutine in a system call or in C holds one.", units.Count(t.First), units.Count(t.Last)))
		parts = append(parts, f)
	}
	if p.Host != nil {
		parts = append(parts, p.droppedDatagrams(), p.refusedConnections())
	}
	return oneOf(parts), p.goroutineTrend()
}

func (p *Pass) backlog() Finding {
	for _, pile := range p.Ledger.Pileups {
		// A closed loop's clients bound the requests in flight.
		if !pile.Moving || (p.Serves() && !policy.Backlog(pile.Gained, p.Requests.Served.Count)) || (pile.Requests && p.ClosedLoop()) {
			continue
		}
		f := p.pileup(pile, "backed up in")
		f.shows("They do finish, but more slowly than new ones start.")
		if pile.Requests {
			f.Level, f.Summary = policy.Symptom, "Requests arrive faster than they leave"
			f.Fix = "Remove the bottleneck, and bound the requests in flight so that the excess is refused at once instead of making all of them slow."
		} else {
			f.Summary = "Goroutines are started faster than they finish, without a bound"
			f.Fix = "Put the work on a bounded queue with a fixed set of workers, and refuse or drop what does not fit."
		}
		return f
	}
	return Finding{}
}

// served returns about how many requests the process answered while the host was read.
func (p *Pass) served() float64 { return p.Rate() * p.Host.End.Sub(p.Host.Start).Seconds() }

func (p *Pass) droppedDatagrams() Finding {
	drops := p.Host.UDPDrops
	f := Finding{
		Summary: "The kernel drops datagrams that the service does not read in time", Grade: policy.Dropped(p.Host, drops.Gain(), p.served()),
		Fix: "Read the socket without doing the work in between, or from several sockets with SO_REUSEPORT. SetReadBuffer, within net.core.rmem_max, absorbs bursts only.",
	}
	f.shows(fmt.Sprintf("%s were dropped at its UDP sockets, %s a second. No profile or trace shows them.", count(drops.Gain()), units.Number(drops.Rate())))
	return f
}

func (p *Pass) refusedConnections() Finding {
	h := p.Host
	// The counter is shared by the whole network namespace: this process's own queue must bear it out.
	if !policy.BackedUp(h.AcceptQueue) {
		return Finding{}
	}
	f := Finding{
		Summary: "Connections arrive faster than the service accepts them", Grade: policy.Dropped(h, h.ListenOverflows.Gain(), p.served()),
		Fix: "Do no work in the accept loop, and have clients reuse connections. A larger net.core.somaxconn absorbs bursts only.",
	}
	f.shows(fmt.Sprintf("A listen queue overflowed %s times, while up to %s connections waited in the service's. A client tries again after a second or more.",
		count(h.ListenOverflows.Gain()), count(h.AcceptQueue.Peak())))
	return f
}
