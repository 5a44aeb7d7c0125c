// Package orders lists the latest orders with their customers' names. Its slow
// form asks for each name in a call of its own.
package orders

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/lagwhy/lagwhy/internal/app/demo/backend"
)

// An Order is one row of the list.
type Order struct {
	ID         int    `json:"id"`
	CustomerID string `json:"customer_id"`
	Customer   string `json:"customer"`
}

// A Store reads orders and customers from the services that keep them.
type Store struct{ remote *backend.Client }

// New returns the service, which serves GET /orders.
func New(ctx context.Context, fixed bool) (http.Handler, error) {
	remote, err := backend.Start(ctx)
	if err != nil {
		return nil, err
	}
	store := &Store{remote}
	list := orderList{store.Recent}
	if fixed {
		list.recent = store.RecentTogether
	}
	mux := http.NewServeMux()
	mux.Handle("GET /orders", list)
	return mux, nil
}

type orderList struct {
	recent func(context.Context) ([]Order, error)
}

func (l orderList) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	orders, err := l.recent(r.Context())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(orders) // an error means that the client has left
}

// Recent returns the latest orders.
func (s *Store) Recent(ctx context.Context) (orders []Order, err error) {
	if err := s.remote.Get(ctx, "/orders/recent", &orders); err != nil {
		return nil, err
	}
	for i := range orders {
		if orders[i].Customer, err = s.customerName(ctx, orders[i].CustomerID); err != nil {
			return nil, err
		}
	}
	return orders, nil
}

func (s *Store) customerName(ctx context.Context, id string) (string, error) {
	var names map[string]string
	err := s.remote.Get(ctx, "/customers/names?id="+url.QueryEscape(id), &names) // want repeated-calls
	return names[id], err
}

// RecentTogether is the fix: one call fetches every name.
func (s *Store) RecentTogether(ctx context.Context) (orders []Order, err error) {
	if err := s.remote.Get(ctx, "/orders/recent", &orders); err != nil {
		return nil, err
	}
	query := url.Values{}
	for _, order := range orders {
		query.Add("id", order.CustomerID)
	}
	var names map[string]string
	if err := s.remote.Get(ctx, "/customers/names?"+query.Encode(), &names); err != nil {
		return nil, err
	}
	for i := range orders {
		orders[i].Customer = names[orders[i].CustomerID]
	}
	return orders, nil
}
