// Service is healthy until it is told to misbehave. It prints the address of its
// work and that of its profiles.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	agent "github.com/lagwhy/lagwhy/internal/collect/lagwhy_agent"
)

var (
	prices            sync.Mutex
	garbage, exported []byte

	sessions   [][]byte
	sessionsMu sync.Mutex
)

func quote(w http.ResponseWriter, _ *http.Request) {
	// Under the lock, a GC assist on a starved machine would be a stall of its own.
	page := make([]byte, 32<<10)
	prices.Lock()
	garbage = page
	prices.Unlock()
	time.Sleep(2 * time.Millisecond)
	fmt.Fprintln(w, "9.99")
}

func reloadPrices(takes time.Duration) {
	prices.Lock()
	time.Sleep(takes)
	prices.Unlock()
}

func subscribe() { <-make(chan struct{}) }

// readDevice holds a thread for good.
func readDevice() {
	r, w, err := os.Pipe()
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()
	r.Fd() // which makes it blocking
	_, _ = r.Read(make([]byte, 1))
}

func export() {
	for range 400 {
		exported = make([]byte, 1<<20)
		time.Sleep(5 * time.Millisecond)
	}
}

func remember() {
	sessionsMu.Lock()
	defer sessionsMu.Unlock()
	sessions = append(sessions, make([]byte, 1<<20))
}

// fill gives the heap profile 2 to the depth distinct stacks, as a large program has.
func fill(depth int) {
	if depth == 0 {
		prices.Lock()
		garbage = make([]byte, 2<<20)
		prices.Unlock()
		return
	}
	fill(depth - 1)
	fill(depth - 1)
}

func longPoll(_ http.ResponseWriter, r *http.Request) { time.Sleep(length(r)) }

// search computes, as a request with unusual input may.
func search(w http.ResponseWriter, r *http.Request) {
	sum := 0
	for end := time.Now().Add(length(r)); time.Now().Before(end); {
		for i := range 1_000_000 {
			sum += i * sum >> 3
		}
	}
	fmt.Fprint(w, sum)
}

func length(r *http.Request) time.Duration {
	d, _ := time.ParseDuration(r.FormValue("for"))
	return d
}

func serve(address string, handler http.Handler) net.Addr {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		log.Fatal(err)
	}
	go func() { log.Fatal(http.Serve(listener, handler)) }()
	return listener.Addr()
}

func main() {
	source := flag.String("source", "pprof", "pprof, prometheus or agent")
	address := flag.String("profiles", "127.0.0.1:0", "where to serve them")
	flag.Parse()

	work := http.NewServeMux()
	work.HandleFunc("/quote", quote)
	work.HandleFunc("/poll", longPoll)
	work.HandleFunc("/search", search)
	work.HandleFunc("/stall", func(_ http.ResponseWriter, r *http.Request) { go reloadPrices(length(r)) })
	work.HandleFunc("/leak", func(http.ResponseWriter, *http.Request) {
		go func() {
			for range time.Tick(100 * time.Millisecond) {
				for range 10 {
					go subscribe()
				}
				remember()
				runtime.GC()
			}
		}()
	})
	work.HandleFunc("/export", func(http.ResponseWriter, *http.Request) { go export() })
	work.HandleFunc("/devices", func(http.ResponseWriter, *http.Request) {
		for range 100 {
			go readDevice()
		}
	})
	work.HandleFunc("/fill", func(http.ResponseWriter, *http.Request) { fill(11); runtime.GC() })
	work.HandleFunc("/pauses", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, otherPauses()) })

	var profiles net.Addr
	if *source == "agent" {
		a, err := agent.Start(agent.Options{Addr: *address})
		if err != nil {
			log.Fatal(err)
		}
		profiles = a.Addr()
	} else {
		if *source == "prometheus" {
			http.Handle("/metrics", promhttp.Handler())
		}
		profiles = serve(*address, nil)
	}
	fmt.Println(serve("127.0.0.1:0", work), profiles)
	select {}
}

// otherPauses counts the stops of the world that were not the collector's.
func otherPauses() (n uint64) {
	sample := []metrics.Sample{{Name: "/sched/pauses/total/other:seconds"}}
	metrics.Read(sample)
	for _, count := range sample[0].Value.Float64Histogram().Counts {
		n += count
	}
	return n
}
