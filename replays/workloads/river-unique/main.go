// An API that queues a job unless the same one exists, with 100,000 finished jobs in the table.
package main

import (
	"context"
	"net/http"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"example.com/app/service"
)

type reconcile struct {
	Account string `json:"account"`
}

func (reconcile) Kind() string { return "reconcile" }

func open() *pgxpool.Pool { return service.Must(pgxpool.New(context.Background(), service.Postgres)) }

func seed() {
	ctx, pool := context.Background(), open()
	service.Must(rivermigrate.New(riverpgxv5.New(pool), nil).Migrate(ctx, rivermigrate.DirectionUp, nil))
	service.Must(pool.Exec(ctx, `INSERT INTO river_job (kind, args, state, finalized_at, max_attempts)
		SELECT 'reconcile', jsonb_build_object('account', 'old' || n), 'completed', now(), 25 FROM generate_series(1, 100000) n`))
}

func routes(mux *http.ServeMux) {
	client := service.Must(river.NewClient(riverpgxv5.New(open()), &river.Config{}))
	mux.HandleFunc("POST /accounts/{id}/reconcile", func(w http.ResponseWriter, r *http.Request) {
		_, err := client.Insert(r.Context(), reconcile{r.PathValue("id")}, &river.InsertOpts{UniqueOpts: river.UniqueOpts{ByArgs: true}})
		service.Reply(w, "queued", err)
	})
}

func main() { service.Main(service.Workload{Seed: seed, Routes: routes}) }
