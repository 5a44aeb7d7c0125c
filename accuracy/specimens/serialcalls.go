package main

import (
	"net/http"

	"golang.org/x/sync/errgroup"
)

// independentCalls makes three calls, none of which needs another's answer.
func independentCalls(healthy bool) http.HandlerFunc {
	backend, build := startChild("http"), accountPage
	if healthy {
		build = accountPageAtOnce
	}
	return func(w http.ResponseWriter, r *http.Request) {
		page, err := build(backend, r.FormValue("user"))
		answer(w, page, err)
	}
}

func accountPage(backend, user string) (string, error) {
	profile, err := get(backend + "/profile?ms=20&user=" + user) // want serial-calls
	if err != nil {
		return "", err
	}
	orders, err := get(backend + "/orders?ms=25&user=" + user) // want serial-calls
	if err != nil {
		return "", err
	}
	offers, err := get(backend + "/offers?ms=15&user=" + user) // want serial-calls
	if err != nil {
		return "", err
	}
	return profile + orders + offers, nil
}

func accountPageAtOnce(backend, user string) (string, error) {
	var profile, orders, offers string
	var calls errgroup.Group
	calls.Go(func() (err error) {
		profile, err = get(backend + "/profile?ms=20&user=" + user)
		return err
	})
	calls.Go(func() (err error) {
		orders, err = get(backend + "/orders?ms=25&user=" + user)
		return err
	})
	calls.Go(func() (err error) {
		offers, err = get(backend + "/offers?ms=15&user=" + user)
		return err
	})
	err := calls.Wait()
	return profile + orders + offers, err
}

// dependentCalls has no fault. Its trace is that of independentCalls, but each call needs the answer before.
func dependentCalls(bool) http.HandlerFunc {
	backend := startChild("http")
	return func(w http.ResponseWriter, r *http.Request) {
		page, err := parcelPage(backend, r.FormValue("user"))
		answer(w, page, err)
	}
}

func parcelPage(backend, user string) (string, error) {
	order, err := get(backend + "/latest-order?ms=20&user=" + user)
	if err != nil {
		return "", err
	}
	parcel, err := get(backend + "/parcel?ms=25&order=" + order)
	if err != nil {
		return "", err
	}
	return get(backend + "/tracking?ms=15&parcel=" + parcel)
}
