package load

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/internal/base/units"
	"github.com/lagwhy/lagwhy/internal/collect/load/exchange"
	"github.com/lagwhy/lagwhy/internal/format/loadresult"
)

// commandGrace is how long the user's tool is given to get going, and to stop.
const commandGrace = time.Second

// runCommand lets the user's own tool make the load. The command line may hold
// credentials, so nothing repeats it.
func runCommand(ctx context.Context, plan Plan, hooks Hooks) (*loadresult.Result, error) {
	cmd := shellCommand(plan.Command)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = plan.CommandOutput, plan.CommandOutput, commandGrace
	origin := exchange.Now()
	release, err := startTethered(cmd)
	if err != nil {
		return nil, fmt.Errorf("cannot start the load command: %w", err)
	}
	defer release()
	var lasted time.Duration // valid once exited is closed
	exited, stillborn := make(chan struct{}), make(chan struct{})
	go func() {
		_ = cmd.Wait()
		if lasted = exchange.Now() - origin; !cmd.ProcessState.Success() && ctx.Err() == nil && lasted < max(plan.Warmup, commandGrace) {
			close(stillborn)
		}
		close(exited)
	}()
	stop := sync.OnceFunc(func() { stopCommand(cmd) })
	defer context.AfterFunc(ctx, stop)() // the hooks may be slow to return
	defer func() { stop(); <-exited }()

	result := &loadresult.Result{Format: loadresult.Format, Tool: "lagwhy", Mode: loadresult.ModeCommand, Start: time.Now()}
	wait := func(phase Phase, length time.Duration) time.Duration {
		start := exchange.Now()
		await(ctx.Done(), stillborn, start+length, func() {
			if hooks.Progress != nil {
				hooks.Progress(Snapshot{Phase: phase, Elapsed: exchange.Now() - start, Duration: length})
			}
		})
		return min(exchange.Now()-start, length)
	}
	wait(WarmingUp, plan.Warmup)
	var windowEnd time.Duration
	if ctx.Err() == nil && !isClosed(stillborn) {
		if hooks.BeforeWindow != nil {
			hooks.BeforeWindow()
		}
		result.Start = time.Now()
		result.Duration = wait(Measuring, plan.Duration)
		windowEnd = exchange.Now() - origin
		if hooks.AfterWindow != nil {
			hooks.AfterWindow()
		}
	}
	if isClosed(stillborn) {
		return nil, fmt.Errorf("the load command failed (%s): run it by itself, and check its output", cmd.ProcessState)
	}
	result.Interrupted = ctx.Err() != nil
	if isClosed(exited) && windowEnd-lasted > result.Duration/10 {
		result.Warnings = append(result.Warnings, fmt.Sprintf(
			"the load command ended (%s) %s before the window did: make it run for longer than --warmup and --duration together",
			cmd.ProcessState, units.Duration(windowEnd-lasted)))
	}
	return result, nil
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
