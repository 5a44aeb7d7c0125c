// Server is a net/http service that traces itself, with the CPU profiler on,
// and exits when the trace has reached a size. Beside its requests it can keep
// goroutines that wake about once a second, like the heartbeats of open connections.
//
//	server SOCKET TRACE BYTES SLEEPERS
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
	listener, err := net.Listen("unix", os.Args[1])
	check(err)
	file, err := os.Create(os.Args[2])
	check(err)
	go func() { check(http.Serve(listener, http.HandlerFunc(greet))) }()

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

func greet(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello.") }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
