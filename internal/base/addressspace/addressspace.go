// Package addressspace keeps a process within ulimit -v. The runtime answers a
// failed allocation with a page of stacks, and no reader's own limit can bound
// what several inputs take together.
package addressspace

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
)

// A FullError says that the next allocation might have passed the limit.
type FullError struct{ Limit int64 }

func (e FullError) Error() string {
	return fmt.Sprintf("this takes more memory than the limit of %s (ulimit -v) leaves: give fewer or shorter files, or raise the limit", units.Bytes(float64(e.Limit)))
}

// Guard returns a context that ends, with a FullError as its cause, before the
// address space does. Under a limit it also has the collector work harder near it.
func Guard(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if limit, limited := limit(); limited {
		// A third of the room is kept for the next allocation, which may be a large slice that grows.
		room := limit - used()
		debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), room/2))
		go func() {
			for ticks := time.Tick(5 * time.Millisecond); ctx.Err() == nil; <-ticks {
				if used() > limit-room/3 {
					cancel(FullError{limit})
				}
			}
		}()
	}
	return ctx, func() { cancel(nil) }
}
