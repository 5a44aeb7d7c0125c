// Server is a net/http service that traces itself, with the CPU profiler on,
// and exits when the trace has reached a size. Beside its requests it can keep
// goroutines that wake about once a second, like the heartbeats of open connections,
// and its requests can take so many different ways through the code.
//
//	server SOCKET TRACE BYTES SLEEPERS STACKS
package main

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"sync/atomic"
	"time"
)

func main() {
	size, err := strconv.ParseInt(os.Args[3], 10, 64)
	check(err)
	sleepers, err := strconv.Atoi(os.Args[4])
	check(err)
	for range sleepers {
		go sleep()
	}
	stacks, err := strconv.Atoi(os.Args[5])
	check(err)
	handler := greet
	if stacks > 0 {
		var requests atomic.Int64
		handler = func(w http.ResponseWriter, r *http.Request) {
			branch(int(requests.Add(1))%stacks, stacks)
			greet(w, r)
		}
	}
	listener, err := net.Listen("unix", os.Args[1])
	check(err)
	file, err := os.Create(os.Args[2])
	check(err)
	go func() { check(http.Serve(listener, http.HandlerFunc(handler))) }()

	check(pprof.StartCPUProfile(io.Discard))
	check(trace.Start(file))
	fmt.Println("ready")
	for range time.Tick(20 * time.Millisecond) {
		info, err := file.Stat()
		check(err)
		if info.Size() >= size {
			break
		}
	}
	trace.Stop()
	check(file.Close())
}

func sleep() {
	for {
		time.Sleep(rand.N(2 * time.Second))
	}
}

// branch makes a system call at the end of the nth of so many chains of calls.
func branch(n, chains int) {
	switch {
	case chains == 1:
		_, err := os.Stat(".")
		check(err)
	case n%2 == 0:
		branch(n/2, (chains+1)/2)
	default:
		branch((n-1)/2, chains/2)
	}
}

func greet(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello.") }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
