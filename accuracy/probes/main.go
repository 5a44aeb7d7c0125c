// Probes checks an object over TLS, and closes the reply without reading it.
package main

import (
	"fmt"
	"net/http"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func exists(url string) (bool, error) {
	response, err := backend.Client.Get(url)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK, nil
}

func main() {
	bucket := backend.StartTLS() + "/?ms=1"
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		if found, err := exists(bucket); !service.Failed(w, err) {
			fmt.Fprintln(w, found)
		}
	})
}
