package check

import (
	"github.com/lagwhy/lagwhy/internal/analysis/evidence"
	"github.com/lagwhy/lagwhy/internal/analysis/evidence/traced"
	"github.com/lagwhy/lagwhy/internal/code/known"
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
		what:    "a descriptor",
		selects: func(c *traced.Cause) bool { return c.Activity == traced.Lock && c.Traits.Any(known.DescriptorLock) },
		waiting: func(t known.Traits) bool { return t.Any(known.DescriptorLock) },
		tell:    tellOfDescriptor,
	}.run,
}

func tellOfDescriptor(_ *evidence.Evidence, f *Finding, story queueStory) {
	story.blame(f, "used by", "the goroutine that has it")
	// Its holder is in a system call and gives up its processor as a rule, which is no sign that the CPU is to blame.
	f.marks |= holdsThroughSyscall
	switch traits := known.Of(story.waiting); {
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
