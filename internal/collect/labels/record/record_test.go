package record

import (
	"context"
	"fmt"
	"io"
	"runtime/trace"
	"strings"
	"testing"
)

// logged returns the message that call logs, or "" if it logs none.
func logged(call func()) (message string) {
	tracer := Log
	defer func() { Log = tracer }()
	Log = func(_ context.Context, _, text string) { message = strings.Clone(text) }
	call()
	return message
}

func TestMessages(t *testing.T) {
	for _, c := range []struct {
		call func()
		want string
	}{
		{func() { HTTP("", "example.com:8080") }, "http GET example.com:8080"},
		{func() { Redis("hgetall", false) }, "redis HGETALL"},
		{func() { Redis("json.get", true) }, "redis JSON.GET; …"},
		{func() { Redis("get session", false) }, "redis ?"},
		{func() { Postgres("SELECT 1", true) }, "sql SELECT ?; …"},
		{func() { Postgres("SELECT 1", false) }, "sql SELECT ?"},
		{func() { SQL("github.com/lib/pq", `SELECT "a"`) }, `sql SELECT "a"`},
		{func() { SQL("github.com/go-sql-driver/mysql", `SELECT "a"`) }, `sql SELECT ?`},
		{func() { SQL("github.com/jackc/pgx/v5/stdlib", `SELECT "a"`) }, ""},
		{func() { Route("HEAD", "GET /a b") }, "GET /a b"},
		{func() { Route("PUT", "example.com/a b") }, "PUT example.com/a b"},
		{func() { Route("ANYTHING", "/a") }, "/a"},
		{func() { Route("GET", "/") }, "GET /"},
		{func() { Route("GET", "/*", "/") }, "GET /"},
		{func() { Route("GET", "/orders/", "/") }, "GET /orders"},
		{func() { Route("GET", "/api/*", "/{shop}/*", "/files/*") }, "GET /api/{shop}/files/*"},
		{func() { Route("GET", "") }, ""},
	} {
		if got := logged(c.call); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestCacheIsBoundedAndLeavesRoom(t *testing.T) {
	for i := range 10_000 {
		Postgres(fmt.Sprintf("SELECT name FROM customers WHERE id = %d", i), false)
	}
	const constant = "SELECT name FROM customers WHERE id = $1"
	Postgres(constant, false)
	if _, ok := postgresShapes.Load(constant); !ok {
		t.Error("queries with values in them took all the room")
	}
	for i := range 10_000 {
		Postgres(fmt.Sprintf("SELECT name FROM customers_%d", i), false)
	}
	if got := cachedBytes.Load(); got > maxCachedBytes {
		t.Errorf("the cache holds %d bytes", got)
	}
	postgresShapes.Clear()
	cachedBytes.Store(0)
}

func TestLabelsMakeNoGarbage(t *testing.T) {
	if err := trace.Start(io.Discard); err != nil {
		t.Fatal(err)
	}
	defer trace.Stop()
	const uncached = "SELECT a FROM t WHERE b IN (1, 2)"
	defer cachedBytes.Store(cachedBytes.Swap(maxCachedBytes))
	postgresShapes.Store("SELECT b", "sql SELECT b")
	for name, call := range map[string]func(){
		"cached":   func() { Postgres("SELECT b", false) },
		"uncached": func() { SQL("", uncached) },
		"route":    func() { Route("GET", "/a/*", "/b") },
	} {
		// The race detector drops some of what a pool is given, but the mean is rounded down.
		if n := testing.AllocsPerRun(1000, call); n > 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}
