// Plain uses what the standard library has hooks for. All that starts with "secret" must stay out of the trace.
package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
)

func main() {
	serve()
	query()
}

func serve() {
	inner := http.NewServeMux()
	inner.HandleFunc("GET /orders/{id}", func(http.ResponseWriter, *http.Request) {})
	mux := http.NewServeMux()
	mux.Handle("/api/", http.StripPrefix("/api", inner))
	mux.HandleFunc("/files/{owner}/", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("/stack", func(http.ResponseWriter, *http.Request) { printStack() })
	server := httptest.NewServer(mux)
	defer server.Close()

	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	base := strings.Replace(server.URL, "//", "//secret-user:secret-password@", 1)
	for _, line := range []string{"GET /api/orders/secret-id?token=secret-token", "GET /secret-unmatched", "GET /files/secret-redirected", "POST /stack"} {
		method, path, _ := strings.Cut(line, " ")
		must(client.Do(must(http.NewRequest(method, base+path, nil)))).Body.Close()
	}
}

func printStack() {
	callers := make([]uintptr, 32)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for more := true; more; {
		var f runtime.Frame
		f, more = frames.Next()
		fmt.Println(f.Function, f.File, f.Line)
	}
}

func query() {
	sql.Register("empty", empty{})
	db := must(sql.Open("empty", "secret-source"))
	must(db.Query(`SELECT a FROM t WHERE b = 'secret-text' AND c = "secret-quoted" AND d = ?`, "secret-argument")).Close()
	must(must(db.Prepare("DELETE FROM t WHERE id IN (1, 2, 3)")).Exec())
	tx := must(must(db.Conn(context.Background())).BeginTx(context.Background(), nil))
	defer tx.Rollback()
	must(tx.Exec("UPDATE t SET a = 7 -- secret-comment"))
	must(0, tx.Commit())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// empty is a driver, and all that it returns, for a database with no rows.
type empty struct{}

func (empty) Open(string) (driver.Conn, error)           { return empty{}, nil }
func (empty) Prepare(string) (driver.Stmt, error)        { return empty{}, nil }
func (empty) Begin() (driver.Tx, error)                  { return empty{}, nil }
func (empty) Exec([]driver.Value) (driver.Result, error) { return driver.ResultNoRows, nil }
func (empty) Query([]driver.Value) (driver.Rows, error)  { return empty{}, nil }
func (empty) Next([]driver.Value) error                  { return io.EOF }
func (empty) Columns() []string                          { return nil }
func (empty) NumInput() int                              { return -1 }
func (empty) Commit() error                              { return nil }
func (empty) Rollback() error                            { return nil }
func (empty) Close() error                               { return nil }
