//go:build !go1.25

// Code generated from agent/flight_old.go. DO NOT EDIT.

package agent

import "net/http"

type flight struct{}

func (f *flight) hold(w http.ResponseWriter, _ *http.Request) { f.snapshot(w) }

func (*flight) snapshot(w http.ResponseWriter) {
	refuse(w, http.StatusNotImplemented, "the flight recorder needs a program built with Go 1.25 or newer")
}
