// Travel is a booking site's gateway, on net/http's own router. Its data is
// all in other services, which it calls over HTTP and gRPC.
package main

import (
	"context"
	"net/http"

	"golang.org/x/time/rate"

	"github.com/lagwhy/lagwhy/accuracy/apps/internal/api"
	"github.com/lagwhy/lagwhy/accuracy/apps/internal/app"
	"github.com/lagwhy/lagwhy/accuracy/apps/internal/rpc"
	"github.com/lagwhy/lagwhy/accuracy/apps/internal/web"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

type gateway struct {
	api    *api.Client
	rpc    *rpc.Client
	places *rate.Limiter
	fixed  bool
}

func main() {
	g := &gateway{api: api.New(), rpc: rpc.New(), places: rate.NewLimiter(20, 5), fixed: service.Fixed()}
	if g.fixed {
		g.places = rate.NewLimiter(2000, 100)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /me", web.JSON(g.showAccount))
	routes.Handle("GET /hotels/{city}", web.JSON(g.listHotels))
	routes.Handle("GET /flights/{city}", web.JSON(g.listFlights))
	routes.Handle("GET /journeys/{city}", web.JSON(g.searchJourneys))
	routes.Handle("GET /offers/{city}", web.JSON(g.compareOffers))
	routes.Handle("GET /departures/{city}", web.JSON(g.listDepartures))
	routes.Handle("GET /weather/{city}", web.JSON(g.showWeather))
	routes.Handle("GET /places/{city}", web.JSON(g.findPlace))
	routes.Handle("GET /quotes/{city}", web.JSON(g.quote))
	routes.Handle("POST /bookings", web.JSON(g.book))
	routes.Handle("POST /tickets", web.JSON(g.issueTicket))
	app.Serve(web.Standard(g.withSession(routes)))
}

type userKey struct{}

func (g *gateway) withSession(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, err := g.api.One(r.Context(), "/sessions", r.Header.Get("X-Session"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, user)))
	})
}

func user(r *http.Request) string { return r.Context().Value(userKey{}).(string) }

func (g *gateway) showAccount(r *http.Request) (any, error) { return user(r), nil }
