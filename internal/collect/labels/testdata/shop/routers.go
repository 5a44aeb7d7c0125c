package main

import (
	"net/http"
	"net/http/httptest"

	"github.com/gin-gonic/gin"
	chi1 "github.com/go-chi/chi"
	"github.com/go-chi/chi/v5"
	"github.com/gorilla/mux"
	echo4 "github.com/labstack/echo/v4"
	"github.com/labstack/echo/v5"
)

// visit makes one request that matches a route, and one that does not.
func visit(router http.Handler) {
	for _, path := range []string{"/api/orders/secret-id?token=secret-token", "/secret-unmatched"} {
		router.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest("GET", path, nil))
	}
}

func reply(http.ResponseWriter, *http.Request) {}

func useChi5() {
	router := chi.NewRouter()
	router.Route("/api", func(api chi.Router) { api.Get("/orders/{id}", reply) })
	outer := http.NewServeMux()
	outer.Handle("/api/", router)
	visit(outer)
}

func useChi1() {
	router := chi1.NewRouter()
	router.Get("/api/orders/{id}", reply)
	visit(router)
}

func useGin() {
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.Group("/api").GET("/orders/:id", func(*gin.Context) {})
	visit(router)
}

func useEcho4() {
	router := echo4.New()
	router.Group("/api").GET("/orders/:id", func(echo4.Context) error { return nil })
	visit(router)
}

func useEcho5() {
	router := echo.New()
	router.Group("/api").GET("/orders/:id", func(*echo.Context) error { return nil })
	visit(router)
}

func useGorilla() {
	router := mux.NewRouter()
	router.PathPrefix("/api").Subrouter().HandleFunc("/orders/{id}", reply)
	visit(router)
}
