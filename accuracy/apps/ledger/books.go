package main

import (
	"context"
	"database/sql"
	"fmt"
)

type books struct {
	db     *sql.DB
	joined bool
}

type transfer struct {
	payee, cents int
	holder       string
}

func (b *books) balance(ctx context.Context, account string) (cents string, err error) {
	err = b.db.QueryRowContext(ctx, "SELECT cents FROM accounts WHERE id = $1", account).Scan(&cents)
	return cents, err
}

func (b *books) statement(ctx context.Context, account string) (string, error) {
	transfers, err := b.latestTransfers(ctx, account)
	if err != nil {
		return "", err
	}
	var text []byte
	for _, t := range transfers {
		if t.holder == "" {
			if t.holder, err = b.holderOf(ctx, t.payee); err != nil {
				return "", err
			}
		}
		text = fmt.Appendf(text, "%s=%d;", t.holder, t.cents)
	}
	return string(text), nil
}

func (b *books) latestTransfers(ctx context.Context, account string) (transfers []transfer, _ error) {
	query := "SELECT payee, cents, '' FROM transfers WHERE payer = $1 ORDER BY id DESC LIMIT 20"
	if b.joined {
		query = "SELECT payee, t.cents, holder FROM transfers t JOIN accounts a ON a.id = payee WHERE payer = $1 ORDER BY t.id DESC LIMIT 20"
	}
	rows, err := b.db.QueryContext(ctx, query, account)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var t transfer
		if err := rows.Scan(&t.payee, &t.cents, &t.holder); err != nil {
			return nil, err
		}
		transfers = append(transfers, t)
	}
	return transfers, rows.Err()
}

func (b *books) holderOf(ctx context.Context, account int) (holder string, err error) {
	err = b.db.QueryRowContext(ctx, "SELECT holder FROM accounts WHERE id = $1", account).Scan(&holder)
	return holder, err
}
