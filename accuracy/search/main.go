// Search asks ten shards at once over TLS, and keeps the default two idle
// connections.
package main

import (
	"crypto/tls"
	"net/http"
	"strconv"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"golang.org/x/sync/errgroup"
)

var client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}

func askShards(url string) error {
	var group errgroup.Group
	for shard := range 10 {
		group.Go(func() error { return backend.CallWith(client, url+"&shard="+strconv.Itoa(shard)) })
	}
	return group.Wait()
}

func main() {
	index := backend.StartTLS() + "/?ms=4"
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		service.Failed(w, askShards(index))
	})
}
