// Server traces itself while it answers requests that each wait for a worker
// at stacks of their own, as an interpreter's or a query engine's do.
//
//	server TRACE STACKS
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime/trace"
	"strconv"
	"sync"
	"sync/atomic"
)

const clients, waitsPerRequest = 4, 5

var (
	jobs = make(chan chan struct{}, clients)
	next atomic.Int64
)

func main() {
	stacks, err := strconv.ParseInt(os.Args[2], 10, 64)
	check(err)
	file, err := os.Create(os.Args[1])
	check(err)
	server := httptest.NewServer(http.HandlerFunc(evaluate))
	server.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = clients
	go work()

	check(trace.Start(file))
	var asking sync.WaitGroup
	for range clients {
		asking.Go(func() {
			// A wait leaves two stacks: where it wakes the worker, and where it blocks.
			for 2*next.Load() < stacks {
				response, err := server.Client().Get(server.URL)
				check(err)
				_, err = io.Copy(io.Discard, response.Body)
				check(err)
				check(response.Body.Close())
			}
		})
	}
	asking.Wait()
	trace.Stop()
	check(file.Close())
}

func work() {
	for done := range jobs {
		close(done)
	}
}

func evaluate(w http.ResponseWriter, _ *http.Request) {
	for range waitsPerRequest {
		left(1<<20 | next.Add(1))
	}
	fmt.Fprint(w, "done.")
}

// left and right spell path's bits in their calls.
//
//go:noinline
func left(path int64) {
	switch {
	case path == 1:
		ask()
	case path%2 == 0:
		left(path / 2)
	default:
		right(path / 2)
	}
}

//go:noinline
func right(path int64) {
	switch {
	case path == 1:
		ask()
	case path%2 == 0:
		left(path / 2)
	default:
		right(path / 2)
	}
}

func ask() {
	done := make(chan struct{})
	jobs <- done
	<-done
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
