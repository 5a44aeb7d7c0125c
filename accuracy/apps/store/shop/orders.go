package shop

import (
	"context"
	"strings"
)

// An Order is what a customer bought.
type Order struct {
	ID, CustomerID, Cents int
	Customer              string
}

// RecentOrders returns the latest orders, with their customers' names.
func (r *Repository) RecentOrders(ctx context.Context, limit int) ([]Order, error) {
	if r.Tuned {
		return all(ctx, r.DB, func(o *Order) []any { return []any{&o.ID, &o.CustomerID, &o.Cents, &o.Customer} },
			"SELECT o.id, customer_id, cents, name FROM orders o JOIN customers c ON c.id = customer_id ORDER BY o.id DESC LIMIT $1", limit)
	}
	orders, err := all(ctx, r.DB, func(o *Order) []any { return []any{&o.ID, &o.CustomerID, &o.Cents} },
		"SELECT id, customer_id, cents FROM orders ORDER BY id DESC LIMIT $1", limit)
	if err != nil {
		return nil, err
	}
	for i, order := range orders {
		if orders[i].Customer, err = r.customerName(ctx, order.CustomerID); err != nil {
			return nil, err
		}
	}
	return orders, nil
}

func (r *Repository) customerName(ctx context.Context, id int) (name string, err error) {
	err = r.DB.QueryRowContext(ctx, "SELECT name FROM customers WHERE id = $1", id).Scan(&name)
	return name, err
}

// OrderByReference finds an order, whatever the case of the reference's letters.
func (r *Repository) OrderByReference(ctx context.Context, reference string) (o Order, err error) {
	if o.ID, err = r.findReference(ctx, reference); err != nil {
		return o, err
	}
	o.Cents, err = one[int](ctx, r.DB, "SELECT cents FROM orders WHERE id = $1", o.ID)
	return o, err
}

func (r *Repository) findReference(ctx context.Context, reference string) (int, error) {
	query := "SELECT id FROM orders WHERE upper(reference) = $1" // which the index cannot serve
	if r.Tuned {
		query = "SELECT id FROM orders WHERE reference = $1"
	}
	return one[int](ctx, r.DB, query, strings.ToUpper(reference))
}

// TakingsByCustomer returns how many of the latest orders' customers spent over 100 in all.
func (r *Repository) TakingsByCustomer(ctx context.Context, limit int) (large int, _ error) {
	rows, err := r.DB.QueryContext(ctx, "SELECT customer_id, cents FROM orders ORDER BY id DESC LIMIT $1", limit)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	spent := make([]int, 5001)
	var customer, cents int
	for rows.Next() {
		if err := rows.Scan(&customer, &cents); err != nil {
			return 0, err
		}
		if spent[customer] <= 100_00 && spent[customer]+cents > 100_00 {
			large++
		}
		spent[customer] += cents
	}
	return large, rows.Err()
}

// An Overview is the figures at the top of the office's first page.
type Overview struct{ LastOrder, LastCustomer, LastProduct, CartLines int }

// Overview makes four small queries.
func (r *Repository) Overview(ctx context.Context) (o Overview, err error) {
	if o.LastOrder, err = one[int](ctx, r.DB, "SELECT max(id) FROM orders"); err != nil {
		return o, err
	}
	if o.LastCustomer, err = one[int](ctx, r.DB, "SELECT max(id) FROM customers"); err != nil {
		return o, err
	}
	if o.LastProduct, err = one[int](ctx, r.DB, "SELECT max(id) FROM products"); err != nil {
		return o, err
	}
	o.CartLines, err = one[int](ctx, r.DB, "SELECT count(*) FROM cart_items")
	return o, err
}

// Revenue returns the sum of every order.
func (r *Repository) Revenue(ctx context.Context) (int64, error) {
	query := "SELECT cents FROM revenue_live"
	if r.Tuned {
		query = "SELECT cents FROM revenue_summary"
	}
	return one[int64](ctx, r.DB, query)
}
