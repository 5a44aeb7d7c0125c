package main

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// rounds reads the stops that each van makes.
type rounds struct{ pool *pgxpool.Pool }

const streetQuery = "SELECT street FROM addresses WHERE id = $1"

func (r *rounds) address(ctx context.Context, id string) (street string, err error) {
	err = r.pool.QueryRow(ctx, streetQuery, id).Scan(&street)
	return street, err
}

func (r *rounds) stops(ctx context.Context, round string) ([]int, error) {
	rows, err := r.pool.Query(ctx, "SELECT address_id FROM stops WHERE round_id = $1 ORDER BY position", round)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[int])
}

func (r *rounds) itinerary(ctx context.Context, round string) ([]string, error) {
	stops, err := r.stops(ctx, round)
	if err != nil {
		return nil, err
	}
	streets := make([]string, len(stops))
	for i, address := range stops {
		if err := r.pool.QueryRow(ctx, streetQuery, address).Scan(&streets[i]); err != nil {
			return nil, err
		}
	}
	return streets, nil
}

func (r *rounds) itineraryJoined(ctx context.Context, round string) ([]string, error) {
	rows, err := r.pool.Query(ctx, "SELECT street FROM stops JOIN addresses ON id = address_id WHERE round_id = $1 ORDER BY position", round)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowTo[string])
}

// labels has a query for each stop too, but they travel together.
func (r *rounds) labels(ctx context.Context, round string) ([]string, error) {
	stops, err := r.stops(ctx, round)
	if err != nil {
		return nil, err
	}
	var batch pgx.Batch
	for _, address := range stops {
		batch.Queue(streetQuery, address)
	}
	results := r.pool.SendBatch(ctx, &batch)
	defer results.Close()
	labels := make([]string, len(stops))
	for i := range labels {
		if err := results.QueryRow().Scan(&labels[i]); err != nil {
			return nil, err
		}
	}
	return labels, nil
}
