// A post is announced by one task for each of 200 followers.
package main

import (
	"fmt"
	"net/http"

	"github.com/hibiken/asynq"

	"example.com/app/service"
)

func routes(mux *http.ServeMux) {
	client := asynq.NewClient(service.Must(asynq.ParseRedisURI(service.Redis)))
	mux.HandleFunc("POST /posts", func(w http.ResponseWriter, r *http.Request) {
		var err error
		for i := 0; i < 200 && err == nil; i++ {
			_, err = client.EnqueueContext(r.Context(), asynq.NewTask("notify", fmt.Appendf(nil, `{"follower": %d}`, i)))
		}
		service.Reply(w, "posted", err)
	})
}

func main() { service.Main(service.Workload{Routes: routes}) }
