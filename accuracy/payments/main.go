// Payments keeps a transaction open while it calls a card processor, so quick
// queries find no connection.
package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func charge(ctx context.Context, db *sql.DB, processor string) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, "INSERT INTO charges DEFAULT VALUES"); err != nil {
		return err
	}
	if err := backend.Call(processor); err != nil {
		return err
	}
	return tx.Commit()
}

func touch(ctx context.Context, db *sql.DB) error {
	_, err := db.ExecContext(ctx, "UPDATE accounts SET seen = now() WHERE id = 1")
	return err
}

func main() {
	remote := backend.Start()
	sql.Register("remote", database(""))
	db := service.Must(sql.Open("remote", remote+"/?ms=1"))
	db.SetMaxOpenConns(5)
	db.SetMaxIdleConns(5)
	var requests atomic.Int64
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1)%5 == 0 {
			service.Failed(w, charge(r.Context(), db, remote+"/?ms=100"))
			return
		}
		service.Failed(w, touch(r.Context(), db))
	})
}

// A database stands in for a driver: each statement is a call to this URL.
type database string

func (database) Open(url string) (driver.Conn, error) { return database(url), nil }
func (database) Prepare(string) (driver.Stmt, error)  { return nil, errors.ErrUnsupported }
func (database) Close() error                         { return nil }
func (d database) Begin() (driver.Tx, error)          { return d, nil }
func (d database) Commit() error                      { return backend.Call(string(d)) }
func (d database) Rollback() error                    { return backend.Call(string(d)) }

func (d database) ExecContext(context.Context, string, []driver.NamedValue) (driver.Result, error) {
	return driver.RowsAffected(1), backend.Call(string(d))
}
