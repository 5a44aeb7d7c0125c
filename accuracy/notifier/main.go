// Notifier calls an HTTPS API through one shared retrying client. Its fault is
// in the release that old.mod selects.
package main

import (
	"io"
	"net/http"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func notify(client *retryablehttp.Client, url string) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func main() {
	api := backend.StartTLS() + "/?ms=1"
	client := retryablehttp.NewClient()
	client.HTTPClient, client.Logger = backend.Client, nil
	service.Run(func(w http.ResponseWriter, r *http.Request) { service.Failed(w, notify(client, api)) })
}
