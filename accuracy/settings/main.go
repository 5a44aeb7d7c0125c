// Settings is healthy: it makes plenty of garbage converting YAML to JSON, but
// has CPU to spare and spends its requests' time on a backend.
package main

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/lagwhy/lagwhy/accuracy/internal/backend"
	"github.com/lagwhy/lagwhy/accuracy/internal/service"
	"gopkg.in/yaml.v3"
)

func main() {
	store := backend.Start() + "/?ms=30"
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		if service.Failed(w, backend.Call(store)) {
			return
		}
		var document []byte
		for i := range 40 {
			document = fmt.Appendf(document, "feature%d: {enabled: true, share: %d}\n", i, i)
		}
		var features map[string]any
		if !service.Failed(w, yaml.Unmarshal(document, &features)) {
			service.Failed(w, json.NewEncoder(w).Encode(features))
		}
	})
}
