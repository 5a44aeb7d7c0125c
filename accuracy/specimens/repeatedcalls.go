package main

import (
	"context"
	"database/sql"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/lagwhy/lagwhy/accuracy/specimens/kv"
)

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = prefix + strconv.Itoa(i)
	}
	return names
}

// callPerItem asks a service for the stock of 20 items, one at a time.
func callPerItem(healthy bool) http.HandlerFunc {
	backend, items := startChild("http"), numbered("item", 20)
	return signedIn(backend, func(user string) (string, error) {
		if healthy {
			return get(backend + "/stock?ms=2&user=" + user + "&items=" + strings.Join(items, ","))
		}
		return stockTable(backend, user, items)
	})
}

func stockTable(backend, user string, items []string) (string, error) {
	var table strings.Builder
	for _, item := range items {
		stock, err := stockOf(backend, user, item)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(&table, item, stock)
	}
	return table.String(), nil
}

func stockOf(backend, user, item string) (string, error) {
	return get(backend + "/stock?ms=1&user=" + user + "&items=" + item) // want repeated-calls
}

// getPerKey reads 40 keys, one at a time, through a client of its own making.
func getPerKey(healthy bool) http.HandlerFunc {
	store, skus := kv.NewClient(startChild("kv")), numbered("sku", 40)
	return func(w http.ResponseWriter, r *http.Request) {
		currency, err := store.Get("currency")
		if err != nil {
			answer(w, nil, err)
			return
		}
		keys := make([]string, len(skus))
		for i, sku := range skus {
			keys[i] = currency[0] + ":" + sku
		}
		var prices []string
		if healthy {
			prices, err = store.Get(keys...)
		} else {
			prices, err = priceBasket(store, keys)
		}
		answer(w, prices, err)
	}
}

func priceBasket(store *kv.Client, keys []string) (prices []string, _ error) {
	for _, key := range keys {
		price, err := priceOf(store, key)
		if err != nil {
			return nil, err
		}
		prices = append(prices, price)
	}
	return prices, nil
}

func priceOf(store *kv.Client, key string) (string, error) {
	values, err := store.Get(key) // want repeated-calls
	return strings.Join(values, ""), err
}

// queryPerRow lists 30 orders, and then asks for the customer of each.
func queryPerRow(healthy bool) http.HandlerFunc {
	db := openDatabase(startChild("sql"), 16)
	return func(w http.ResponseWriter, r *http.Request) {
		if healthy {
			names, err := column(r.Context(), db, "SELECT name FROM orders JOIN customers USING (customer_id) LIMIT 30")
			answer(w, names, err)
			return
		}
		names, err := recentCustomers(r.Context(), db)
		answer(w, names, err)
	}
}

func recentCustomers(ctx context.Context, db *sql.DB) (names []string, _ error) {
	customers, err := column(ctx, db, "SELECT customer_id FROM orders LIMIT 30")
	if err != nil {
		return nil, err
	}
	for _, id := range customers {
		name, err := customerName(ctx, db, id)
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

func customerName(ctx context.Context, db *sql.DB, id string) (name string, err error) {
	err = db.QueryRowContext(ctx, "SELECT name FROM customers WHERE id = $1", id).Scan(&name) // want repeated-calls
	return name, err
}
