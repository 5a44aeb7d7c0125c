// Package shop reads and writes the store's tables.
package shop

import (
	"context"
	"database/sql"
)

// A Repository holds every query of the store.
type Repository struct {
	DB    *sql.DB
	Tuned bool // use the repaired queries
}

// one returns the only value of a query's only row.
func one[T any](ctx context.Context, db *sql.DB, query string, args ...any) (value T, err error) {
	err = db.QueryRowContext(ctx, query, args...).Scan(&value)
	return value, err
}

// all returns a query's rows. Each is scanned into the fields that fields names.
func all[T any](ctx context.Context, db *sql.DB, fields func(*T) []any, query string, args ...any) (values []T, _ error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var value T
		if err := rows.Scan(fields(&value)...); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}
