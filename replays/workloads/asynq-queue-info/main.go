// A dashboard for a queue with 1,000 waiting tasks.
package main

import (
	"fmt"
	"net/http"

	"github.com/hibiken/asynq"

	"example.com/app/service"
)

func seed() {
	client := asynq.NewClient(service.Must(asynq.ParseRedisURI(service.Redis)))
	for i := range 1000 {
		service.Must(client.Enqueue(asynq.NewTask("email", fmt.Appendf(nil, `{"user": %d}`, i))))
	}
}

func routes(mux *http.ServeMux) {
	inspector := asynq.NewInspector(service.Must(asynq.ParseRedisURI(service.Redis)))
	mux.HandleFunc("GET /queues/{name}", func(w http.ResponseWriter, r *http.Request) {
		info, err := inspector.GetQueueInfo(r.PathValue("name"))
		service.Reply(w, info, err)
	})
}

func main() { service.Main(service.Workload{Seed: seed, Routes: routes}) }
