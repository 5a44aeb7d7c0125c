package inspect

import (
	"context"
	"fmt"
	"time"

	"github.com/lagwhy/lagwhy/internal/collect/inspect/snapshot"
)

// A Copy is a process's memory at one instant. Walking it costs far more than taking it,
// so that can wait until it is known to be needed, as long as the process lives.
type Copy struct {
	snapshot *snapshot.Snapshot
	options  Options
	release  func()

	pid            int
	name           string
	started, taken time.Time
	pause          time.Duration
}

// Process inspects a running process. It stops the process once, only to copy
// it, and writes nothing to it. The process runs on however lagwhy ends.
//
// If the process is lagwhy's own child, see AwaitExit.
func Process(ctx context.Context, pid int, options Options) (*Result, error) {
	defer frugally()()
	c, err := Take(ctx, pid, options)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.Walk(ctx)
}

// Walk works out all that the copy shows. It may be called once.
func (c *Copy) Walk(ctx context.Context) (result *Result, err error) {
	c.options.Progress.Status("Walking the heap")
	defer c.options.Progress.Clear()
	if err := guard(func() error { result, err = analyse(ctx, c.snapshot, c.taken); return err }); err != nil {
		return nil, fmt.Errorf("cannot inspect process %d: %w", c.pid, err)
	}
	result.Name, result.Pause, result.Copied, result.Process.Started = c.name, c.pause, int64(c.snapshot.Copied), c.started
	return result, nil
}

// Close removes the copy.
func (c *Copy) Close() { c.release() }
