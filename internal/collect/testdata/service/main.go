// Service serves /work and net/http/pprof on a free port, and prints its address.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"time"
)

var (
	addr         = flag.String("addr", "127.0.0.1:0", "")
	writeTimeout = flag.Duration("write-timeout", 0, "")
	hideWriter   = flag.Bool("hide-writer", false, "wrap the ResponseWriter, as logging middleware does")
	busy         = flag.String("busy", "", "the profiler that is already in use: cpu or trace")
	chatter      = flag.Bool("chatter", false, "make a large trace")
	idle         = flag.Int("idle", 0, "goroutines that only wait")
	_            = flag.String("password", "", "a secret among the arguments")
)

func main() {
	flag.Parse()
	switch *busy {
	case "cpu":
		pprof.StartCPUProfile(io.Discard)
	case "trace":
		trace.Start(io.Discard)
	}
	for range *idle {
		go func() { select {} }()
	}
	go func() {
		for *chatter {
			for range 2000 {
				runtime.Gosched()
			}
			time.Sleep(5 * time.Millisecond)
		}
	}()
	http.HandleFunc("/work", func(w http.ResponseWriter, _ *http.Request) { w.Write(make([]byte, 1000)) })
	http.HandleFunc("/forced", func(w http.ResponseWriter, _ *http.Request) {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		fmt.Fprint(w, stats.NumForcedGC)
	})
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	server := &http.Server{WriteTimeout: *writeTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if *hideWriter {
			w = struct{ http.ResponseWriter }{w}
		}
		http.DefaultServeMux.ServeHTTP(w, r)
	})}
	log.Fatal(server.Serve(listener))
}
