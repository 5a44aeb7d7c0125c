package collect

import (
	"context"
	"net/http"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// A late reply has two causes that call for opposite things. If the whole target
// is stalled, that is what lagwhy is there to see, and it waits. If one endpoint
// hangs while others answer, waiting gains nothing.
const (
	// patience is how long a reply may take before lagwhy asks which it is.
	patience = 4 * time.Second
	// moment is how long a reply gets once a stall has ended.
	moment = 500 * time.Millisecond
)

// ping is an endpoint that is cheap, stops nothing and makes a system call, by whose stack a trace tells it from the users' requests.
const ping = "threadcreate"

// hung is the failure of an endpoint that was given up on.
func (t *Target) hung(after time.Duration) *Failure {
	return &Failure{
		Cause: t.name + " did not send it within " + units.Duration(after.Round(time.Second)),
		Next:  "see whether a proxy or middleware holds that endpoint up",
	}
}

// await waits until done is closed. It reports false if ctx ends first, or if limit
// has passed and the target has since answered two other requests, one after the other.
func (c *collection) await(ctx context.Context, done <-chan struct{}, what string, limit time.Duration) bool {
	if closedWithin(ctx, done, limit) || ctx.Err() != nil {
		return isClosed(done)
	}
	c.tellOnce("Waiting for " + what + " of " + c.Target.String())
	for answers := 0; answers < 2 && !isClosed(done) && ctx.Err() == nil; {
		if c.answersBefore(ctx, done, ping) {
			answers++
		} else {
			closedWithin(ctx, done, moment)
		}
	}
	return closedWithin(ctx, done, moment)
}

// answersBefore reports whether the target gives any reply for endpoint before done is closed or ctx ends.
func (c *collection) answersBefore(ctx context.Context, done <-chan struct{}, endpoint string) bool {
	answered := make(chan bool, 1)
	// It is left to finish: kubectl port-forward drops all its connections when one is left in mid-reply.
	c.background.Go(func() {
		_, _, err := c.Target.fetch(c.usable, http.MethodGet, endpoint)
		answered <- !failedAs(err, broken)
	})
	select {
	case ok := <-answered:
		return ok
	case <-done:
	case <-ctx.Done():
	}
	return false
}

// closedWithin reports whether done is closed before d has passed and before ctx ends.
func closedWithin(ctx context.Context, done <-chan struct{}, d time.Duration) bool {
	select {
	case <-done:
	case <-time.After(d):
	case <-ctx.Done():
	}
	return isClosed(done)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// sleep waits for d, and reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	closedWithin(ctx, nil, d)
	return ctx.Err() == nil
}
