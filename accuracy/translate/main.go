// Translate has a worker per core for jobs that only wait. The queue has room,
// so requests wait on their reply channels.
package main

import (
	"context"
	"net/http"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

type job struct {
	language string
	reply    chan error
}

func worker(jobs <-chan job, engine string) {
	for j := range jobs {
		j.reply <- backend.Call(engine + "&to=" + j.language)
	}
}

func submit(ctx context.Context, jobs chan<- job, language string) error {
	j := job{language, make(chan error, 1)}
	jobs <- j
	select {
	case err := <-j.reply:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func main() {
	engine := backend.Start() + "/?ms=8"
	jobs := make(chan job, 1024)
	for range 2 {
		go worker(jobs, engine)
	}
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		service.Failed(w, submit(r.Context(), jobs, "fr"))
	})
}
