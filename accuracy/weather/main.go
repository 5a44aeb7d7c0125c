// Weather is healthy: requests that overlap share one call, and a limiter with
// room to spare guards the provider.
package main

import (
	"context"
	"net/http"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

func main() {
	provider := backend.Start() + "/?ms=30"
	allowance := rate.NewLimiter(50, 10)
	var flights singleflight.Group
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		_, err, _ := flights.Do("forecast", func() (any, error) {
			if err := allowance.Wait(context.Background()); err != nil {
				return nil, err
			}
			return nil, backend.Call(provider)
		})
		service.Failed(w, err)
	})
}
