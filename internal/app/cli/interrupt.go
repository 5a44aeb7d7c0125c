package cli

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/lagwhy/lagwhy/internal/base/addressspace"
)

// interruptGrace is how long a command has to notice an interrupt before it is abandoned.
const interruptGrace = 500 * time.Millisecond

var errInterrupted = errors.New("interrupted")

// runInterruptibly returns what run does. Once ctx has ended it does not wait
// long for that, unless run has called mustFinish: a read from a pipe, or a
// library's parser, cannot be cancelled. The process must exit when it returns.
func runInterruptibly(ctx context.Context, run func(context.Context) error) error {
	fate, done := new(atomic.Int32), make(chan error, 1)
	go func() { done <- run(context.WithValue(ctx, fateKey{}, fate)) }()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = awaitInterrupted(ctx, done, fate)
	}
	if full, ok := errors.AsType[addressspace.FullError](context.Cause(ctx)); ok {
		return full // whatever the command took it for
	}
	return err
}

func awaitInterrupted(ctx context.Context, done <-chan error, fate *atomic.Int32) error {
	grace := interruptGrace
	if errors.As(context.Cause(ctx), new(addressspace.FullError)) {
		grace = 0
	}
	select {
	case err := <-done:
		return err
	case <-time.After(grace):
	}
	if fate.CompareAndSwap(undecided, abandoned) {
		return errInterrupted
	}
	return <-done
}

// The fate of an interrupted command is decided once.
const (
	undecided = iota
	finishing
	abandoned
)

type fateKey struct{}

// mustFinish says that from here on the command has something to save or to
// clean up. It must then watch its context, and end soon after that does.
func mustFinish(cmd *cobra.Command) {
	fate, ok := cmd.Context().Value(fateKey{}).(*atomic.Int32)
	if ok && !fate.CompareAndSwap(undecided, finishing) && fate.Load() == abandoned {
		select {} // the process is exiting, and must not begin a file
	}
}
