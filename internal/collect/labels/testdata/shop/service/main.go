// Service has a route for each kind of call, which it makes in a loop. Its arguments are its own
// address and those of PostgreSQL, Redis, and a backend that speaks HTTP and gRPC.
// All that starts with "secret" must stay out of the report and the capture.
package main

import (
	"database/sql"
	"fmt"
	"log"
	"net/http"
	"os"

	_ "github.com/lib/pq"
	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

const calls = 8

func main() {
	db, err := sql.Open("postgres", "postgres://shop:secret-password@"+os.Args[2]+"/postgres?sslmode=disable")
	check(err)
	cache := redis.NewClient(&redis.Options{Addr: os.Args[3], Password: "secret-password"})
	conn, err := grpc.NewClient(os.Args[4], grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(err)
	health := healthpb.NewHealthClient(conn)

	http.HandleFunc("GET /orders/{id}", func(_ http.ResponseWriter, r *http.Request) {
		for i := range calls {
			_, err := db.ExecContext(r.Context(), fmt.Sprintf("SELECT pg_sleep(0.002) WHERE 'secret-%d' <> $1", i), r.PathValue("id"))
			check(err)
		}
	})
	http.HandleFunc("GET /carts/{id}", func(_ http.ResponseWriter, r *http.Request) {
		cache.Do(r.Context(), "BLPOP", "secret-key", 0.02) // it times out
	})
	http.HandleFunc("GET /prices/{id}", func(_ http.ResponseWriter, r *http.Request) {
		for range calls {
			response, err := http.Get("http://me:secret-password@" + os.Args[4] + "/secret-path?secret-query")
			check(err)
			response.Body.Close()
		}
	})
	http.HandleFunc("GET /stock/{id}", func(_ http.ResponseWriter, r *http.Request) {
		for range calls {
			_, err := health.Check(r.Context(), &healthpb.HealthCheckRequest{Service: "secret-field"})
			check(err)
		}
	})
	check(http.ListenAndServe(os.Args[1], nil))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
