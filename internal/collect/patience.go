package collect

import (
	"context"
	"io"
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
	// prompt is the most that a target which is not stalled takes over a small reply.
	prompt = 500 * time.Millisecond
)

// hung is the failure of an endpoint that was given up on.
func (t *Target) hung(after time.Duration) *Failure {
	return &Failure{
		Cause: t.name + " did not send it within " + units.Duration(after.Round(time.Second)),
		Next:  "see whether a proxy or middleware holds that endpoint up",
	}
}

// await waits until done is closed. It reports false if ctx ends first, or if
// nothing comes within limit although the target answers promptly for its index.
func (c *collection) await(ctx context.Context, done <-chan struct{}, what string, limit time.Duration) bool {
	for !closedWithin(ctx, done, limit) {
		if ctx.Err() != nil {
			return false
		}
		c.tellOnce("Waiting for " + what + " of " + c.Target.String())
		if c.answersWithin(ctx, "", prompt) {
			return closedWithin(ctx, done, prompt) // a stall may have ended just now
		}
		limit = max(limit, patience)
	}
	return true
}

// answersWithin reports whether the target gives any reply for endpoint within limit.
func (c *collection) answersWithin(ctx context.Context, endpoint string, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	response, err := c.Target.Request(ctx, http.MethodGet, endpoint)
	if err == nil {
		// kubectl port-forward drops all its connections when one is left in mid-reply.
		_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, smallReply))
		response.Body.Close()
	}
	return !failedAs(err, broken)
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
