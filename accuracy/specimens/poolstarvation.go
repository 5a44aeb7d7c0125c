package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/http"
)

func poolSize(healthy bool) int {
	if healthy {
		return 32
	}
	return 2
}

func smallDatabasePool(healthy bool) http.HandlerFunc {
	sql.Register("remote", remoteDriver{})
	db := must(sql.Open("remote", startBackend(20)))
	db.SetMaxOpenConns(poolSize(healthy))
	db.SetMaxIdleConns(poolSize(healthy))
	return func(w http.ResponseWriter, r *http.Request) { reply(w, recordVisit(r.Context(), db)) }
}

func recordVisit(ctx context.Context, db *sql.DB) bool {
	_, err := db.ExecContext(ctx, "UPDATE pages SET visits = visits + 1") // want pool-starvation
	return err == nil
}

// remoteDriver runs every statement as one call to a backend.
type remoteDriver struct{}

func (remoteDriver) Open(url string) (driver.Conn, error) { return &remoteConn{url}, nil }

type remoteConn struct{ url string }

func (*remoteConn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }
func (*remoteConn) Begin() (driver.Tx, error)           { return nil, errors.ErrUnsupported }
func (*remoteConn) Close() error                        { return nil }

func (c *remoteConn) ExecContext(context.Context, string, []driver.NamedValue) (driver.Result, error) {
	if !fetch(pooledClient, c.url) {
		return nil, driver.ErrBadConn
	}
	return driver.RowsAffected(1), nil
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
