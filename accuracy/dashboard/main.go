// Dashboard is healthy: each request waits for five calls made side by side.
package main

import (
	"fmt"
	"net/http"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"golang.org/x/sync/errgroup"
)

func main() {
	base := backend.Start()
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		var panels errgroup.Group
		for _, ms := range []int{5, 10, 15, 25, 40} {
			panels.Go(func() error { return backend.Call(fmt.Sprintf("%s/?ms=%d", base, ms)) })
		}
		service.Failed(w, panels.Wait())
	})
}
