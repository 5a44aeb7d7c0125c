// Calls times calls that have labels, through a driver and a transport that do nothing.
package main

import (
	"bytes"
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime/trace"
	"slices"
	"time"
)

const (
	batches   = 101
	batchSize = 500 // short enough for most batches to run undisturbed
	depth     = 20  // frames under the call: the tracer records a label's stack

	query = "SELECT id, customer_id, total, created_at FROM orders WHERE customer_id = %v AND status = 'open' ORDER BY created_at DESC LIMIT 50"
)

type timing struct {
	Name        string
	Nanoseconds float64
}

func main() {
	labelled := flag.Bool("labelled", false, "expect labels in the trace")
	flag.Parse()

	sql.Register("idle", idle{})
	db, err := sql.Open("idle", "")
	check(err)
	constant, varied := fmt.Sprintf(query, "$1"), make([]string, batches*batchSize)
	for i := range varied {
		varied[i] = fmt.Sprintf(query, i)
	}
	var transport http.Transport
	transport.RegisterProtocol("idle", idle{})
	outgoing, err := http.NewRequest("GET", "idle://prices.internal:8080/", nil)
	check(err)
	mux, incoming, reply := http.NewServeMux(), httptest.NewRequest("GET", "/orders/7", nil), httptest.NewRecorder()
	mux.HandleFunc("GET /orders/{id}", func(http.ResponseWriter, *http.Request) {})

	var timings []timing
	timeAll := func(state string) {
		add := func(name string, call func(int)) {
			timings = append(timings, timing{state + ": " + name, timeUnder(depth, call)})
		}
		add("a query seen before", func(int) { _, _ = db.Exec(constant) })
		add("a query with a new value in its text", func(i int) { _, _ = db.Exec(varied[i]) })
		add("an HTTP call", func(int) { _, _ = transport.RoundTrip(outgoing) }) //nolint:bodyclose // it has none
		add("a route", func(int) { mux.ServeHTTP(reply, incoming) })
	}
	timeAll("not tracing")
	var traced watcher
	check(trace.Start(&traced))
	timeAll("tracing")
	trace.Stop()
	if traced.labelled != *labelled {
		log.Fatalf("labels in the trace: %v, want %v", traced.labelled, *labelled)
	}
	check(json.NewEncoder(os.Stdout).Encode(timings))
}

// timeUnder returns the nanoseconds that a call takes in the median batch.
//
//go:noinline
func timeUnder(frames int, call func(int)) float64 {
	if frames > 0 {
		return timeUnder(frames-1, call)
	}
	times := make([]time.Duration, batches)
	for batch := range times {
		start := time.Now()
		for i := range batchSize {
			call(batch*batchSize + i)
		}
		times[batch] = time.Since(start)
	}
	slices.Sort(times)
	return float64(times[batches/2]) / batchSize
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A watcher discards a trace, and notes whether it had labels.
type watcher struct{ labelled bool }

func (w *watcher) Write(p []byte) (int, error) {
	w.labelled = w.labelled || bytes.Contains(p, []byte("sql SELECT"))
	return len(p), nil
}

// idle is a driver, its connection and a transport.
type idle struct{}

var noContent = &http.Response{StatusCode: http.StatusNoContent}

func (idle) RoundTrip(*http.Request) (*http.Response, error) { return noContent, nil }
func (idle) Open(string) (driver.Conn, error)                { return idle{}, nil }
func (idle) Prepare(string) (driver.Stmt, error)             { return nil, errors.ErrUnsupported }
func (idle) Begin() (driver.Tx, error)                       { return nil, errors.ErrUnsupported }
func (idle) Close() error                                    { return nil }

func (idle) ExecContext(context.Context, string, []driver.NamedValue) (driver.Result, error) {
	return driver.ResultNoRows, nil
}
