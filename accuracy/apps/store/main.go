// Store is a shop's back end, on chi, database/sql and lib/pq.
package main

import (
	"database/sql"
	"flag"
	"net/http"
	"strconv"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	_ "github.com/lib/pq"

	"github.com/lagwhy/lagwhy/accuracy/apps/internal/app"
	"github.com/lagwhy/lagwhy/accuracy/apps/internal/web"
	"github.com/lagwhy/lagwhy/accuracy/apps/store/shop"
	"github.com/lagwhy/lagwhy/accuracy/internal/backends"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func main() {
	connections := flag.Int("connections", 20, "the size of the database's pool")
	repo := &shop.Repository{Tuned: service.Fixed()}
	repo.DB = service.Must(sql.Open("postgres", app.Backend(backends.PostgresVariable)))
	repo.DB.SetMaxOpenConns(*connections)
	repo.DB.SetMaxIdleConns(*connections)

	h := handlers{repo}
	routes := chi.NewRouter()
	routes.Use(middleware.Recoverer, web.Standard)
	routes.Get("/products/{id}", web.JSON(h.showProduct))
	routes.Route("/carts/{id}", func(cart chi.Router) {
		cart.Get("/", web.JSON(h.showCart))
		cart.Post("/checkout", web.JSON(h.checkOut))
	})
	routes.Route("/admin", func(admin chi.Router) {
		admin.Use(middleware.NoCache)
		admin.Get("/orders", web.JSON(h.listOrders))
		admin.Get("/orders/search", web.JSON(h.searchOrders))
		admin.Get("/orders/takings", web.JSON(h.showTakings))
		admin.Get("/overview", web.JSON(h.showOverview))
		admin.Get("/revenue", web.JSON(h.showRevenue))
	})
	app.Serve(routes)
}

type handlers struct{ repo *shop.Repository }

func id(r *http.Request) int {
	n, _ := strconv.Atoi(chi.URLParam(r, "id"))
	return n
}

func (h handlers) showProduct(r *http.Request) (any, error) {
	return h.repo.Product(r.Context(), id(r))
}

func (h handlers) showCart(r *http.Request) (any, error) {
	return h.repo.Cart(r.Context(), id(r))
}

func (h handlers) checkOut(r *http.Request) (any, error) {
	return h.repo.CheckOut(r.Context(), id(r))
}

func (h handlers) listOrders(r *http.Request) (any, error) {
	return h.repo.RecentOrders(r.Context(), 25)
}

func (h handlers) searchOrders(r *http.Request) (any, error) {
	return h.repo.OrderByReference(r.Context(), r.FormValue("reference"))
}

func (h handlers) showTakings(r *http.Request) (any, error) {
	return h.repo.TakingsByCustomer(r.Context(), 10_000)
}

func (h handlers) showOverview(r *http.Request) (any, error) {
	return h.repo.Overview(r.Context())
}

func (h handlers) showRevenue(r *http.Request) (any, error) {
	return h.repo.Revenue(r.Context())
}
