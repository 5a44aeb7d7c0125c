// Server is a net/http service that traces itself, with the CPU profiler on,
// and exits when the trace has reached a size.
//
//	server SOCKET TRACE BYTES
package main

import (
	"fmt"
	"io"
	"log"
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

func greet(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello.") }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
