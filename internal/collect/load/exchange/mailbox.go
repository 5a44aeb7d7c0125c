package exchange

import (
	"context"
	"time"
)

// A Mailbox brings news from many goroutines to the one that calls a Client.
type Mailbox[T any] struct {
	items chan T
	timer *time.Timer
}

// NewMailbox returns an empty Mailbox.
func NewMailbox[T any]() *Mailbox[T] {
	return &Mailbox[T]{items: make(chan T, 256), timer: time.NewTimer(0)}
}

// Put delivers item, unless ctx ends first.
func (m *Mailbox[T]) Put(ctx context.Context, item T) {
	select {
	case m.items <- item:
	case <-ctx.Done():
	}
}

// Take handles the items that are there, waiting for the first until the given reading of Now.
func (m *Mailbox[T]) Take(until time.Duration, handle func(T)) {
	if len(m.items) == 0 {
		m.timer.Reset(until - Now())
		select {
		case item := <-m.items:
			handle(item)
		case <-m.timer.C:
		}
	}
	for range len(m.items) {
		handle(<-m.items)
	}
}
