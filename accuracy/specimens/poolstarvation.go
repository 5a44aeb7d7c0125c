package main

import (
	"context"
	"database/sql"
	"net/http"
	"sync/atomic"
)

func poolSize(healthy bool) int {
	if healthy {
		return 32
	}
	return 2
}

func smallDatabasePool(healthy bool) http.HandlerFunc {
	db := openDatabase(startChild("sql"), poolSize(healthy))
	return func(w http.ResponseWriter, r *http.Request) { reply(w, recordVisit(r.Context(), db)) }
}

func recordVisit(ctx context.Context, db *sql.DB) bool {
	_, err := db.ExecContext(ctx, "UPDATE pages SET visits = visits + 1") // want pool-starvation
	return err == nil
}

func smallClientPool(healthy bool) http.HandlerFunc {
	backend := startBackend(20)
	client := &http.Client{Transport: &http.Transport{MaxConnsPerHost: poolSize(healthy), MaxIdleConnsPerHost: 32}}
	return func(w http.ResponseWriter, r *http.Request) {
		reply(w, fetch(client, backend)) // want pool-starvation
	}
}

// fewSlots bounds its calls with a buffered channel.
func fewSlots(healthy bool) http.HandlerFunc {
	backend := startBackend(20)
	slots := make(chan struct{}, poolSize(healthy))
	return func(w http.ResponseWriter, r *http.Request) { reply(w, callInSlot(slots, backend)) }
}

func callInSlot(slots chan struct{}, backend string) bool {
	slots <- struct{}{} // want pool-starvation
	ok := fetch(pooledClient, backend)
	<-slots // want pool-starvation
	return ok
}

// poolHeldByReports shares four connections between a quick route and bursts
// of reports, which a child process asks for. The twin's reports have their own.
func poolHeldByReports(healthy bool) http.HandlerFunc {
	address := startChild("sql")
	db := openDatabase(address, 4)
	reports := either(healthy, db, openDatabase(address, 16))
	http.HandleFunc("/report", func(w http.ResponseWriter, r *http.Request) {
		total, err := sumSales(r.Context(), reports)
		answer(w, total, err)
	})
	startChild("analysts " + baseURL + "/report")
	return func(w http.ResponseWriter, r *http.Request) {
		items, err := countCart(r.Context(), db)
		answer(w, items, err)
	}
}

func sumSales(ctx context.Context, db *sql.DB) (total int, err error) {
	err = db.QueryRowContext(ctx, "SELECT sum(amount) FROM sales").Scan(&total) // want pool-starvation
	return total, err
}

func countCart(ctx context.Context, db *sql.DB) (items int, err error) {
	err = db.QueryRowContext(ctx, "SELECT count(*) FROM carts WHERE id = $1", 7).Scan(&items)
	return items, err
}

// askForReports opens a page of eight reports five times a second.
func askForReports(url string) {
	atRate(5, func() {
		for range 8 {
			go fetch(pooledClient, url)
		}
	})
}

// unclosedRows loses a connection on one request in ten, so that its eight are
// gone in the middle of the window. From then on, requests wait in countCart.
func unclosedRows(healthy bool) http.HandlerFunc {
	db := openDatabase(startChild("sql"), 8)
	lookUp := either(healthy, hasCoupon, hasCouponClosing)
	var requests atomic.Int64
	return func(w http.ResponseWriter, r *http.Request) {
		items, err := countCart(r.Context(), db)
		if err != nil || requests.Add(1)%10 != 0 {
			answer(w, items, err)
			return
		}
		discount, err := lookUp(db)
		answer(w, discount, err)
	}
}

func hasCoupon(db *sql.DB) (bool, error) {
	rows, err := db.Query("SELECT id FROM coupons LIMIT 3") // want pool-starvation
	if err != nil {
		return false, err
	}
	return rows.Next(), nil // want pool-starvation
}

func hasCouponClosing(db *sql.DB) (bool, error) {
	rows, err := db.Query("SELECT id FROM coupons LIMIT 3")
	if err != nil {
		return false, err
	}
	defer rows.Close()
	return rows.Next(), nil
}
