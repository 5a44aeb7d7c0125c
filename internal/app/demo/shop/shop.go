// Package shop is a checkout service. Once a second it cancels the orders that
// were never paid for, and in its slow form every customer waits for that.
package shop

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/demo/service"
)

// Timers stand in for two other services, so that the shop behaves alike on any machine.
const (
	bankRoundTrip      = 20 * time.Millisecond
	warehouseRoundTrip = 3 * time.Millisecond
)

const (
	sweepInterval = time.Second
	timeToPay     = 500 * time.Millisecond
	declineEvery  = 10 // the bank declines one card in so many
)

// New returns the shop, which serves GET /checkout?item=NAME.
func New(ctx context.Context, fixed bool) http.Handler {
	book := &orders{unpaid: map[int]order{}}
	sweep := book.sweep
	if fixed {
		sweep = book.sweepOutsideLock
	}
	go service.Every(ctx, sweepInterval, sweep)

	mux := http.NewServeMux()
	mux.Handle("GET /checkout", checkout{book})
	return mux
}

type checkout struct{ orders *orders }

func (c checkout) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	item := r.FormValue("item")
	if item == "" {
		http.Error(w, "name an item: /checkout?item=kettle", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	id := c.orders.place(item)
	switch {
	case !chargeCard(id):
		fmt.Fprintf(w, "order %d is waiting for another card\n", id)
	case !c.orders.settle(id):
		fmt.Fprintf(w, "order %d ran out of time and will be refunded\n", id)
	default:
		fmt.Fprintf(w, "order %d is paid\n", id)
	}
}

func chargeCard(orderID int) (accepted bool) {
	time.Sleep(bankRoundTrip)
	return orderID%declineEvery != 0
}

func returnToWarehouse(order) {
	time.Sleep(warehouseRoundTrip)
}
