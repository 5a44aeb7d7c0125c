package load

import (
	"fmt"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

const (
	// saturated is the share of its threads' time at which the generator has run out of CPU.
	saturated = 0.9
	// Lag matters when it is this long, and a quarter of the latency at the same percentile.
	typicalLag = time.Millisecond
	tailLag    = 10 * time.Millisecond
)

// confess warns of each way in which the generator, and not the server, shaped the result.
func (r *run) confess(result *loadresult.Result) {
	limited := func(format string, args ...any) {
		result.Generator.Limited = true
		result.Warnings = append(result.Warnings, fmt.Sprintf(format, args...))
	}
	count := func(cause loadresult.Cause) int64 {
		return result.Failed(func(c loadresult.Cause) bool { return c == cause })
	}
	generator := &result.Generator
	if busy := generator.CPU.Seconds() / result.Duration.Seconds() / float64(generator.Threads); result.Duration >= time.Second/2 && busy > saturated {
		limited("the load generator ran out of CPU (%s of %s), so the service may be faster than this: add --threads, or load from another machine",
			units.Percent(min(busy, 1)), units.Plural(generator.Threads, "thread"))
	}
	if n := count(loadresult.Behind); n > 0 {
		limited("the load generator fell behind and never sent %s, which is not the service's fault: lower --rate, or load from another machine",
			units.Plural(n, "request"))
	} else if percent, lag := lagThatMatters(result); lag > 0 {
		limited("the load generator fell behind its schedule: %s of the p%g of %s may be its own delay and not the service's. Give it a free CPU, or lower --rate",
			units.Duration(lag), percent, units.Duration(result.Latency.Percentile(percent)))
	}
	if n := count(loadresult.NoPorts); n > 0 {
		limited("the load generator ran out of local ports for %s, which is not the service's fault: keep connections alive, or lower the load",
			units.Plural(n, "request"))
	}
	if n := count(loadresult.NoDescriptors); n > 0 {
		limited("the load generator ran out of file descriptors for %s, which is not the service's fault: raise ulimit -Hn",
			units.Plural(n, "request"))
	}
	if n := count(loadresult.BadValue); n > 0 {
		limited("%s could not be sent, because a value of --var or --csv does not fit its field: narrow its range", units.Plural(n, "request"))
	}
	if r.plan.HTTP != nil && r.plan.HTTP.Unfilled() {
		result.Warnings = append(result.Warnings, "the requests hold a {{placeholder}}, and it was sent as it is: to vary it, add --var or --csv")
	}
	var waited bool
	var dropped int64
	for _, l := range r.loops {
		waited = waited || l.blocked || l.roomAt > r.window.start.get() || len(l.queue) > 0
		dropped += l.dropped
	}
	if dropped > 0 && count(loadresult.Lost) > 0 {
		limited("the load generator's sockets overflowed and dropped %s, so that much of the loss is not the service's: add --connections, or raise net.core.rmem_max",
			units.Plural(dropped, "packet"))
	}
	if waited && r.fewFiles {
		limited("the load generator's open-file limit allowed only %s, and requests waited for them: raise ulimit -Hn",
			units.Plural(r.connections, "connection"))
	}
	if result.Interrupted {
		warning := "the load was interrupted after " + units.Duration(result.Duration)
		if result.Abandoned > 0 {
			warning += ": the figures leave out " + units.Plural(result.Abandoned, "unanswered request")
		}
		result.Warnings = append(result.Warnings, warning)
	}
}

func lagThatMatters(r *loadresult.Result) (percent float64, lag time.Duration) {
	for _, limit := range []struct {
		percent float64
		lag     time.Duration
	}{{50, typicalLag}, {99, tailLag}} {
		lag, latency := r.Generator.Lag.Percentile(limit.percent), r.Latency.Percentile(limit.percent)
		if lag > limit.lag && lag > latency/4 && latency > 0 {
			return limit.percent, min(lag, latency)
		}
	}
	return 0, 0
}
