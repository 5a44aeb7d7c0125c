package check

import (
	"github.com/lagwhy/lagwhy/internal/analysis/critpath"
	"github.com/lagwhy/lagwhy/internal/code/known"
	"github.com/lagwhy/lagwhy/internal/code/stack"
	"github.com/lagwhy/lagwhy/internal/judge/blame"
)

var channelContention = &Check{
	Name: "channel-contention",
	Doc: Doc{
		Title:    "One channel or one consumer that everything queues behind",
		LooksFor: `Requests that cannot send on a full channel, or that wait for a worker's answer while it serves others.`,
		Measures: `In the trace, a send that a worker's receive ends, and the part of a wait for an answer in which the worker
			answered others. It is judged as a queue. A worker that waits for work is idle, and is never counted.`,
		Fixes: []string{
			"Run more consumers, or let the one consumer take its work in batches.",
			"Do the work in the caller, if it needs no order.",
			"For work that may be dropped, such as statistics, send without blocking.",
		},
	},
	Needs: []*Need{needTrace, needContention, needGoroutines},
	Run: queue{
		root: blame.Consumer, what: "a channel's consumer", describe: describeConsumer,
		// Senders that serve no request are as likely to have leaked.
		waits: func(s stack.Stack, t known.Traits) bool { return t.Any(known.ChanSend) && known.InRequest(s) },
	}.run,
}

func describeConsumer(p *Pass, f *Finding, q parties) {
	q.blame(p, f, "consumer", "the consumer")
	f.Summary = "Work queues behind a channel's consumer"
	switch {
	case q.does(critpath.Network, critpath.Syscall, critpath.Timer):
		f.Fix = "The consumer waits on each item in turn. Run several consumers, or take the items in batches. A larger buffer only delays the queue."
	case len(q.blocker) == 0:
		f.Fix = "Check that the channel's consumer is alive and keeps up. Send with a select on the request's context, so that a request can give up."
	default:
		f.Fix = "Take the consumer off the requests' path: do the work in the caller, run several consumers, or send without blocking if it may be dropped."
	}
}
