package collect

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"

	agent "github.com/lagwhy/lagwhy/internal/collect/lagwhy_agent"
	"github.com/lagwhy/lagwhy/internal/format/capture"
)

const hostCounters = "the host's counters"

// startHost samples the host until window ends. It prefers to look from
// outside, where it neither spends the process's quota nor is stopped by it.
func (c *collection) startHost(window context.Context, group *sync.WaitGroup) {
	part := capture.Part{Name: "host.jsonl", Kind: capture.Host, Taken: time.Now()}
	switch {
	case c.PID != 0 && runtime.GOOS == "linux":
		group.Go(func() {
			readings, out := io.Pipe()
			defer readings.Close()
			go func() {
				out.CloseWithError(agent.Host{PID: c.PID}.Record(out, c.options.Duration, func(d time.Duration) bool { return sleep(window, d) }))
			}()
			if _, err := c.capture.Spool(part, readings); err != nil && c.running.Err() == nil {
				c.miss(hostCounters, capture.Host, fmt.Errorf("%w: run lagwhy as the service's user", err))
			}
		})
	case c.offer.agent:
		group.Go(func() {
			ctx, cancel := context.WithTimeout(c.usable, c.options.Duration+replyLimit)
			defer cancel()
			response, err := c.requestRecording(ctx, "../lagwhy/host?", c.options.Duration)
			if err != nil {
				return // as off Linux; the checks that need the host say so
			}
			defer response.Body.Close()
			if _, err := c.spool(part, io.LimitReader(response.Body, sizeLimit)); err != nil && !c.lost(err) {
				c.miss("the rest of "+hostCounters, capture.Host, err)
			}
		})
	}
}
