// A service that checks an uploaded YAML file of 1,000 lines.
package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/goccy/go-yaml"

	"example.com/app/service"
)

func seed() {
	text := []byte("services:\n")
	for i := range 200 {
		text = fmt.Appendf(text, "  app%d:\n    image: app:%d\n    replicas: 3\n    ports:\n      - 8080\n", i, i)
	}
	service.Check(os.WriteFile(filepath.Join(service.Dir, "stack.yaml"), text, 0o644))
}

func validate(w http.ResponseWriter, r *http.Request) {
	var stack map[string]map[string]any
	text, err := io.ReadAll(r.Body)
	if err == nil {
		err = yaml.Unmarshal(text, &stack)
	}
	service.Reply(w, len(stack["services"]), err)
}

func main() {
	service.Main(service.Workload{Seed: seed, Routes: func(mux *http.ServeMux) { mux.HandleFunc("POST /validate", validate) }})
}
