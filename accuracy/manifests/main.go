// Manifests answers quick look-ups, and now and then a request for everything.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"gopkg.in/yaml.v3"
)

type resource struct{ Name, Image, Owner string }

func export(resources []*resource) error {
	if service.Fixed() {
		return json.NewEncoder(io.Discard).Encode(resources) // JSON is YAML too
	}
	return yaml.NewEncoder(io.Discard).Encode(resources)
}

func main() {
	resources := make([]*resource, 200_000)
	for i := range resources {
		resources[i] = &resource{fmt.Sprint("app-", i), fmt.Sprint("image:", i), fmt.Sprint("team-", i%90)}
	}
	var requests atomic.Int64
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		n := int(requests.Add(1))
		if n%40 == 0 && service.Failed(w, export(resources[:2500])) {
			return
		}
		fmt.Fprintln(w, resources[n%len(resources)].Image)
	})
}
