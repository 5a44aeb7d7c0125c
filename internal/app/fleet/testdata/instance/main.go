// Instance is a small service with its pprof endpoints under /admin. It prints
// its address, and ends with its standard input. Its flags make it differ from its peers.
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
	"runtime"
	"sync"
	"time"
)

var (
	bad      = flag.Bool("bad", false, "hold the lock that requests need for long")
	crash    = flag.Bool("crash", false, "exit while the CPU is being profiled")
	watchers = flag.Int("watchers", 0, "goroutines that wait")
	cacheMB  = flag.Int("cache", 0, "megabytes that stay in use")
	rounds   = flag.Int("rounds", 0, "millions of rounds of hashing for each request")
	replyKB  = flag.Int("reply", 1, "kilobytes that each request allocates")

	stock sync.Mutex
	cache [][]byte
)

func main() {
	flag.Parse()
	if *bad {
		go recount()
	}
	for range *watchers {
		go watch()
	}
	if *cacheMB > 0 {
		fillCache()
	}
	public := http.NewServeMux()
	public.HandleFunc("/work", work)
	public.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "instance_ready 1") })
	public.HandleFunc("/admin/", admin)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go http.Serve(listener, public)
	fmt.Println(listener.Addr())
	io.Copy(io.Discard, os.Stdin)
}

func admin(w http.ResponseWriter, r *http.Request) {
	if *crash && r.URL.Path == "/admin/debug/pprof/profile" {
		time.AfterFunc(200*time.Millisecond, func() { os.Exit(1) })
	}
	http.StripPrefix("/admin", http.DefaultServeMux).ServeHTTP(w, r)
}

func work(w http.ResponseWriter, _ *http.Request) {
	stock.Lock()
	stock.Unlock()
	reply := make([]byte, *replyKB<<10)
	reply[0] = hash()
	w.Write(reply[:1000])
}

func hash() byte {
	sum := uint64(1)
	for i := range *rounds * 1e6 {
		sum = sum*31 + uint64(i)
	}
	return byte(sum)
}

func recount() {
	for {
		stock.Lock()
		time.Sleep(400 * time.Millisecond)
		stock.Unlock()
		time.Sleep(100 * time.Millisecond)
	}
}

func watch() { time.Sleep(time.Hour) }

func fillCache() {
	for range *cacheMB {
		cache = append(cache, make([]byte, 1<<20))
	}
	runtime.GC() // a heap profile is as of the last cycle
}
