// Package retry tries a call again, with exponential back-off and jitter.
package retry

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// A Policy says when to try again.
type Policy struct {
	On       error
	Attempts int
	Delay    time.Duration // before the second attempt; it then doubles
}

// Do returns the error of the last attempt.
func (p Policy) Do(ctx context.Context, call func() error) error {
	for attempt := range p.Attempts - 1 {
		if err := call(); !errors.Is(err, p.On) {
			return err
		}
		delay := p.Delay << attempt
		if err := pause(ctx, delay+rand.N(delay/4)); err != nil {
			return err
		}
	}
	return call()
}

func pause(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
