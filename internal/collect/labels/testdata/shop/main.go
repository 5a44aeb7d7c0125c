// Shop uses each library that has hooks, given the addresses of PostgreSQL and Redis.
// All that starts with "secret" must stay out of the trace.
package main

import (
	"context"
	"os"
	"runtime/trace"
)

var ctx = context.Background()

func main() {
	postgres := "postgres://shop:secret-password@" + os.Args[1] + "/postgres?sslmode=disable"
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"pgx v5", func() { usePgx5(postgres) }},
		{"pgx v4", func() { usePgx4(postgres) }},
		{"database/sql over pgx", func() { useSQL("pgx/v5", postgres) }},
		{"database/sql over lib/pq", func() { useSQL("postgres", postgres) }},
		{"go-redis v9", func() { useRedis9(os.Args[2]) }},
		{"go-redis v8", func() { useRedis8(os.Args[2]) }},
		{"redigo", func() { useRedigo(os.Args[2]) }},
		{"grpc", useGRPC},
		{"chi v5", useChi5},
		{"chi v1", useChi1},
		{"gin", useGin},
		{"echo v4", useEcho4},
		{"echo v5", useEcho5},
		{"gorilla", useGorilla},
	} {
		trace.Log(ctx, "lagwhy.test", "# "+step.name)
		step.run()
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
