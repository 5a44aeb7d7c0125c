// Package service is the frame round each workload: its settings, its listeners and its pprof endpoint.
package service

import (
	"encoding/json"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
)

// What the runner provides. All addresses are on loopback.
var (
	Dir      = os.Getenv("REPLAY_DIR")      // a folder that holds what Seed left there
	Postgres = os.Getenv("REPLAY_POSTGRES") // a URL, if the replay needs "postgres"
	Redis    = os.Getenv("REPLAY_REDIS")    // a URL, if the replay needs "redis"
	Peer     = os.Getenv("REPLAY_PEER")     // where the workload's Peer listens, if the replay needs "peer"
)

// A Workload has three parts. Each runs in a process of its own, so that a capture holds only the service.
type Workload struct {
	Seed   func()               // fills Dir and the databases; may be nil
	Peer   func(net.Listener)   // is the remote end that the service calls; may be nil
	Routes func(*http.ServeMux) // sets the service up
}

// Main runs the part that the first argument names.
func Main(w Workload) {
	switch os.Args[1] {
	case "seed":
		if w.Seed != nil {
			w.Seed()
		}
	case "peer":
		w.Peer(Must(net.Listen("tcp", Peer)))
	case "serve":
		mux := http.NewServeMux()
		w.Routes(mux)
		pprof := Must(net.Listen("tcp", os.Getenv("REPLAY_PPROF")))
		go func() { log.Fatal(http.Serve(pprof, nil)) }()
		log.Fatal(http.ListenAndServe(os.Getenv("REPLAY_ADDR"), mux))
	}
}

// Reply sends v as JSON, or status 500 if there is an error.
func Reply(w http.ResponseWriter, v any, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(v)
}

// Check ends the process on an error in setting up.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Must is Check for a call that has a result.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}
