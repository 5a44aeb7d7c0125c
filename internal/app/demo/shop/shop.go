// Package shop is a checkout service. Once a second it cancels the orders that
// were never paid for, and in its slow form every customer waits for that.
package shop

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/lagwhy/lagwhy/internal/app/demo/backend"
	"github.com/lagwhy/lagwhy/internal/app/demo/service"
)

const (
	sweepInterval = time.Second
	timeToPay     = 500 * time.Millisecond
)

// New returns the shop, which serves GET /checkout?item=NAME.
func New(ctx context.Context, fixed bool) (http.Handler, error) {
	remote, err := backend.Start(ctx)
	if err != nil {
		return nil, err
	}
	book := &orders{warehouse: remote, unpaid: map[int]order{}}
	sweep := book.sweep
	if fixed {
		sweep = book.sweepOutsideLock
	}
	go service.Every(ctx, sweepInterval, sweep)

	mux := http.NewServeMux()
	mux.Handle("GET /checkout", checkout{book, remote})
	return mux, nil
}

type checkout struct {
	orders *orders
	bank   *backend.Client
}

func (c checkout) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	item := r.FormValue("item")
	if item == "" {
		http.Error(w, "name an item: /checkout?item=kettle", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	id := c.orders.place(item)
	switch accepted, err := c.chargeCard(r.Context(), id); {
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadGateway)
	case !accepted:
		fmt.Fprintf(w, "order %d is waiting for another card\n", id)
	case !c.orders.settle(id):
		fmt.Fprintf(w, "order %d ran out of time and will be refunded\n", id)
	default:
		fmt.Fprintf(w, "order %d is paid\n", id)
	}
}

func (c checkout) chargeCard(ctx context.Context, orderID int) (accepted bool, err error) {
	err = c.bank.Get(ctx, "/bank/charge?order="+strconv.Itoa(orderID), &accepted)
	return accepted, err
}
