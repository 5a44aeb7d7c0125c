// Instance is a small service with its pprof endpoints under /admin. It prints
// its address, and ends with its standard input.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"sync"
	"time"
)

var (
	bad   = flag.Bool("bad", false, "hold the lock that requests need for long")
	stock sync.Mutex
)

func main() {
	flag.Parse()
	if *bad {
		go recount()
	}
	public := http.NewServeMux()
	public.HandleFunc("/work", work)
	public.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "instance_ready 1") })
	public.Handle("/admin/", http.StripPrefix("/admin", http.DefaultServeMux))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go http.Serve(listener, public)
	fmt.Println(listener.Addr())
	io.Copy(io.Discard, os.Stdin)
}

func work(w http.ResponseWriter, _ *http.Request) {
	stock.Lock()
	stock.Unlock()
	w.Write(make([]byte, 1000))
}

func recount() {
	for {
		stock.Lock()
		time.Sleep(400 * time.Millisecond)
		stock.Unlock()
		time.Sleep(100 * time.Millisecond)
	}
}
