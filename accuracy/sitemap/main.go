// Sitemap builds its page by adding to a string.
package main

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/lagwhy/lagwhy/accuracy/internal/service"
)

func page(paths []string) string {
	text := "<urlset>"
	for _, path := range paths {
		text += "<url><loc>" + path + "</loc></url>"
	}
	return text + "</urlset>"
}

func main() {
	paths := make([]string, 600)
	for i := range paths {
		paths[i] = "/products/garden/" + strconv.Itoa(i)
	}
	service.Run(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, page(paths))
	})
}
