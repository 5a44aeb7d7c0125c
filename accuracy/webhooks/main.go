// Webhooks makes a transport for each delivery, whose connection then idles for
// ever.
package main

import (
	"net/http"
	"time"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func deliver(url string) error {
	client := &http.Client{Timeout: 2 * time.Second, Transport: &http.Transport{DisableCompression: true}}
	return backend.CallWith(client, url)
}

func main() {
	subscriber := backend.Start() + "/?ms=5"
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		service.Failed(w, deliver(subscriber))
	})
}
