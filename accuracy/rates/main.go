// Rates calls an API that refuses one call in 30, with default retry settings.
package main

import (
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func main() {
	api := backend.Start() + "/?ms=20&refuse=30"
	retrying := retryablehttp.NewClient()
	retrying.HTTPClient, retrying.Logger = backend.Client, nil
	if service.Fixed() {
		retrying.RetryWaitMin = time.Millisecond
	}
	client := retrying.StandardClient()
	service.Run(func(w http.ResponseWriter, r *http.Request) { service.Failed(w, backend.CallWith(client, api)) })
}
