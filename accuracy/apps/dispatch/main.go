// Dispatch plans deliveries, on echo and pgx's own API.
package main

import (
	"context"
	"net/http"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"github.com/lagwhy/lagwhy/accuracy/apps/internal/api"
	"github.com/lagwhy/lagwhy/accuracy/apps/internal/app"
	"github.com/lagwhy/lagwhy/accuracy/apps/internal/rpc"
	"github.com/lagwhy/lagwhy/accuracy/internal/backends"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

type server struct {
	rounds *rounds
	fleet  *fleet
	fixed  bool
}

func main() {
	pool := service.Must(pgxpool.New(context.Background(), app.Backend(backends.PostgresVariable)+"&pool_max_conns=20"))
	s := &server{&rounds{pool}, &fleet{api.New(), rpc.New()}, service.Fixed()}

	routes := echo.New()
	routes.Use(middleware.Recover(), middleware.RequestID(), middleware.Secure())
	routes.GET("/addresses/:id", s.showAddress)
	routes.GET("/parcels/:id", s.trackParcel)
	round := routes.Group("/rounds/:id")
	round.GET("/stops", s.listStops)
	round.GET("/labels", s.printLabels)
	round.GET("/summary", s.showSummary)
	app.Serve(routes)
}

func respond(c echo.Context, reply any, err error) error {
	if err != nil {
		return echo.NewHTTPError(http.StatusInternalServerError, err.Error())
	}
	return c.JSON(http.StatusOK, reply)
}

func (s *server) showAddress(c echo.Context) error {
	address, err := s.rounds.address(c.Request().Context(), c.Param("id"))
	return respond(c, address, err)
}

func (s *server) trackParcel(c echo.Context) error {
	place, err := s.fleet.locate(c.Request().Context(), c.Param("id"))
	return respond(c, place, err)
}

func (s *server) listStops(c echo.Context) error {
	list := s.rounds.itinerary
	if s.fixed {
		list = s.rounds.itineraryJoined
	}
	streets, err := list(c.Request().Context(), c.Param("id"))
	return respond(c, streets, err)
}

func (s *server) printLabels(c echo.Context) error {
	labels, err := s.rounds.labels(c.Request().Context(), c.Param("id"))
	return respond(c, labels, err)
}

func (s *server) showSummary(c echo.Context) error {
	summarize := s.fleet.summarize
	if s.fixed {
		summarize = s.fleet.summarizeAtOnce
	}
	result, err := summarize(c.Request().Context(), c.Param("id"))
	return respond(c, result, err)
}
