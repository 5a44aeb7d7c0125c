// Router is an API gateway with thousands of routes, of which the busiest was
// registered last.
package main

import (
	"fmt"
	"net/http"

	"github.com/gorilla/mux"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func ping(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "pong") }

func main() {
	routes := mux.NewRouter()
	if service.Fixed() {
		routes.HandleFunc("/api/{version:v1|latest}/devices/{id}/ping", ping)
	}
	for i := range 3000 {
		routes.HandleFunc(fmt.Sprintf("/api/{version:v1|latest}/devices/{id}/setting%d", i), ping)
	}
	routes.HandleFunc("/api/{version:v1|latest}/devices/{id}/ping", ping)
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = "/api/latest/devices/0f8fad5b-d9cb-469f-a165/ping"
		routes.ServeHTTP(w, r)
	})
}
