package check

import (
	"fmt"

	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/host"
)

// withKernelDrops adds to overload's findings the work that the kernel threw away before the process saw it.
func withKernelDrops(ev *evidence.Evidence, findings []Finding) []Finding {
	const fewestDrops = 10
	h := ev.Host
	if h == nil {
		return findings
	}
	f := Finding{marks: symptom}
	served := ev.Rate() * h.End.Sub(h.Start).Seconds()
	blame := func(lost float64, summary, fix string) {
		// Without a count of requests, the share is unknown.
		share := 0.0
		if served > 0 {
			share = lost / (lost + served)
		}
		if f.Summary == "" || share > f.Cost.Share {
			f.Summary, f.Fix, f.Cost = summary, fix, Cost{Limit, share}
			// On a machine that others fill, any service falls behind at times.
			f.Problem = (share >= 0.01 || (served == 0 && lost >= 100*fewestDrops)) && !h.Contended()
		}
	}
	if dropped := h.UDPDrops.Gain(); dropped >= fewestDrops {
		blame(dropped, "The kernel drops datagrams that the service does not read in time",
			"Read the socket without doing the work in between, or from several sockets with SO_REUSEPORT. SetReadBuffer, within net.core.rmem_max, absorbs bursts only.")
		f.shows(fmt.Sprintf("%s were dropped at its UDP sockets, %s a second. No profile or trace shows them.", count(dropped), units.Number(h.UDPDrops.Rate())))
	}
	// The counter is shared by the whole network namespace: this process's own queue must bear it out.
	if refused := h.ListenOverflows.Gain(); refused >= fewestDrops && backedUp(h.AcceptQueue) {
		blame(refused, "Connections arrive faster than the service accepts them",
			"Do no work in the accept loop, and have clients reuse connections. A larger net.core.somaxconn absorbs bursts only.")
		f.shows(fmt.Sprintf("A listen queue overflowed %s times, while up to %s connections waited in the service's. A client tries again after a second or more.",
			count(refused), count(h.AcceptQueue.Peak())))
	}
	switch {
	case f.Summary == "":
		return findings
	case len(findings) == 0:
		return []Finding{f}
	case f.Problem && !findings[0].Problem:
		f.shows(findings[0].Evidence...)
		findings[0] = f
	default:
		findings[0].shows(f.Evidence...)
	}
	return findings
}

// backedUp reports whether an accept queue was long, or seldom empty as a short one that overflows is.
func backedUp(queue host.Series) bool {
	waiting := 0
	for _, p := range queue {
		if p.Value >= 4 {
			waiting++
		}
	}
	return queue.Peak() >= 100 || 2*waiting > len(queue)
}
