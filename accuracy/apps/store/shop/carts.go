package shop

import "context"

// A Product is one thing for sale.
type Product struct {
	Name  string
	Cents int
}

// A Line is a product in a cart.
type Line struct{ ProductID, Quantity, Cents int }

// Product returns one product.
func (r *Repository) Product(ctx context.Context, id int) (p Product, err error) {
	err = r.DB.QueryRowContext(ctx, "SELECT name, cents FROM products WHERE id = $1", id).Scan(&p.Name, &p.Cents)
	return p, err
}

// Cart returns a cart's lines at today's prices.
func (r *Repository) Cart(ctx context.Context, id int) ([]Line, error) {
	if r.Tuned {
		return all(ctx, r.DB, func(l *Line) []any { return []any{&l.ProductID, &l.Quantity, &l.Cents} },
			"SELECT product_id, quantity, quantity * cents FROM cart_items JOIN products ON id = product_id WHERE cart_id = $1", id)
	}
	lines, err := all(ctx, r.DB, func(l *Line) []any { return []any{&l.ProductID, &l.Quantity} },
		"SELECT product_id, quantity FROM cart_items WHERE cart_id = $1", id)
	if err != nil {
		return nil, err
	}
	for i := range lines {
		if err := r.priceLine(ctx, &lines[i]); err != nil {
			return nil, err
		}
	}
	return lines, nil
}

func (r *Repository) priceLine(ctx context.Context, line *Line) error {
	cents, err := one[int](ctx, r.DB, "SELECT cents FROM products WHERE id = $1", line.ProductID)
	line.Cents = cents * line.Quantity
	return err
}

// CheckOut writes a cart's invoice, and returns its number.
func (r *Repository) CheckOut(ctx context.Context, cart int) (invoice int, _ error) {
	tx, err := r.DB.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer func() { _ = tx.Rollback() }()
	var customer, cents int
	if err := tx.QueryRowContext(ctx, "SELECT id FROM customers WHERE id = $1", cart).Scan(&customer); err != nil {
		return 0, err
	}
	const total = "SELECT sum(quantity * cents) FROM cart_items JOIN products ON id = product_id WHERE cart_id = $1"
	if err := tx.QueryRowContext(ctx, total, cart).Scan(&cents); err != nil {
		return 0, err
	}
	const insert = "INSERT INTO invoices (customer_id, cents) VALUES ($1, $2) RETURNING id"
	if err := tx.QueryRowContext(ctx, insert, customer, cents).Scan(&invoice); err != nil {
		return 0, err
	}
	return invoice, tx.Commit()
}
