// Service is what the agent benchmark measures. Its argument is "none", "agent"
// or "pprof". It prints the address of its work and that of its profiles, and
// exits when its standard input closes.
package main

import (
	"encoding/json"
	"fmt"
	"io"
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

func serve(handler http.Handler) net.Addr {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { log.Fatal(http.Serve(listener, handler)) }()
	return listener.Addr()
}

func main() {
	mux := http.NewServeMux()
	mux.HandleFunc("/json", search)
	mux.HandleFunc("/empty", func(http.ResponseWriter, *http.Request) {})
	var profiles net.Addr
	switch os.Args[1] {
	case "agent":
		a, err := agent.Start(agent.Options{Addr: "127.0.0.1:0", BlockProfile: true})
		if err != nil {
			log.Fatal(err)
		}
		profiles = a.Addr()
	case "pprof":
		profiles = serve(http.DefaultServeMux)
	}
	fmt.Println(serve(mux), profiles)
	_, _ = io.Copy(io.Discard, os.Stdin)
}
