package main

import (
	"context"
	"database/sql"
)

func openDatabase(address string, connections int) *sql.DB {
	db := must(sql.Open("minisql", address))
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

// column returns the one value of each row.
func column(ctx context.Context, db *sql.DB, query string) (values []string, _ error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var value string
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}
