package main

import (
	"context"
	"database/sql"
	"net"

	redis8 "github.com/go-redis/redis/v8"
	redigo "github.com/gomodule/redigo/redis"
	pgx4 "github.com/jackc/pgx/v4"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"
	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

// literals has a value in each quoting that PostgreSQL has.
const literals = `SELECT 'secret-a''secret-b', E'secret-c\n', $$secret-d's$$, $tag$secret-e $$ $tag$, U&'secret-f',
	'secret-g'
	'secret-h' /* secret-i */ FROM "notes" WHERE body IN ('secret-j', $1) LIMIT 5 -- secret-k`

func usePgx5(url string) {
	conn := must(pgx.Connect(ctx, url))
	must(conn.Exec(ctx, "CREATE TABLE notes (body text)"))
	must(conn.Prepare(ctx, "add", "INSERT INTO notes VALUES ($1)"))
	must(conn.Exec(ctx, "add", "secret-argument"))
	must(conn.CopyFrom(ctx, pgx.Identifier{"notes"}, []string{"body"}, pgx.CopyFromRows([][]any{{"secret-row"}})))
	check(conn.Ping(ctx))

	// A pool pings a connection that has been idle for a second, as one may be on a busy machine.
	config := must(pgxpool.ParseConfig(url))
	config.ShouldPing = neverPing
	pool := must(pgxpool.NewWithConfig(ctx, config))
	must(pool.Query(ctx, literals, "secret-argument")).Close()
	var batch pgx.Batch
	batch.Queue("DELETE FROM notes WHERE body = 'secret-first'")
	batch.Queue("DELETE FROM notes WHERE body = $1", "secret-second")
	tx := must(pool.Begin(ctx))
	check(tx.SendBatch(ctx, &batch).Close())
	check(tx.Commit(ctx))
}

func neverPing(context.Context, pgxpool.ShouldPingParams) bool { return false }

func usePgx4(url string) {
	conn := must(pgx4.Connect(ctx, url))
	check(conn.QueryRow(ctx, "SELECT 'secret-text'").Scan(new(string)))
	var batch pgx4.Batch
	batch.Queue("DELETE FROM notes WHERE body = 'secret-only'")
	check(conn.SendBatch(ctx, &batch).Close())
}

func useSQL(driver, url string) {
	db := must(sql.Open(driver, url))
	must(db.Query(literals, "secret-argument")).Close()
	tx := must(db.Begin())
	must(must(tx.Prepare("UPDATE notes SET body = 'secret-new' WHERE body = $1")).Exec("secret-argument"))
	check(tx.Rollback())
}

func useRedis9(address string) {
	client := redis.NewClient(&redis.Options{Addr: address, Password: "secret-password"})
	check(client.Set(ctx, "secret-key", "secret-value", 0).Err())
	client.Do(ctx, "GET secret-key") // a mistake, which Redis refuses
	must(client.Pipelined(ctx, func(p redis.Pipeliner) error {
		p.Get(ctx, "secret-key")
		return p.Incr(ctx, "secret-counter").Err()
	}))
}

func useRedis8(address string) {
	client := redis8.NewClient(&redis8.Options{Addr: address, Password: "secret-password"})
	check(client.Get(ctx, "secret-key").Err())
}

func useRedigo(address string) {
	conn := must(redigo.Dial("tcp", address, redigo.DialPassword("secret-password")))
	must(conn.Do("get", "secret-key"))
}

func useGRPC() {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(any, grpc.ServerStream) error { return nil }))
	healthpb.RegisterHealthServer(server, health.NewServer())
	go server.Serve(listener)

	conn := must(grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	client, request := healthpb.NewHealthClient(conn), &healthpb.HealthCheckRequest{Service: "secret-field"}
	client.Check(ctx, request)
	must(must(client.Watch(ctx, request)).Recv())
	conn.Invoke(ctx, "/no.Such/Method", request, request)
}
