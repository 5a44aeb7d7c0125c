package shop

import (
	"context"
	"net/url"
	"sync"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/demo/backend"
)

type order struct {
	item     string
	deadline time.Time
}

// orders keeps an item aside for each order until it is paid for or runs out of time.
type orders struct {
	warehouse *backend.Client

	mu     sync.Mutex
	lastID int
	unpaid map[int]order
}

func (o *orders) place(item string) (id int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lastID++
	o.unpaid[o.lastID] = order{item, time.Now().Add(timeToPay)}
	return o.lastID
}

func (o *orders) settle(id int) (inTime bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, inTime = o.unpaid[id]
	delete(o.unpaid, id)
	return inTime
}

// sweep cancels the late orders. It holds the lock through every call to the warehouse.
func (o *orders) sweep() {
	o.mu.Lock()
	for _, late := range o.removeLate() {
		o.returnToWarehouse(late) // want lock-contention
	}
	o.mu.Unlock() // want lock-contention
}

// sweepOutsideLock is the fix: the lock covers the map and nothing else.
func (o *orders) sweepOutsideLock() {
	o.mu.Lock()
	cancelled := o.removeLate()
	o.mu.Unlock()
	for _, late := range cancelled {
		o.returnToWarehouse(late)
	}
}

func (o *orders) returnToWarehouse(late order) {
	// An item that the warehouse does not hear of turns up when it next counts its stock.
	_ = o.warehouse.Get(context.Background(), "/warehouse/return?item="+url.QueryEscape(late.item), new(bool))
}

// removeLate needs the lock held.
func (o *orders) removeLate() (late []order) {
	now := time.Now()
	for id, order := range o.unpaid {
		if now.After(order.deadline) {
			delete(o.unpaid, id)
			late = append(late, order)
		}
	}
	return late
}
