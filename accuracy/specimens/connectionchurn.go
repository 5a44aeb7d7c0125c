package main

import (
	"crypto/tls"
	"net/http"
)

func handshakePerCall(healthy bool) http.HandlerFunc {
	backend := startChild("https") + "/?ms=1"
	client := &http.Client{Transport: &http.Transport{
		TLSClientConfig:     &tls.Config{InsecureSkipVerify: true}, // our own child, on loopback
		MaxIdleConnsPerHost: 128,
		DisableKeepAlives:   !healthy,
	}}
	return func(w http.ResponseWriter, r *http.Request) {
		reply(w, fetch(client, backend)) // want connection-churn
	}
}
