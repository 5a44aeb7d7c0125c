// Traffic records Prometheus metrics for each stage of each request.
package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var (
	stages    = []string{"accept", "parse", "authorise", "load", "price", "render", "compress", "send"}
	durations = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "stage_seconds",
		Buckets: prometheus.ExponentialBuckets(0.0001, 1.5, 30),
	}, []string{"stage", "path"})
)

func observe(path string) {
	for _, stage := range stages {
		durations.WithLabelValues(stage, path).Observe(rand.Float64())
	}
}

func main() {
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		path := fmt.Sprintf("/orders/%x", rand.Uint64())
		fmt.Fprintln(w, path)
		if service.Fixed() {
			path = "/orders/{id}"
		}
		observe(path)
	})
}
