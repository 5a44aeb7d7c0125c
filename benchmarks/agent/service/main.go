// Service is what the agent benchmark measures. It prints the address of its
// work. For each word on its standard input, "none", "agent" or "pprof", it
// changes to that collector, and prints the collector's address and its own CPU time.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"strconv"

	"github.com/lagwhy/lagwhy/agent"
)

type item struct {
	ID    int
	Name  string
	Price float64
	Tags  []string
}

// catalogue stands for the live heap that any real service has.
var catalogue = make([]byte, 32<<20)

// search does what a JSON API does: it decodes a backend's reply and encodes its own.
func search(w http.ResponseWriter, _ *http.Request) {
	items := make([]item, 200)
	for i := range items {
		items[i] = item{i, "item " + strconv.Itoa(i), float64(catalogue[i]) + 0.99, []string{"new", "sale"}}
	}
	reply, _ := json.Marshal(items)
	var decoded []item
	_ = json.Unmarshal(reply, &decoded)
	_ = json.NewEncoder(w).Encode(decoded[:20])
}

func serve(handler http.Handler) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { _ = http.Serve(listener, handler) }() // until the listener is closed
	return listener
}

type collector interface {
	Addr() net.Addr
	Close() error
}

func main() {
	mux := http.NewServeMux()
	mux.HandleFunc("/json", search)
	mux.HandleFunc("/empty", func(http.ResponseWriter, *http.Request) {})
	fmt.Println(serve(mux).Addr())
	var current collector
	for words := bufio.NewScanner(os.Stdin); words.Scan(); {
		if current != nil {
			_ = current.Close()
		}
		switch current = nil; words.Text() {
		case "agent":
			a, err := agent.Start(agent.Options{Addr: "127.0.0.1:0", BlockProfile: true})
			if err != nil {
				log.Fatal(err)
			}
			current = a
		case "pprof":
			current = serve(http.DefaultServeMux)
		}
		address := "-"
		if current != nil {
			address = current.Addr().String()
		}
		fmt.Println(address, ownCPU())
	}
}
