// A service that is no replay, for testing the runner. It replies with a file that it then spoils.
package main

import (
	"net/http"
	"os"

	"example.com/app/service"
)

func seed() { service.Check(os.WriteFile("state", []byte("seeded"), 0o644)) }

func routes(mux *http.ServeMux) {
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(service.Must(os.ReadFile("state")))
		service.Check(os.WriteFile("state", []byte("used"), 0o644))
	})
}

func main() { service.Main(service.Workload{Seed: seed, Routes: routes}) }
