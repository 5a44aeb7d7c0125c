package main

import (
	"context"
	"net/http"
)

// oneHandlerTwoRoutes serves /work and /profile from one function, behind the
// same middleware. Only /work is slow. A child process asks for the profiles.
func oneHandlerTwoRoutes(healthy bool) http.HandlerFunc {
	backend := startChild("http")
	a := &api{invoices: backend + "/invoices?ms=" + either(healthy, "130", "30"), profiles: backend + "/profiles?ms=5"}
	handler := withRecovery(withUser(http.HandlerFunc(a.dispatch)))
	http.Handle("/profile", handler)
	startChild("visitor " + baseURL + "/profile")
	return handler.ServeHTTP
}

func withRecovery(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if recover() != nil {
				w.WriteHeader(http.StatusInternalServerError)
			}
		}()
		next.ServeHTTP(w, r)
	})
}

type userKey struct{}

func withUser(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, r.Header.Get("X-User"))))
	})
}

type api struct{ invoices, profiles string }

func (a *api) dispatch(w http.ResponseWriter, r *http.Request) {
	user := r.Context().Value(userKey{}).(string)
	switch r.URL.Path {
	case "/work":
		a.listInvoices(w, user)
	case "/profile":
		a.showProfile(w, user)
	}
}

func (a *api) listInvoices(w http.ResponseWriter, user string) {
	page, err := get(a.invoices + "&user=" + user) // want slow-wait
	answer(w, page, err)
}

func (a *api) showProfile(w http.ResponseWriter, user string) {
	page, err := get(a.profiles + "&user=" + user)
	answer(w, page, err)
}
