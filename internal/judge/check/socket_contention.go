package check

import (
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
)

var socketContention = &Check{
	Name: "socket-contention",
	Doc: Doc{
		Title:    "Goroutines queueing on one descriptor's lock",
		LooksFor: `Many goroutines writing to one socket or file. Go lets one write through at a time, behind a lock in internal/poll.`,
		Measures: `Waits on that lock in the trace, judged as lock-contention judges a mutex.`,
		Fixes: []string{
			"For a UDP server, open several sockets on the port with SO_REUSEPORT.",
			"For a connection to another service, use a pool of them.",
			"For a log or a file, buffer the writes and flush from one goroutine.",
		},
	},
	Needs: []*Need{needTrace, needContention, needGoroutines},
	Run: queue{
		root: blame.Descriptor, what: "a descriptor", describe: describeDescriptor,
		waits: func(_ stack.Stack, t known.Traits) bool { return t.Any(known.DescriptorLock) },
	}.run,
}

func describeDescriptor(p *Pass, f *Finding, q parties) {
	q.blame(p, f, "used by", "the goroutine that has it")
	switch traits := known.Of(q.waiter); {
	case traits.Any(known.Datagram):
		f.Summary = "Every reply goes through one UDP socket"
		f.Fix = "Open several sockets on the port with SO_REUSEPORT, each with its own reader, so that writes do not share a lock."
	case traits.Any(known.Socket):
		f.Summary = "Goroutines queue to use one connection"
		f.Fix = "Use a pool of connections, or gather the messages in a buffer that one goroutine writes."
	default:
		f.Summary = "Goroutines queue to write to one file"
		f.Fix = "Gather the writes in a buffer that one goroutine flushes, or write less."
	}
}
