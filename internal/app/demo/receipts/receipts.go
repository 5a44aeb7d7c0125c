// Package receipts is a till that keeps each receipt, in case it is asked for
// again. It is fast, and in its faulty form its memory grows until it is killed.
package receipts

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
)

type item struct {
	SKU         string `json:"sku"`
	Description string `json:"description"`
	Pence       int    `json:"pence"`
}

// An issuer makes the receipt of an order, and keeps a copy.
type issuer interface {
	issue(order int64, items []item) ([]byte, error)
}

// New returns the till, which serves GET /pay.
func New(_ context.Context, fixed bool) (http.Handler, error) {
	var till issuer = &receipts{byID: map[int64][]byte{}}
	if fixed {
		till = new(recentReceipts)
	}
	basket := fillBasket()
	var orders atomic.Int64
	mux := http.NewServeMux()
	mux.HandleFunc("GET /pay", func(w http.ResponseWriter, _ *http.Request) {
		order := orders.Add(1)
		receipt, err := till.issue(order, basket)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		fmt.Fprintf(w, "order %d has a receipt of %d bytes\n", order, len(receipt))
	})
	return mux, nil
}

func fillBasket() []item {
	basket := make([]item, 24)
	for i := range basket {
		basket[i] = item{fmt.Sprintf("A-%03d", i), strings.Repeat("Keep this receipt for returns. ", 20), 99 + 50*i}
	}
	return basket
}

// encodeItems is the helper that a heap profile blames, though it keeps nothing.
func encodeItems(items []item) ([]byte, error) {
	return json.Marshal(items) // want heap-leak
}

type receipts struct {
	mu   sync.Mutex
	byID map[int64][]byte
}

func (r *receipts) issue(order int64, items []item) ([]byte, error) {
	receipt, err := encodeItems(items)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byID[order] = receipt
	return receipt, nil
}

// recentReceipts keeps the last hundred, which is as far back as anyone asks.
type recentReceipts struct {
	mu   sync.Mutex
	last [100][]byte
}

func (r *recentReceipts) issue(order int64, items []item) ([]byte, error) {
	receipt, err := encodeItems(items)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last[order%int64(len(r.last))] = receipt
	return receipt, nil
}
