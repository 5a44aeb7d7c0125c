// Courier takes jobs from a list in Redis, and sends mail. It serves no socket.
// A child process turns each request of the load into a job, and waits for its receipt.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lagwhy/lagwhy/accuracy/apps/internal/api"
	"github.com/lagwhy/lagwhy/accuracy/apps/internal/app"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

const (
	workerCount = 8
	replicaLag  = 50 * time.Millisecond
)

type job struct{ ID, Kind, User string }

type worker struct {
	redis *redis.Client
	api   *api.Client
	queue string
	fixed bool
}

func main() {
	queue := "jobs:" + rand.Text()
	service.Child("producer", queue, produce)

	w := &worker{redis: app.Redis(2 * workerCount), api: api.New(), queue: queue, fixed: service.Fixed()}
	app.Ready()
	for range workerCount {
		go w.consume(context.Background())
	}
	select {}
}

func (w *worker) consume(ctx context.Context) {
	for {
		popped, err := w.redis.BLPop(ctx, 2*time.Second, w.queue).Result()
		if errors.Is(err, redis.Nil) {
			continue
		}
		service.Check(err)
		service.Check(w.handle(ctx, popped[1]))
	}
}

func (w *worker) handle(ctx context.Context, message string) (err error) {
	var j job
	if err := json.Unmarshal([]byte(message), &j); err != nil {
		return err
	}
	var receipt string
	if j.Kind == "welcome" {
		receipt, err = w.sendWelcome(ctx, j.User)
	} else {
		receipt, err = w.sendReminder(ctx, j.User)
	}
	if err != nil {
		return err
	}
	return w.redis.RPush(ctx, "receipt:"+j.ID, receipt).Err()
}

func (w *worker) sendWelcome(ctx context.Context, user string) (string, error) {
	if !w.fixed {
		time.Sleep(replicaLag) // in case the new user has not reached the replica yet
	}
	address, err := w.api.One(ctx, "/profiles/brief", user)
	if err != nil {
		return "", err
	}
	return w.api.One(ctx, "/mail", address)
}

func (w *worker) sendReminder(ctx context.Context, user string) (string, error) {
	return w.api.One(ctx, "/mail", user)
}

func produce(_ net.Listener, queue string) {
	client, routes := app.Redis(64), http.NewServeMux()
	routes.HandleFunc("POST /jobs/{kind}", func(w http.ResponseWriter, r *http.Request) {
		j := job{rand.Text(), r.PathValue("kind"), "7"}
		if !service.Failed(w, client.RPush(r.Context(), queue, service.Must(json.Marshal(j))).Err()) {
			service.Failed(w, client.BLPop(r.Context(), 5*time.Second, "receipt:"+j.ID).Err())
		}
	})
	log.Fatal(http.Serve(service.Listen(), routes))
}
