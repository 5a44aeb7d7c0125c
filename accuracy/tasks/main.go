// Tasks claims a job in PostgreSQL through a pgx pool.
package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func claim(ctx context.Context, pool *pgxpool.Pool) (int64, error) {
	tag, err := pool.Exec(ctx, "UPDATE tasks SET claimed = true WHERE id = next_task()")
	return tag.RowsAffected(), err
}

func main() {
	address := service.ChildPerConn("postgres", servePostgres)
	config := service.Must(pgxpool.ParseConfig("postgres://tasks@" + address + "/tasks?sslmode=disable"))
	config.MaxConns = 4 // the default, up to four CPUs
	if service.Fixed() {
		config.MaxConns = 32
	}
	pool := service.Must(pgxpool.NewWithConfig(context.Background(), config))
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		if n, err := claim(r.Context(), pool); !service.Failed(w, err) {
			fmt.Fprintln(w, n)
		}
	})
}

// servePostgres stands in for a database in which any statement takes 15 ms.
func servePostgres(conn net.Conn) {
	wire := pgproto3.NewBackend(conn, conn)
	if _, err := wire.ReceiveStartupMessage(); err != nil {
		return
	}
	wire.Send(&pgproto3.AuthenticationOk{})
	for {
		wire.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		if wire.Flush() != nil {
			return
		}
		if _, err := wire.Receive(); err != nil {
			return
		}
		time.Sleep(15 * time.Millisecond)
		wire.Send(&pgproto3.CommandComplete{CommandTag: []byte("UPDATE 1")})
	}
}
